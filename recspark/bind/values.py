"""A column of any storage type as numbers or as text, exactly or not at all."""

from dataclasses import dataclass, field

from pyspark.sql import Column
from pyspark.sql import functions as F
from pyspark.sql import types as T

from recspark.errors import InputError
from recspark.read.spelling import NO_NUMBER, NUMBER, as_text, with_decimal_point
from recspark.read.table import Field

NESTED = (T.ArrayType, T.MapType, T.StructType)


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


def text(source: Field) -> Column:
    """As it was written, if it came from text."""
    if isinstance(source.type, NESTED):
        raise InputError(f"column {source.name!r} is {_described(source)}, but single values are needed.")
    if source.verbatim is not None and not isinstance(source.type, T.TimestampType):
        return source.verbatim
    return as_text(source.column, source.type)


def number(source: Field, decimal: str = ".") -> Value:
    """A double. Null, NaN and infinite values all become null."""
    is_guessed_whole = source.verbatim is not None and isinstance(source.type, T.LongType)
    if isinstance(source.type, T.StringType) or is_guessed_whole:
        written = text(source)
        spelled = with_decimal_point(F.trim(written), decimal)
        value = F.when(spelled.rlike(NUMBER), spelled).cast("double")
        broken = value.isNull() & ~spelled.rlike(NO_NUMBER)
        words = f"column {source.name!r} has text that is not a number"
        rules = [Rule(broken, written, f"{words}. Correct it")]
        if decimal == ".":
            commas = Rule(
                broken & written.rlike("^[+-]?[0-9]+,[0-9]+$"),
                written,
                f'{words}. For decimal commas set `decimal: ","`',
            )
            rules.insert(0, commas)
    elif isinstance(source.type, T.NumericType | T.BooleanType | T.NullType):
        value, rules = source.column.cast("double"), []
    else:
        raise InputError(f"column {source.name!r} is {_described(source)}, but numbers are needed.")
    return Value(F.when(F.abs(value) < float("inf"), value), rules)


def _described(source: Field) -> str:
    kind = source.type.simpleString()
    return kind if len(kind) < 200 else f"{kind[:200]}..."
