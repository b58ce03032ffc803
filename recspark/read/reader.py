"""Opens a source of any form as a table."""

import re
from dataclasses import replace
from unicodedata import normalize

import pandas as pd
from pyspark.errors import AnalysisException
from pyspark.sql import Column
from pyspark.sql import functions as F

from recspark.engine.failures import error_class, refusal
from recspark.engine.paths import hadoop_settings, qualify
from recspark.errors import InputError, NotReady, Unreachable, examples
from recspark.folders.contents import NO_DATA, Contents, contents_of, selected
from recspark.folders.formats import FILE_FORMATS, TEXT_FORMATS, Name, declared_format, format_of
from recspark.read.dataframes import read_pandas
from recspark.read.layouts import Batch, batches
from recspark.read.parallel import is_machine_written, read_csv_in_parallel, refuse_joined_records
from recspark.read.parquet import read_parquet
from recspark.read.request import Request
from recspark.read.table import Table, combine, words_in
from recspark.read.text import read_on_driver
from recspark.read.types import with_declared_types
from recspark.read.unseen import unseen_contents

LARGE_TEXT_BYTES = 32 * 1024**2
_MOST_BYTES_TO_SEND = 512 * 1024**2
_ENGINES_OWN_OPTIONS = re.compile(r"(?i)allow(?!NonNumeric)\w+|modified(Before|After)")
_OPTIONS = {"json": {"mode": "FAILFAST"}, "orc": {"mergeSchema": "true"}, "parquet": {"mergeSchema": "true"}}


def read(request: Request) -> Table:
    label, source = request.label, request.source
    try:
        table = _open(request)
        has_columns = bool(table.names)
    except AnalysisException as error:
        if error_class(error) not in ("PATH_NOT_FOUND", "UNABLE_TO_INFER_SCHEMA"):
            raise
        has_columns = False
    if not has_columns:
        raise NotReady(NO_DATA)
    table = with_declared_types(label, table, source)
    return replace(table, frame=table.frame.where(_filter(label, source.where, table))) if source.where else table


def _filter(label: str, where: str, table: Table) -> Column:
    """A filter on a column that some files lack must not drop those files unseen."""
    where = normalize("NFC", where) if table.is_text else where  # as its text is
    words = [word.lower() for word in words_in(where)]
    table.refuse_unusable(words)
    if lacking := [column for column in sorted(table.incomplete) if column.lower() in words]:
        undecided = (
            f"{label}: `where` is null for some rows, as only some files have {examples(lacking)}. Use coalesce."
        )
        return F.coalesce(F.expr(where), refusal(undecided).cast("boolean"))
    return F.expr(where)


def _open(request: Request) -> Table:
    spark, source = request.workspace.spark, request.source
    if source.data is not None:
        return read_pandas(spark, source.data) if isinstance(source.data, pd.DataFrame) else Table(source.data)
    if source.table:
        return Table(spark.read.options(**source.options).table(source.table))
    format = declared_format(source)
    if source.path and format in (None, *FILE_FORMATS):
        return _open_files(request, qualify(spark, source.path))
    is_path = source.path and (format != "iceberg" or "/" in source.path)  # Iceberg also takes a table's name
    path = qualify(spark, str(source.path)) if is_path else source.path
    return Table(spark.read.format(str(format)).options(**source.options).load(path), is_slow_to_read=format == "jdbc")


def _open_files(request: Request, path: str) -> Table:
    workspace, source = request.workspace, request.source
    try:
        contents = contents_of(source, path, hadoop_settings(workspace.spark, source.options))
    except Unreachable, OSError:
        if format_of(source, []) == "csv" or workspace.engine == "sail":
            raise
        return _read_by_engine(request, unseen_contents(workspace.spark, source, path))
    if not contents.files:
        if workspace.is_local or contents.format == "csv":
            raise NotReady(NO_DATA)
        # A Connect server has a disk of its own.
        return _read_by_engine(request, unseen_contents(workspace.spark, source, path))
    if contents.format == "parquet":
        try:
            return read_parquet(workspace.spark, source.options, contents)
        except InputError:  # the bad file may be one that a writer is adding to another partition
            return read_parquet(workspace.spark, source.options, selected(contents, source))
    return (
        _read_text(request, selected(contents, source))
        if contents.format in TEXT_FORMATS
        else _read_by_engine(request, contents)
    )


def _read_text(request: Request, contents: Contents) -> Table:
    workspace, is_json = request.workspace, contents.format == "json"
    has_codec = any(Name.of(file.location.name).has_hadoop_codec for file in contents.files)
    needs_engine = any(map(_ENGINES_OWN_OPTIONS.fullmatch, request.source.options))
    if is_json and (has_codec or needs_engine):
        return _read_by_engine(request, contents)
    if has_codec:
        raise InputError("its CSV files are packed by a Hadoop codec. Write them with gzip, bzip2 or zstd.")
    is_large = contents.size > LARGE_TEXT_BYTES and not workspace.is_local
    if (is_large or needs_engine) and is_machine_written(request, contents):
        if (
            table := _read_by_engine(request, contents, multiLine="false")
            if is_json
            else read_csv_in_parallel(request, contents)
        ):
            return table
    elif needs_engine:
        raise InputError("`modifiedBefore` and `modifiedAfter` need UTF-8 files without a title.")
    if contents.size > _MOST_BYTES_TO_SEND and not workspace.shares_files:
        raise InputError("only the driver can parse these files, which exceed 512 MB. Set `scratch`, or write Parquet.")
    return read_on_driver(request, contents)


def _read_by_engine(request: Request, contents: Contents, **overrides: str) -> Table:
    groups = (
        [batch for _, batch in batches(contents, dict.fromkeys(contents.files))]
        if contents.files
        else [Batch([contents.path])]
    )
    options = _OPTIONS.get(contents.format, {}) | request.source.options | overrides
    for batch in groups if contents.format == "json" else []:
        refuse_joined_records(request, batch)
    table = combine([batch.load(request.workspace.spark, contents.format, options) for batch in groups], {})
    return replace(table, is_text=contents.format == "json", is_slow_to_read=contents.format == "json")
