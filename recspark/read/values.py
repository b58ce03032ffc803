"""Converts a column of any storage type to an id, a number, an instant or a label, exactly or not at all."""

from dataclasses import dataclass, field
from itertools import pairwise

from pyspark.sql import Column
from pyspark.sql import functions as F
from pyspark.sql import types as T

from recspark.errors import InputError
from recspark.names import MISSING

NUMBER = r"^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?$"
NO_NUMBER = r"(?i)^([+-]?(nan|inf|infinity)|null|na|\\N)?$"
ABSENT = ["NA", "NULL", "null", "NaN", "nan", "\\N"]  # as exporters spell a gap in a column of numbers
_EXACT_INTEGERS = {"float": 2**24, "double": 2**53}
_NESTED = (T.ArrayType, T.MapType, T.StructType)
_INSTANT = "decimal(38,9)"


@dataclass(frozen=True)
class Field:
    name: str
    column: Column
    type: T.DataType
    from_text_file: bool = False
    natural_type: T.DataType | None = None  # of a column that is held as text


@dataclass(frozen=True)
class Rule:
    """Rows that meet `broken` are refused, with `message` and their `example` values."""

    broken: Column
    example: Column
    message: str


@dataclass(frozen=True)
class Value:
    column: Column
    rules: list[Rule] = field(default_factory=list)


def as_text(value: Column, kind: T.DataType) -> Column:
    """One spelling per value: 7, 7.0 and 7.00 all give `7`."""
    if kind.typeName() in _EXACT_INTEGERS:
        whole = (F.abs(value) < 2.0**63) & (value % 1 == 0)
        return F.when(whole, value.cast("long").cast("string")).when(~F.isnan(value), value.cast("string"))
    if isinstance(kind, T.DecimalType) and kind.scale:
        return F.when(value == 0, "0").otherwise(F.regexp_replace(value.cast("string"), r"\.?0*$", ""))
    return F.lower(F.hex(value)) if isinstance(kind, T.BinaryType) else value.cast("string")


def text(source: Field) -> Value:
    if isinstance(source.type, _NESTED):
        raise InputError(f"column {source.name!r} is {source.type.simpleString()}, but single values are needed.")
    value = as_text(source.column, source.type)
    if isinstance(source.natural_type, T.NumericType):
        whole = F.when(value.endswith("0"), F.regexp_replace(value, r"[.,]0+$", "")).otherwise(value)
        value = F.when(~value.isin(ABSENT), whole)
    elif isinstance(source.natural_type, T.TimestampType):
        value = nanoseconds_as_timestamp(value).cast("string")
    garbled = f"column {source.name!r} is not valid UTF-8. Name the file's encoding with `options: {{encoding: ...}}`"
    return Value(value, [Rule(value.contains("\ufffd"), value, garbled)] if source.from_text_file else [])


def is_integer_id(kind: T.DataType) -> bool:
    if isinstance(kind, T.DecimalType):
        return kind.scale == 0 and kind.precision <= 18
    return isinstance(kind, T.NumericType)


def identifier(source: Field) -> Value:
    """A long where the type allows, because longs join faster; otherwise text."""
    value = source.column
    inexact = f"column {source.name!r} has fractional or rounded floating-point ids. Store ids as integers or text"
    if limit := _EXACT_INTEGERS.get(source.type.typeName()):
        exact = (F.abs(value) < limit) & (value % 1 == 0)
        return Value(F.when(exact, value.cast("long")), [Rule(~exact & ~F.isnan(value), value, inexact)])
    if is_integer_id(source.type):
        return Value(value.cast("long"))
    spelled = text(source)
    value, rules = spelled.column, spelled.rules
    if source.from_text_file:
        rounded = F.when(value.contains("+"), value.rlike(r"^[0-9][.,][0-9]+[eE]\+[0-9]+$"))
        rules = [*rules, Rule(rounded, value, inexact)]
    return Value(F.when(value != "", value), rules)


