"""The one rule for ids: a whole number is the same id however it is stored or spelled, and other text is itself."""

from pyspark.sql import functions as F
from pyspark.sql import types as T

from recspark.bind.values import Rule, Value, text
from recspark.read.spelling import (
    EXACT_INTEGERS,
    as_whole_number,
    has_lost_digits,
    is_exact_integer,
    with_decimal_point,
)
from recspark.read.table import Field


def identifier(source: Field, decimal: str = ".") -> Value:
    """A long where the type allows, because longs join faster; otherwise text."""
    inexact = f"column {source.name!r} has fractional or rounded floating-point ids. Store ids as integers or text"
    value, kind = source.column, source.type
    if isinstance(kind, T.StringType) or (isinstance(kind, T.NumericType) and source.verbatim is not None):
        raw = text(source)
        written = F.trim(raw)
        spelled = with_decimal_point(written, decimal)
        # Spares most ids the patterns. Digits and signs sort before the colon.
        may_be_float = (raw < ":") & (raw.contains(decimal) | raw.contains("+"))
        value = F.when(may_be_float, F.coalesce(as_whole_number(spelled), written)).when(written != "", written)
        return Value(value, [Rule(F.when(may_be_float, has_lost_digits(spelled)), written, inexact)])
    if kind.typeName() in EXACT_INTEGERS:
        is_exact = is_exact_integer(value, kind.typeName())
        return Value(F.when(is_exact, value.cast("long")), [Rule(~is_exact & ~F.isnan(value), value, inexact)])
    is_short_decimal = isinstance(kind, T.DecimalType) and not kind.scale and kind.precision <= 18
    if isinstance(kind, T.IntegralType) or is_short_decimal:
        return Value(value.cast("long"))
    return Value(F.lower(text(source)) if isinstance(kind, T.BooleanType) else text(source))
