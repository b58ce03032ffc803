"""Opens a source of any form as a table."""

import re
from dataclasses import replace

import pandas as pd
from pyspark.errors import AnalysisException
from pyspark.sql import Column, SparkSession
from pyspark.sql import functions as F
from wcmatch.fnmatch import BRACE, fnmatch

from recspark.config.sources import Source
from recspark.engine.failures import refusal
from recspark.engine.session import qualify
from recspark.errors import InputError, examples
from recspark.read.dataframes import read_pandas
from recspark.read.layouts import Batch, batches
from recspark.read.parquet import read_parquet
from recspark.read.table import Table, combine
from recspark.storage.listing import DataFile, data_files
from recspark.storage.location import Location

_TEXT_EXTENSION = re.compile(r"\.(csv|tsv|txt|dat|json|jsonl|ndjson|orc)(\.(gz|bz2))?/?$", re.IGNORECASE)
_ALIASES = {"tsv": "csv", "txt": "csv", "dat": "csv", "jsonl": "json", "ndjson": "json"}
# Sail would type a JSON column by its first rows, and cut 3.9 to 3.
_JSON_OPTIONS = {"mode": "FAILFAST", "schemaInferMaxRecords": str(2**53)}
_INFERRED_FORMATS = {"json": _JSON_OPTIONS, "orc": {"mergeSchema": "true"}, "parquet": {"mergeSchema": "true"}}
_TRANSACTION_LOGS = {"_delta_log": "delta", ".hoodie": "hudi"}
_NO_DATA = "it has no data. Check the path and the date, and that the job which writes it has finished."


def format_of(source: Source) -> str:
    extension = _TEXT_EXTENSION.search(source.path or "")
    name = (source.format or (extension[1] if extension else "parquet")).lower()
    return _ALIASES.get(name, name) if name in (*_ALIASES, "csv", *_INFERRED_FORMATS) else source.format or name


def is_slow_to_read(source: Source) -> bool:
    """Whether keeping the rows beats reading them again."""
    if source.data is not None:
        return isinstance(source.data, pd.DataFrame)
    return format_of(source) in ("csv", "json", "jdbc")


def read(spark: SparkSession, name: str, source: Source) -> Table:
    table = _open(spark, name, source)
    if not table.names:
        raise InputError(_NO_DATA)
    return replace(table, frame=table.frame.where(_filter(name, source.where, table))) if source.where else table


def _filter(name: str, where: str, table: Table) -> Column:
    """A filter on a column that some files lack must not drop those files unseen."""
    condition = F.expr(where)
    if lacking := [
        column for column in sorted(table.incomplete) if re.search(rf"(?i)(?<!\w){re.escape(column)}(?!\w)", where)
    ]:
        undecided = f"{name}: `where` is null for some rows, as only some files have {examples(lacking)}. Use coalesce."
        return F.coalesce(condition, refusal(undecided).cast("boolean"))
    return condition


def _open(spark: SparkSession, name: str, source: Source) -> Table:
    if source.data is not None:
        return read_pandas(spark, source.data) if isinstance(source.data, pd.DataFrame) else Table(source.data)
    if source.table:
        return Table(spark.read.options(**source.options).table(source.table))
    format, path = format_of(source), source.path and qualify(spark, source.path)
    if not path or format not in ("csv", *_INFERRED_FORMATS):
        return Table(spark.read.format(format).options(**source.options).load(path))

    if format == "csv":
        from recspark.read.delimited import read_csv  # loads DuckDB

        if table := read_csv(spark, name, source, path, _chosen(data_files(path), source)):
            return table
        raise InputError(_NO_DATA)

    files = _chosen(_visible_files(path), source)
    if files and not source.format:
        _refuse_table_formats(path)
    if files and format == "parquet":
        return read_parquet(spark, source.options, path, files)
    groups = [batch for _, batch in batches(path, dict.fromkeys(files))] if files else [Batch([path])]
    try:
        frames = [batch.load(spark, format, _INFERRED_FORMATS[format] | source.options) for batch in groups]
        return replace(combine(frames), is_text=format == "json") if frames[0].columns else Table(frames[0])
    except AnalysisException as error:
        if re.search("PATH_NOT_FOUND|UNABLE_TO_INFER_SCHEMA|No files found|not found", str(error)):
            raise InputError(_NO_DATA) from None
        raise


def _visible_files(path: str) -> list[DataFile]:
    """None, where only the cluster has the connector or the credentials for the path."""
    try:
        return data_files(path)
    except (InputError, OSError):
        return []


def _chosen(files: list[DataFile], source: Source) -> list[DataFile]:
    patterns = [pattern for option, pattern in source.options.items() if option.lower() == "pathglobfilter"]
    return [file for file in files if fnmatch(file.location.name, patterns or "*", flags=BRACE)]


def _refuse_table_formats(path: str) -> None:
    """Their folders also hold the files of deleted and replaced rows."""
    root = re.split(r"/[^/]*[=*?\[{]", path)[0]
    for log, format in _TRANSACTION_LOGS.items():
        if (Location.of(root or "/") / log).exists():
            raise InputError(f"it is a {format} table, which plain Parquet would misread. Set `format: {format}`.")
