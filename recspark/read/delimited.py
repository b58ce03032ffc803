"""Reads CSV and TSV as text, so that `007` and `NA` stay what they are."""

from dataclasses import replace

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from recspark.config.sources import Source
from recspark.engine.failures import refusal
from recspark.names import simplified
from recspark.read.dialect import Dialect, sniff
from recspark.read.layouts import Batch, batches, for_each_file
from recspark.read.table import VERBATIM, Table, column, combine
from recspark.read.values import NO_NUMBER, NUMBER, with_decimal_point
from recspark.storage.listing import DataFile

_MALFORMED = "__recspark_malformed"
_SPELLINGS = {"bigint": r"^[+-]?[0-9]{1,19}$", "double": NUMBER}
_WIDENING = ["bigint", "double", "string"]


def read_csv(spark: SparkSession, name: str, source: Source, path: str, files: list[DataFile]) -> Table | None:
    """None if no file has a row."""
    id_column = source.columns.get(source.roles[0], source.roles[0])
    sniffed = for_each_file(files, lambda file: sniff(file.location, file.size, source, id_column))
    dialects = {file: dialect for file, dialect in zip(files, sniffed, strict=True) if dialect}
    if not dialects:
        return None
    table = combine([_read(spark, name, source, dialect, batch) for dialect, batch in batches(path, dialects)])

    types: dict[str, str] = {}
    for dialect in dialects.values():
        for key, kind in zip(map(simplified, dialect.names), dialect.types, strict=True):
            types[key] = max(kind, types.get(key, kind), key=_WIDENING.index)
    types |= {simplified(key): kind for key, kind in source.types.items()}
    numbers = {key: kind for key in table.names if (kind := types.get(simplified(key), "string")) != "string"}
    typed = table.frame.select(
        *(_typed(name, key, numbers[key], source) if key in numbers else column(key) for key in table.names),
        *(column(key).alias(VERBATIM + key) for key in numbers),
    )
    return replace(table, frame=typed, is_text=True)


def _read(spark: SparkSession, name: str, source: Source, dialect: Dialect, batch: Batch) -> DataFrame:
    # Spark can't skip a title, so such files are read leniently and their ragged rows refused below.
    titled = len(dialect.leading_rows) > 1
    fields = [f"__recspark_{position}" for position in range(len(dialect.names))]
    options = {
        "escape": '"',
        "multiLine": str(dialect.multi_line).lower(),
        "ignoreLeadingWhiteSpace": "true",
        "ignoreTrailingWhiteSpace": "true",
        **{key: value for key, value in source.options.items() if key.lower() not in ("delimiter", "sep", "header")},
        "sep": dialect.separator,
        "header": str(len(dialect.leading_rows) == 1).lower(),
        "mode": "PERMISSIVE" if titled else "FAILFAST",
        "columnNameOfCorruptRecord": _MALFORMED,
    }
    schema = T.StructType([T.StructField(field, T.StringType()) for field in fields + [_MALFORMED] * titled])
    frame = batch.load(spark, "csv", options, schema)

    # Reading every cell also makes Spark count each row's fields, which it skips for a subset of columns.
    cells = [F.trim(field) for field in fields]
    row = F.concat_ws("\x1f", *(F.coalesce(cell, F.lit("")) for cell in cells))
    padding = [""] * len(fields)
    not_data = ["\x1f".join([*leading, *padding][: len(fields)]) for leading in ((), *dialect.leading_rows)]
    is_data = ~row.isin(not_data)
    if dialect.multi_line and "multiline" not in map(str.lower, source.options):
        is_data = F.when(_swallows_rows(row, dialect), _stray_quote(name, row)).otherwise(is_data)
    if titled:
        ragged = refusal(f"{name}: this CSV row doesn't fit the header: ", F.col(_MALFORMED), ". Fix the row.")
        is_data = F.when(~is_data, False).when(F.col(_MALFORMED).isNotNull(), ragged.cast("boolean")).otherwise(True)
    return frame.where(is_data).select(
        *(F.when(cell != "", cell).alias(key) for cell, key in zip(cells, dialect.names, strict=True)),
        *(column(key) for key in batch.partition_columns if key not in dialect.names),
    )


def _swallows_rows(row: Column, dialect: Dialect) -> Column:
    """Whether a quoted cell has a line that reads as a row, as it does after a quote that nobody closed."""
    separator = "".join(f"\\x{{{ord(character):x}}}" for character in dialect.separator)
    leading = [f"[^\\n{separator}]*" if kind == "string" else r'[-+0-9.eE" ]*' for kind in dialect.types[:-1]]
    pattern = "\\n" + "".join(cell + separator for cell in leading)
    return F.when(row.contains("\n"), row.rlike(pattern))


def _stray_quote(name: str, row: Column) -> Column:
    start = F.translate(F.substring(F.substring_index(row, "\n", 1), 1, 80), "\x1f\r", ",")
    advice = '. If quotes are plain text, set `options: {quote: ""}`; if the cell is meant, `{multiLine: true}`.'
    return refusal(f"{name}: a quote seems to take in the rows after this one: ", start, advice).cast("boolean")


def _typed(name: str, key: str, kind: str, source: Source) -> Column:
    """For `where` and `expr`, which would otherwise compare text with numbers by Spark's lossy rules."""
    spelled = with_decimal_point(column(key), source.decimal)
    advice = f". Say what it holds, as in `types: {{{key}: double}}` or `string`."
    misfit = refusal(f"{name}: column {key!r} starts out as {kind} but also has ", column(key), advice)
    is_declared = simplified(key) in map(simplified, source.types)
    # 02134 may be a postcode, whose zero a number would lose.
    fits = spelled.rlike(_SPELLINGS[kind]) & (F.lit(is_declared) | ~spelled.rlike("^0[0-9]"))
    typed = F.when(fits, spelled.cast(kind))
    return typed.when(~spelled.rlike(NO_NUMBER), misfit.cast(kind)).alias(key)
