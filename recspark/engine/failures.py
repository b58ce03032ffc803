"""Tells a query that failed on its data from one that failed on its infrastructure."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from pyspark.errors import AnalysisException, IllegalArgumentException, ParseException, UnsupportedOperationException
from pyspark.sql import Column
from pyspark.sql import functions as F

from recspark.errors import InputError, RunError

_REFUSALS = (AnalysisException, IllegalArgumentException, ParseException, UnsupportedOperationException)

_OPEN, _CLOSE = "<recspark>", "</recspark>"
# SQLSTATE classes: bad data, an unsupported feature, and a bad name, syntax or right. KD is Spark's for data sources.
_BAD_INPUT_STATES = ("22", "0A", "42", "KD")
_OUTAGE_CLASSES = (
    r"java\.net\.(?!URISyntax|MalformedURL)\w+|SQL(Non)?TransientConnection|SQLRecoverable|CommunicationsException"
    r"|FAILED_JDBC|TTransportException|MetaException|HiveException|SdkClientException|FetchFailed|BlockMissing"
    r"|OutOfMemory"
)
# Sail and the operating system have no classes.
_OUTAGE_WORDS = (
    r"Connection (refused|reset)|timed out|No space left|Service Unavailable|error sending request|Error performing"
)
_OUTAGE = re.compile(f"{_OUTAGE_CLASSES}|{_OUTAGE_WORDS}")
_DAMAGED = "a file is truncated or corrupt. Write it again"
# In order: a parser also fails on a damaged file, so damage comes first.
_ADVICE = {
    r"not a Parquet file|CANNOT_READ_FILE_FOOTER|can not read class org\.apache\.parquet|FAILED_TO_UNCOMPRESS"
    r"|ChecksumException|could not verify page|Malformed ORC|FileFormatException|ZipException|ZstdException|snappy:"
    r"|[Uu]nexpected end of (ZLIB )?(input stream|file)|incorrect (header|data) check|not a gzip|(gzip|deflate) stream"
    r"|invalid (distance|block type|stored block|code lengths)": _DAMAGED,
    r"Malformed CSV|MALFORMED_CSV|Csv error|CSV parse|TextParsingException": "a CSV row doesn't fit the header",
    r"MALFORMED_RECORD|Malformed records|JsonParseException|Json error|Not valid JSON": "a JSON record is malformed",
    r"COLUMN_DATA_TYPE_MISMATCH|SchemaColumnConvertNotSupported|CANNOT_MERGE|Illegal Parquet type": (
        "a column has a type that can't be read, or different types in different files. Rewrite it with one type"
    ),
    r"ParquetDecodingException|Parquet (argument )?error|[Cc]orrupt\b": _DAMAGED,
    r"CAST_INVALID_INPUT|CAST_OVERFLOW|DIVIDE_BY_ZERO|INVALID_ARRAY_INDEX|ARITHMETIC_OVERFLOW|CANNOT_PARSE_TIMESTAMP"
    r"|DATETIME_PATTERN|PARSE_DATETIME|PatternSyntaxException|INVALID_PARAMETER_VALUE|Cast error|Divide by zero"
    r"|Cannot cast string|regex parse error": (
        "a `where`, `expr` or `timestamp_format` fails on the data. Correct it, or use try_cast"
    ),
    r"Cannot infer common argument type|Cannot coerce|logical expression Wildcard": (
        "a `where` or `expr` doesn't fit the columns' types. Name a column, and cast it"
    ),
    r"invalid option:|[Uu]nknown function|UNRESOLVED_ROUTINE": "this engine doesn't support an option or a function",
    r"No FileSystem for scheme|ClassNotFoundException|DATA_SOURCE_NOT_FOUND|No suitable driver": (
        "Spark lacks the connector for this path or format. Add it with --packages or --jars"
    ),
}


def refusal(*message: Column | str) -> Column:
    """An expression that, if it is ever evaluated, ends the run as bad input."""
    parts = [F.lit(part) if isinstance(part, str) else part for part in (_OPEN, *message, _CLOSE)]
    return F.raise_error(F.concat_ws("", *parts))


def first_line(error: Exception) -> str:
    return re.split(r"\n| SQLSTATE|; line \d", str(error).strip())[0][:400]


def error_class(error: AnalysisException) -> str:
    """Spark's name for it, such as PATH_NOT_FOUND. Sail has none."""
    return error.getCondition() or ""


def is_bad_sql(error: Exception) -> bool:
    """Whether the engine refused a name, an option or SQL. Spark also reports a failed catalog or database this way."""
    if not isinstance(error, _REFUSALS):
        return False
    if state := error.getSqlState():
        return state.startswith(_BAD_INPUT_STATES) and not re.search(_OUTAGE_CLASSES, _causes(error))
    return not _OUTAGE.search(_causes(error))


@contextmanager
def explained(culprit: Callable[[str | None], str] | None = None) -> Iterator[None]:
    """Turn the engine's failures into InputError or RunError. `culprit` names the source, given the file if known."""
    try:
        yield
    except Exception as error:
        if not type(error).__module__.startswith(("pyspark", "py4j")):
            raise
        text = _causes(error)
        if own := re.search(f"{_OPEN}(.*?){_CLOSE}", text, re.DOTALL):
            raise InputError(own[1]) from None
        if not is_bad_sql(error) and (said := _said(_OUTAGE, text)):
            raise RunError(f"The storage, a database or the cluster failed. The engine said: {said}") from error
        for pattern, advice in _ADVICE.items():
            if said := _said(pattern, text):
                file = re.search(r"(?:reading file|footer for file:?) (\S+?)\.?(?:\s|$)", text)
                subject = f"{culprit(file[1] if file else None)}: " if culprit else ""
                raise InputError(f"{subject}{advice}. The engine said: {said}") from None
        raise


def _causes(error: Exception) -> str:
    trace = error.getStackTrace() if hasattr(error, "getStackTrace") else ""
    return "\n".join(line for line in f"{error}\n{trace}".splitlines() if not line.lstrip().startswith("at "))


def _said(pattern: str | re.Pattern[str], text: str) -> str | None:
    """The deepest cause that matches."""
    lines = [line for line in text.splitlines() if re.search(pattern, line)]
    return re.sub(r"^.*?(?:Exception|Error): ", "", lines[-1]).split(" SQLSTATE")[0][:300] if lines else None
