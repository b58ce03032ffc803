"""A segment's values, spelled the same on every engine and from every format."""

from itertools import pairwise

from pyspark.sql import Column
from pyspark.sql import functions as F
from pyspark.sql import types as T

from recspark.bind.values import NESTED, Value, number, text
from recspark.errors import InputError
from recspark.names import MISSING
from recspark.read.spelling import with_decimal_point, without_exponent
from recspark.read.table import Field
from recspark.storage.listing import NULL_PARTITION

_SPACES = " \t\r\n\0\u00a0\u3000"


def label(source: Field, bins: list[float], decimal: str) -> Value:
    """The segment value of each row; for an array, its distinct values."""
    if isinstance(source.type, T.ArrayType):
        kind = source.type.elementType

        def element_label(element: Column) -> Column:
            return label(Field(source.name, element, kind), bins, decimal).column

        if isinstance(kind, NESTED) or (bins and not isinstance(kind, T.NumericType)):
            raise InputError(f"segment {source.name!r} can't be made from {source.type.simpleString()[:200]}.")
        labels = F.array_distinct(F.transform(source.column, element_label))
        return Value(F.when(F.size(source.column) > 0, labels).otherwise(F.array(F.lit(MISSING))))
    if bins:
        value = number(source, decimal)
        return Value(F.coalesce(_bin(value.column, bins), F.lit(MISSING)), value.rules)
    return Value(F.coalesce(_spelled(source, decimal), F.lit(MISSING)))


def _spelled(source: Field, decimal: str) -> Column:
    written = text(source)
    if isinstance(source.type, T.StringType):
        value = F.btrim(written, F.lit(_SPACES))
        looks_missing = F.when(value.endswith(MISSING), value.rlike(r"^\\*\(missing\)$"))
        return F.when(looks_missing, F.concat(F.lit("\\"), value)).when(~value.isin("", NULL_PARTITION), value)
    if source.verbatim is not None and isinstance(source.type, T.NumericType):
        # 2.0 is 2, but 1.10 may be a version, and is not 1.1.
        return F.regexp_replace(without_exponent(with_decimal_point(written, decimal)), r"\.0+$", "")
    return F.lower(written) if isinstance(source.type, T.BooleanType) else written


def _bin(value: Column, edges: list[float]) -> Column:
    binned = F.when(value < edges[0], f"<{edges[0]:.15g}")
    for low, high in pairwise(edges):
        binned = binned.when(value < high, f"{low:.15g} to <{high:.15g}")
    return binned.when(value >= edges[-1], f">={edges[-1]:.15g}")
