"""Times as instants, however they are stored or spelled."""

from pyspark.sql import Column
from pyspark.sql import functions as F
from pyspark.sql import types as T

from recspark.bind.values import Rule, Value, text
from recspark.read.spelling import NO_NUMBER, NUMBER
from recspark.read.table import Field

INSTANT = "decimal(38,9)"  # nanoseconds since 1970

_LATEST_EPOCH_SECONDS = 10**11  # a larger count is in milliseconds, microseconds or nanoseconds
_COMPACT_DATE = r"^((?:19|20)[0-9]{2})(0[1-9]|1[0-2])([0-3][0-9])(?:([0-2][0-9])([0-5][0-9])([0-5][0-9]))?$"
_SERIAL_DAY = r"^4[0-9]{4}(\.[0-9]+)?$"
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"
_NAMED_MONTH = r"^([0-9]{1,2})[ -]([A-Za-z]{3})[A-Za-z]*[ -]([0-9]{4})(.*)"
_ISO_DATE = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}([T ][0-9]|$)"


def is_temporal(source: Field) -> bool:
    return isinstance(source.type, T.DateType | T.TimestampType | T.TimestampNTZType)


def instant(source: Field, pattern: str | None, is_from_text: bool) -> Value:
    is_number = isinstance(source.type, T.NumericType)
    if source.verbatim is not None and is_temporal(source):
        spelled, pattern = source.verbatim, None  # with its nanoseconds, which Spark gives as a count
        return Value(F.when(spelled.contains(":"), _parsed(spelled, None)).otherwise(spelled.cast(INSTANT)))
    if is_number and not (pattern and is_from_text):
        is_float = isinstance(source.type, T.DoubleType | T.FloatType)  # its shortest spelling is what was meant
        return Value(_counted(source.column.cast("string") if is_float else source.column))

    spelled = F.trim(text(source))
    if is_temporal(source):
        return Value(_parsed(spelled, None))
    if pattern:
        value = _parsed(spelled, pattern)
        unreadable = f"column {source.name!r} has times that are not spelled as {pattern}. Correct them, or the format"
    else:
        is_count = spelled.rlike(NUMBER) & ~spelled.rlike(_COMPACT_DATE)
        # Beside times that are spelled out, a spreadsheet's count of days would pass for seconds in 1970.
        count = F.when(is_count & ~(spelled.rlike(_SERIAL_DAY) & F.lit(is_from_text)), spelled)
        other = F.when(is_count, _counted(count)).otherwise(_nanoseconds(F.try_to_timestamp(_as_iso(spelled))))
        value = F.when(F.substring(spelled, 5, 1) == "-", _parsed(spelled, None)).otherwise(other)
        unreadable = (
            f"column {source.name!r} has times that are neither ISO 8601 nor counted since 1970. "
            "Give their spelling, as in `timestamp_format: dd/MM/yyyy HH:mm`, or for a counter, its `types`"
        )
    return Value(value, [Rule(value.isNull() & ~spelled.rlike(NO_NUMBER), spelled, unreadable)])


def as_key(nanoseconds: Column) -> Column:
    """One spelling for each instant, which a person can read in a message."""
    nanos = F.pmod(nanoseconds, F.lit(10**9))
    seconds = ((nanoseconds - nanos).cast("decimal(28,0)") / 10**9).cast("long")
    fraction = F.regexp_replace(F.concat(F.lit("."), F.lpad(nanos.cast("long").cast("string"), 9, "0")), r"\.?0*$", "")
    return F.concat(F.timestamp_seconds(seconds).cast("string"), fraction)


def text_as_key(key: Column) -> Column:
    """Text that spells a time becomes that instant's key. Other text stays."""
    is_time = F.when(F.substring(key, 5, 1) == "-", key.rlike(_ISO_DATE))
    return F.coalesce(F.when(is_time, as_key(_parsed(key, None))), key)


def _as_iso(spelled: Column) -> Column:
    """Rewrites the dates that can be read only one way: 20260314, 2026/03/14, 14.03.2026 and 14 Mar 2026."""
    iso = F.regexp_replace(F.regexp_replace(spelled, _COMPACT_DATE, "$1-$2-$3 $4:$5:$6"), " ::$", "")
    iso = F.regexp_replace(iso, r"^([0-9]{4})/([0-9]{1,2})/([0-9]{1,2})", "$1-$2-$3")
    iso = F.regexp_replace(iso, r"^([0-9]{1,2})\.([0-9]{1,2})\.([0-9]{4})", "$3-$2-$1")
    day, name, year, time = (F.regexp_extract(spelled, _NAMED_MONTH, group) for group in (1, 2, 3, 4))
    month = F.call_function("array_position", F.split(F.lit(_MONTHS), " "), F.lower(name))
    return F.when(name == "", iso).otherwise(F.concat(year, F.lit("-"), month.cast("string"), F.lit("-"), day, time))


def _parsed(spelled: Column, pattern: str | None) -> Column:
    moment = F.try_to_timestamp(spelled, F.lit(pattern)) if pattern else F.try_to_timestamp(spelled)
    nanos = F.rpad(F.regexp_extract(spelled, r":[0-9]{2}\.[0-9]{6}([0-9]{1,3})", 1), 3, "0").cast("long")
    return _nanoseconds(moment, nanos)


def _nanoseconds(moment: Column, beyond_micros: Column | int = 0) -> Column:
    return (F.unix_micros(moment).cast("decimal(20,0)") * 1000 + beyond_micros).cast(INSTANT)


def _counted(count: Column) -> Column:
    """`count` is an integer, a decimal or its text."""
    size = F.abs(count.cast("double"))
    value = F.when(size.isNull(), F.lit(None).cast(INSTANT))
    for power in (0, 3, 6):
        in_range = size < float(_LATEST_EPOCH_SECONDS * 10**power)
        scaled = F.when(in_range, count).cast("decimal(26,9)") * F.lit(10 ** (9 - power)).cast("decimal(10,0)")
        value = value.when(in_range, scaled.cast(INSTANT))
    return value.otherwise(F.when(size < 1e28, count).cast(INSTANT))
