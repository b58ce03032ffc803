"""Opens a source of any form as a table."""

import re
from dataclasses import replace

import pandas as pd
from pyspark.errors import AnalysisException
from pyspark.sql import SparkSession

from recspark.config.sources import Source
from recspark.engine.session import qualify
from recspark.errors import InputError
from recspark.read.dataframes import read_pandas
from recspark.read.layouts import Batch, batches
from recspark.read.parquet import read_parquet
from recspark.read.table import Table, combine
from recspark.storage.listing import DataFile, data_files

_TEXT_EXTENSION = re.compile(r"\.(csv|tsv|txt|dat|json|jsonl|ndjson|orc)(\.(gz|bz2))?/?$", re.IGNORECASE)
_ALIASES = {"tsv": "csv", "txt": "csv", "dat": "csv", "jsonl": "json", "ndjson": "json"}
_INFERRED_FORMATS = {"json": {"mode": "FAILFAST"}, "orc": {"mergeSchema": "true"}, "parquet": {"mergeSchema": "true"}}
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
    return replace(table, frame=table.frame.where(source.where)) if source.where else table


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

        if table := read_csv(spark, name, source, path, data_files(path)):
            return table
        raise InputError(_NO_DATA)

    files = _visible_files(path)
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
