"""How values are spelled as text."""

from pyspark.sql import Column
from pyspark.sql import functions as F
from pyspark.sql import types as T

NUMBER = r"^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?$"
GAP = r"(?i)^([+-]?(nan|inf|infinity)|null|na|\\N)?$"  # as exporters spell one among numbers
NO_NUMBER = GAP + "|^(none|#?n/a|<na>)$"  # these may be labels, so they are gaps only where a number is needed
_WITH_ZEROS = r"^-?(0|[1-9][0-9]*)\.0+$"
_WITH_EXPONENT = r"^-?[0-9](\.[0-9]+[eE]\+?|[eE]\+)[0-9]{1,3}$"  # with a point or a sign, which no hash has
# Spreadsheets (E+) and printf (e+) cut a number to six digits or fewer. R's 1e+05 and Java's 1.2345678E7 are whole.
_MAYBE_CUT = r"\.[0-9]+[1-9]0*E\+|E\+1[1-9]|\.[0-9]{3,4}[1-9]0?e\+"
_SCIENTIFIC = r"^(-?)([0-9])\.?([0-9]*?)0*[eE]\+?(-?[0-9]{1,3})$"
EXACT_INTEGERS = {"float": 2**24, "double": 2**53}


def as_text(value: Column, kind: T.DataType) -> Column:
    """One spelling per value: 7, 7.0 and 7.00 all give `7`."""
    if kind.typeName() in EXACT_INTEGERS:
        whole = (F.abs(value) < 2.0**63) & (value % 1 == 0)
        return F.when(whole, value.cast("long").cast("string")).when(
            ~F.isnan(value), without_exponent(value.cast("string"))
        )
    if isinstance(kind, T.DecimalType) and kind.scale:
        return F.when(value == 0, "0").otherwise(
            F.regexp_replace(without_exponent(value.cast("string")), r"(\.[0-9]*[1-9])0+$|\.0+$", "$1")
        )
    return F.lower(F.hex(value)) if isinstance(kind, T.BinaryType) else value.cast("string")


def without_exponent(number: Column) -> Column:
    """1.0E-4, 1e-04 and 0.0001 are one number, which each engine and exporter spells its own way."""
    sign, first, rest, exponent = (F.regexp_extract(number, _SCIENTIFIC, group) for group in (1, 2, 3, 4))
    power = F.when(exponent != "", exponent).cast("int")
    small = F.concat(F.lit("0."), F.call_function("repeat", F.lit("0"), -power - 1), first, rest)
    fraction = F.substr(rest, power + 1)
    large = F.concat(
        first,
        F.call_function("rpad", rest, power, F.lit("0")),
        F.when(fraction != "", F.concat(F.lit("."), fraction)).otherwise(""),
    )
    return F.when(number.rlike(_SCIENTIFIC), F.concat(sign, F.when(power < 0, small).otherwise(large))).otherwise(
        number
    )


def as_whole_number(spelled: Column) -> Column:
    """7.0 gives `7`, and 1e+05 gives `100000`. Null for text that is not spelled as a float."""
    number = F.when(spelled.rlike(_WITH_EXPONENT), spelled).cast("double")
    expanded = F.when(is_exact_integer(number, "double"), number).cast("long").cast("string")
    return F.when(spelled.rlike(_WITH_ZEROS), F.regexp_replace(spelled, r"\.0+$", "")).otherwise(expanded)


def has_lost_digits(spelled: Column) -> Column:
    """Whether the text is a float that may have been another whole number before it was written."""
    has_exponent = spelled.rlike(_WITH_EXPONENT)
    number = F.when(has_exponent | (spelled.endswith(".0") & spelled.rlike(_WITH_ZEROS)), spelled).cast("double")
    power = F.when(has_exponent, F.regexp_extract(spelled, "[0-9]+$", 0)).cast("int")
    is_cut = spelled.rlike(_MAYBE_CUT) & (F.length(F.regexp_extract(spelled, r"\.([0-9]+)", 1)) < power)
    return F.coalesce(~is_exact_integer(number, "double") | is_cut, F.lit(False))


def is_exact_integer(number: Column, kind: str) -> Column:
    return (F.abs(number) < EXACT_INTEGERS[kind]) & (number % 1 == 0)


def with_decimal_point(spelled: Column, decimal: str) -> Column:
    # Swapped, so that a stray point (a thousands separator, perhaps) is refused.
    return F.translate(spelled, ",.", ".,") if decimal == "," else spelled


def nanoseconds_as_timestamp(spelled: Column) -> Column:
    """Engines spell a nanosecond timestamp either as a count or in ISO 8601."""
    counted = F.timestamp_micros(F.floor(spelled.cast("decimal(20,0)") / 1000).cast("long"))
    return F.when(spelled.contains(":"), spelled.cast("timestamp")).otherwise(counted)
