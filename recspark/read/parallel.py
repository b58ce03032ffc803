"""Leaves large, machine-written CSV and JSON to a cluster, where the driver alone would take too long."""

import codecs
import json
from dataclasses import replace

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from recspark.config.sources import Source
from recspark.engine.failures import refusal
from recspark.errors import InputError
from recspark.folders.contents import Contents
from recspark.folders.formats import Name
from recspark.names import simplified
from recspark.read.decoding import opened, wrong_encoding
from recspark.read.delimited import STRAY_QUOTE, parse_rows, rows_in_a_cell
from recspark.read.dialect import Layout, layout_of, text_of
from recspark.read.kinds import SPELLINGS, kind_of
from recspark.read.layouts import Batch, batches, in_threads
from recspark.read.request import Request
from recspark.read.spelling import GAP, with_decimal_point
from recspark.read.table import VERBATIM, Table, column, combine, repeated_names
from recspark.storage.listing import DataFile

_DECIDED = ("charset", "delimiter", "encoding", "header", "mode", "multiline", "quote", "sep")


def is_machine_written(request: Request, contents: Contents) -> bool:
    """UTF-8 that Hadoop can unpack: CSV without a title, or JSON with a record per line."""

    def is_plain(file: DataFile) -> bool:
        with opened(file.location, request.source) as text:
            is_utf_8 = codecs.lookup(text.encoding).name in ("utf-8", "ascii")
        if not is_utf_8 or (
            Name.of(file.location.name).compression and not file.location.name.endswith((".gz", ".bz2", ".zst"))
        ):
            return False
        start = _start_of(file, request.source)
        if contents.format == "json":
            return all(map(_is_one_record, filter(str.strip, start.split("\n"))))
        layout = layout_of(start, file.location, request.source, request.id_names)
        return not (layout and layout.title_lines)

    return all(in_threads(contents.files, is_plain))


def refuse_joined_records(request: Request, batch: Batch) -> None:
    """Files that were joined without a line end have two records on a line, of which Spark takes only the first."""
    options = {key: value for key, value in request.source.options.items() if key.startswith(("fs.", "pathGlob"))}
    line, joint = F.col("value"), r"\}\s*\{"
    outside_text = F.regexp_replace(line, r'"[^"\\]*(?:\\.[^"\\]*)*"', "")
    lines = Batch(batch.paths).load(request.workspace.spark, "text", options)
    if found := lines.where(line.rlike(joint) & outside_text.rlike(joint)).select(F.substring(line, 1, 160)).take(1):
        raise InputError(f"a line holds two JSON records, and a cluster needs one per line: {found[0][0]!r}.")


def read_csv_in_parallel(request: Request, contents: Contents) -> Table | None:
    """None if no file has any text."""
    source = request.source

    def inspect(file: DataFile) -> tuple[Layout | None, bool]:
        start = _start_of(file, source)
        has_open_quote = any(line.count('"') % 2 for line in start.split("\n"))
        return layout_of(start, file.location, source, request.id_names), has_open_quote

    found = dict(zip(contents.files, in_threads(contents.files, inspect), strict=True))
    layouts = {file: layout for file, (layout, _) in found.items() if layout}
    if not layouts:
        return None
    has_line_breaks = any(has_open_quote for _, has_open_quote in found.values())

    kinds: dict[str, str] = {}
    unusable: dict[str, str] = {}
    swallowed = {}
    largest = {layouts[file]: file for file in sorted(layouts, key=lambda file: file.size or 0)}
    for layout, file in largest.items():
        sample = parse_rows([_start_of(file, source)], layout, file.location, source, request.workspace.private, True)
        for name, cells in zip(layout.names, sample.columns, strict=True):
            kinds[simplified(name)] = kind_of(cells, source.decimal)
        swallowed[layout] = "|".join(rows_in_a_cell(sample, layout.dialect.separator)) if has_line_breaks else None
        unusable |= repeated_names(layout.names, file.location)

    table = combine(
        [_read(request, layout, batch, swallowed[layout]) for layout, batch in batches(contents, layouts)], unusable
    )
    columns: dict[str, Column] = {}
    for name in table.frame.columns:
        columns |= _typed(
            request, name, "string" if source.declared_type(name) else kinds.get(simplified(name), "string")
        )
    frame = table.frame.select(*(value.alias(name) for name, value in columns.items()))
    return replace(table, frame=frame, is_text=True, is_slow_to_read=True)


def _is_one_record(line: str) -> bool:
    try:
        return isinstance(json.loads(line), dict)
    except ValueError:
        return False


def _start_of(file: DataFile, source: Source) -> str:
    return next(text_of(file.location, source), "")


def _read(request: Request, layout: Layout, batch: Batch, swallowed: str | None) -> DataFrame:
    """`swallowed` is the pattern of a cell that has taken in rows, if cells have line breaks."""
    is_told = request.source.option("multiLine") == "true"
    options = {
        "escape": '"',
        "ignoreLeadingWhiteSpace": "true",
        **{key: value for key, value in request.source.options.items() if key.lower() not in _DECIDED},
        "sep": layout.dialect.separator,
        "quote": layout.dialect.quote,
        "header": str(bool(layout.header)).lower(),
        "multiLine": str(is_told or bool(swallowed)).lower(),
        "mode": "FAILFAST",
    }
    fields = [f"__recspark_{position}" for position in range(len(layout.names))]
    schema = T.StructType([T.StructField(field, T.StringType()) for field in fields])
    frame = batch.load(request.workspace.spark, "csv", options, schema)

    # Reading every cell also makes Spark count each row's fields, which it skips for a subset of columns.
    cells = [F.btrim(field, F.lit(" \t\ufeff")) for field in fields]
    row = F.concat_ws("\x1f", *(F.coalesce(cell, F.lit("")) for cell in cells))
    is_data = ~row.isin(["\x1f".join(each) for each in ([""] * len(fields), layout.header or [])])
    if swallowed and not is_told:
        before, after = STRAY_QUOTE.split("%s")
        stray = refusal(f"{request.label}: {before}", F.substring(F.substring_index(row, "\n", 1), 1, 80), after)
        is_data = F.when(
            row.contains("\n") & F.translate(row, "\r", "").rlike(swallowed), stray.cast("boolean")
        ).otherwise(is_data)
    repeated = repeated_names(layout.names, "")
    named = {
        name: F.when(cell != "", cell) for name, cell in zip(layout.names, cells, strict=True) if name not in repeated
    }
    columns = {name: column(name) for name in batch.partition_columns} | named
    return frame.where(is_data).select(*(value.alias(name) for name, value in columns.items()))


def _typed(request: Request, name: str, kind: str) -> dict[str, Column]:
    """The kind is a guess from the first rows. It serves SQL, which is refused if it is wrong; roles take the text."""
    garbled = refusal(f"{request.label}: " + wrong_encoding(f"column {name!r}", request.source))
    text = F.when(column(name).contains("\ufffd"), garbled.cast("string")).otherwise(column(name))
    if kind == "string":
        return {name: text}
    spelled = with_decimal_point(text, request.source.decimal)
    misfit = refusal(
        f"{request.label}: column {name!r} starts out as {kind} but also has ", text, ". Give its `types`."
    )
    value = F.when(spelled.rlike(SPELLINGS[kind]), spelled).when(~text.rlike(GAP), misfit.cast("string"))
    return {name: value.cast(kind), VERBATIM + name: F.when(~text.rlike(GAP), text)}
