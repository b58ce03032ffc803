"""Tells a query that failed on its data from one that failed on its infrastructure."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from pyspark.errors import AnalysisException, IllegalArgumentException, ParseException, UnsupportedOperationException
from pyspark.sql import Column
from pyspark.sql import functions as F

from recspark.errors import InputError
from recspark.storage.listing import is_inside

BAD_SQL = (AnalysisException, IllegalArgumentException, ParseException, UnsupportedOperationException)

_OPEN, _CLOSE = "<recspark>", "</recspark>"
_OUTAGE = re.compile(
    r"Connection (refused|reset)|ConnectException|UnknownHost|timed out|SdkClientException|FetchFailed"
    r"|No space left|OutOfMemory|Service Unavailable|BlockMissing|error sending request"
)
_DAMAGED = "a file is truncated or corrupt. Write it again"
# In order: a parser also fails on a damaged file, so damage comes first.
_ADVICE = {
    r"not a Parquet file|CANNOT_READ_FILE_FOOTER|can not read class org\.apache\.parquet|FAILED_TO_UNCOMPRESS"
    r"|ChecksumException|could not verify page|Malformed ORC|FileFormatException|ZipException|ZstdException|snappy:"
    r"|[Uu]nexpected end of (ZLIB )?(input stream|file)|incorrect (header|data) check|not a gzip|(gzip|deflate) stream"
    r"|invalid (distance|block type|stored block|code lengths)": _DAMAGED,
    r"Malformed CSV|MALFORMED_CSV|Csv error|CSV parse|TextParsingException": (
        "a CSV row doesn't fit the header. Fix the row, or set `sep`, `quote`, `escape` or `encoding` under `options`"
    ),
    r"MALFORMED_RECORD|Malformed records|JsonParseException|Json error|Not valid JSON": (
        "a record is malformed. JSON must have one object per line, or `options: {multiLine: true}`"
    ),
    r"COLUMN_DATA_TYPE_MISMATCH|SchemaColumnConvertNotSupported|CANNOT_MERGE|Illegal Parquet type": (
        "a column has a type that can't be read, or different types in different files. Rewrite it with one type"
    ),
    r"ParquetDecodingException|Parquet (argument )?error|[Cc]orrupt\b": _DAMAGED,
    r"CAST_INVALID_INPUT|CAST_OVERFLOW|DIVIDE_BY_ZERO|INVALID_ARRAY_INDEX|ARITHMETIC_OVERFLOW|CANNOT_PARSE_TIMESTAMP"
    r"|DATETIME_PATTERN|PARSE_DATETIME|PatternSyntaxException|INVALID_PARAMETER_VALUE|Cast error|Divide by zero"
    r"|regex parse error": "a `where`, `expr` or `timestamp_format` fails on the data. Correct it, or use try_cast",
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
    return re.split(r"\n| SQLSTATE|; line \d", str(error).strip())[0]


@contextmanager
def explained(paths: Mapping[str, str]) -> Iterator[None]:
    """Turn failures that a retry can't cure into InputError. It names the source among `paths`, if any are given."""
    try:
        yield
    except Exception as error:
        from_engine = type(error).__module__.startswith(("pyspark", "py4j"))
        if from_engine and (message := _explain(_causes(error), paths)):
            raise InputError(message) from None
        raise


def _causes(error: Exception) -> str:
    trace = error.getStackTrace() if hasattr(error, "getStackTrace") else getattr(error, "stackTrace", "")
    return "\n".join(line for line in f"{error}\n{trace}".splitlines() if not line.lstrip().startswith("at "))


def _explain(text: str, paths: Mapping[str, str]) -> str | None:
    if own := re.search(f"{_OPEN}(.*?){_CLOSE}", text, re.DOTALL):
        return own[1]
    if _OUTAGE.search(text):
        return None
    for pattern, advice in _ADVICE.items():
        if lines := [line for line in text.splitlines() if re.search(pattern, line)]:
            said = re.sub(r"^.*?(?:Exception|Error): ", "", lines[-1]).split(" SQLSTATE")[0][:300]
            file = re.search(r"(?:reading file|footer for file:?) (\S+?)\.?(?:\s|$)", text)
            sources = [name for name, path in paths.items() if file and is_inside(file[1], path)]
            subject = f"{' or '.join(sources) or 'A source'} ({file[1]})" if file else "In a source"
            return (f"{subject}: " if paths else "") + f"{advice}. The engine said: {said}"
    return None