def number(source: Field, decimal: str = ".") -> Value:
    """A double. Null, NaN and infinite values all become null."""
    if isinstance(source.type, T.NumericType | T.BooleanType | T.NullType):
        value, rules = source.column.cast("double"), []
    elif isinstance(source.type, T.StringType):
        spelled = with_decimal_point(F.trim(source.column), decimal)
        value = F.when(spelled.rlike(NUMBER), spelled.cast("double"))
        words = (
            f"column {source.name!r} has text that is not a number. Correct it or leave it out with `where`; "
            'for decimal commas set `decimal: ","`'
        )
        rules = [Rule(value.isNull() & ~spelled.rlike(NO_NUMBER), source.column, words)]
    else:
        raise InputError(f"column {source.name!r} is {source.type.simpleString()}, but numbers are needed.")
    return Value(F.when(F.abs(value) < float("inf"), value), rules)


def with_decimal_point(spelled: Column, decimal: str) -> Column:
    # Swapped, so that a stray point (a thousands separator, perhaps) is refused.
    return F.translate(spelled, ",.", ".,") if decimal == "," else spelled


def instant(source: Field, pattern: str | None) -> Value:
    """A number that orders rows in time."""
    if isinstance(source.type, T.NumericType):
        return Value(F.when(F.abs(source.column.cast("double")) < 1e28, source.column.cast(_INSTANT)))
    spelled = F.trim(source.column if source.natural_type else text(source).column)
    pattern = pattern if isinstance(source.type, T.StringType) else None
    moment = F.try_to_timestamp(spelled, F.lit(pattern)) if pattern else F.try_to_timestamp(spelled)
    nanos = F.rpad(F.regexp_extract(spelled, r":[0-9]{2}\.[0-9]{6}([0-9]{1,3})", 1), 3, "0").cast("long")
    value = (F.unix_micros(moment).cast("decimal(20,0)") * 1000 + nanos).cast(_INSTANT)
    if not pattern:
        value = F.when(spelled.rlike(NUMBER), spelled.cast(_INSTANT)).otherwise(value)
    unreadable = (
        f"column {source.name!r} has times that are not {pattern or 'ISO 8601 or numbers'}. "
        "Give their spelling, as in `timestamp_format: dd/MM/yyyy HH:mm`"
    )
    return Value(value, [Rule(value.isNull() & ~spelled.rlike(NO_NUMBER), spelled, unreadable)])


def nanoseconds_as_timestamp(spelled: Column) -> Column:
    """Engines spell a nanosecond timestamp either as a count or in ISO 8601."""
    counted = F.timestamp_micros(F.floor(spelled.cast("decimal(20,0)") / 1000).cast("long"))
    return F.when(spelled.contains(":"), spelled.cast("timestamp")).otherwise(counted)


def label(source: Field, bins: list[float], decimal: str) -> Value:
    """The segment value of each row; for an array, its distinct values."""
    if isinstance(source.type, T.ArrayType):
        kind = source.type.elementType

        def element_label(element: Column) -> Column:
            return label(Field(source.name, element, kind), bins, decimal).column

        if isinstance(kind, _NESTED) or (bins and not isinstance(kind, T.NumericType)):
            raise InputError(f"segment {source.name!r} can't be made from {source.type.simpleString()}.")
        labels = F.array_distinct(F.transform(source.column, element_label))
        return Value(F.when(F.size(source.column) > 0, labels).otherwise(F.array(F.lit(MISSING))))
    if bins:
        value = number(source, decimal)
        return Value(F.coalesce(_bin(value.column, bins), F.lit(MISSING)), value.rules)
    value = text(source)
    looks_missing = F.when(value.column.endswith(MISSING), value.column.rlike(r"^\\*\(missing\)$"))
    escaped = F.when(looks_missing, F.concat(F.lit("\\"), value.column))
    return Value(F.coalesce(escaped, value.column, F.lit(MISSING)), value.rules)


def _bin(value: Column, edges: list[float]) -> Column:
    binned = F.when(value < edges[0], f"<{edges[0]:.15g}")
    for low, high in pairwise(edges):
        binned = binned.when(value < high, f"{low:.15g} to <{high:.15g}")
    return binned.when(value >= edges[-1], f">={edges[-1]:.15g}")
