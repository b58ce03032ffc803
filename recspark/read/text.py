"""Reads CSV and JSON on the driver, once, so that every engine gets the same rows."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from unicodedata import is_normalized, normalize

import pyarrow as pa
import pyarrow.compute as pc

from recspark.config.sources import Source
from recspark.errors import InputError, NotReady, examples
from recspark.folders.contents import NO_DATA, Contents
from recspark.names import simplified
from recspark.read.dataframes import hand_over
from recspark.read.decoding import UNDECODED, Parsed, contains, wrong_encoding
from recspark.read.delimited import parse_csv
from recspark.read.kinds import converted, kind_of
from recspark.read.layouts import in_threads
from recspark.read.request import Request
from recspark.read.table import VERBATIM, Table, common_names
from recspark.storage.listing import DataFile

_ROWS_AT_ONCE = 250_000


def read_on_driver(request: Request, contents: Contents) -> Table:
    workspace, source = request.workspace, request.source
    parts = [parsed for parsed in in_threads(contents.files, partial(_parse, request, contents.format)) if parsed]
    if not parts:
        raise NotReady(NO_DATA)
    common = common_names([part.rows.column_names for part in parts])
    tables = [part.rows.rename_columns([common[name] for name in part.rows.column_names]) for part in parts]
    unusable = _conflicts(tables) | {
        common.get(name, name): why for part in parts for name, why in part.unusable.items()
    }
    usable = [table.select([name for name in table.column_names if name not in unusable]) for table in tables]
    rows = pa.concat_tables(usable, promote_options="permissive")
    if not rows.num_columns:
        raise InputError(next(iter(unusable.values())))
    rows = rows.cast(pa.schema(f.with_type(pa.string()) if f.type == pa.null() else f for f in rows.schema))

    decimal = source.decimal if contents.format == "csv" else "."
    quoted = [name for part in parts for name in part.quoted]
    as_text = set(map(simplified, [*source.types, *quoted, *_compared_with_words(request.sql)]))

    def kind(name: str) -> str:
        return "string" if simplified(name) in as_text else kind_of(rows[name], decimal)

    singles = [field.name for field in rows.schema if field.type == pa.string()]
    kinds = dict(zip(singles, in_threads(singles, kind), strict=True))
    decomposed = [name for name in singles if kinds[name] == "string" and _has_loose_accents(rows[name])]
    frame = hand_over(workspace, _typed(rows, kinds, decomposed, decimal))

    # JSON leaves out what is null, so a file without a key is no sign of anything.
    headers = [set(table.column_names) for table in tables if len(table) and contents.format == "csv"]
    incomplete = frozenset(name for name in rows.column_names if any(name not in header for header in headers))
    return Table(frame, incomplete, unusable, is_text=True, is_slow_to_read=not workspace.shares_files)


def _parse(request: Request, format: str, file: DataFile) -> Parsed | None:
    if format == "csv":
        parsed = parse_csv(file.location, request.source, request.id_names, request.workspace.private)
    else:
        from recspark.read.records import parse_json  # loads DuckDB

        parsed = parse_json(file.location, request.source, request.workspace.private)
    return parsed and _in_its_folder(parsed, file, request.source)


def _compared_with_words(sql: list[str]) -> list[str]:
    """`rating <> 'NA'` and `bot = 'True'` are about the text."""
    comparison = r"""(?i)(?:`([^`]+)`|(\w+))\s*(?:==?|!=|<>|(?:not\s+)?in\s*\()\s*['"][a-z\\]"""
    return [quoted or word for quoted, word in re.findall(comparison, " ".join(sql))]


def _in_its_folder(parsed: Parsed, file: DataFile, source: Source) -> Parsed:
    """With the partition columns, and the refusals for columns that didn't decode."""
    rows = parsed.rows
    garbled = [name for name in rows.column_names if contains(rows[name], UNDECODED)]
    unusable = {name: wrong_encoding(f"column {name!r} of {file.location}", source) for name in garbled}
    stored = set(map(simplified, rows.column_names))
    partition = {name: value for name, value in file.partition if simplified(name) not in stored}
    for name, value in partition.items():
        block = pa.repeat(pa.scalar(value, pa.string()), min(len(rows), _ROWS_AT_ONCE))
        rows = rows.append_column(name, pa.chunked_array([block] * (len(rows) // _ROWS_AT_ONCE + 1))[: len(rows)])
    return Parsed(rows, parsed.unusable | unusable, parsed.quoted | set(partition))


def _has_loose_accents(cells: pa.ChunkedArray) -> bool:
    suspects = (chunk for chunk in cells.chunks if pc.string_is_ascii(chunk).false_count)
    return any(not is_normalized("NFC", text) for chunk in suspects for text in chunk.unique().drop_null().to_pylist())


def _conflicts(tables: list[pa.Table]) -> dict[str, str]:
    """The columns whose values are nested one way in some files and another way in others."""
    fields = defaultdict(set)
    for field in (field for table in tables for field in table.schema):
        fields[field.name].add(field)
    conflicts = {}
    for name, versions in fields.items():
        try:
            pa.unify_schemas([pa.schema([field]) for field in versions], promote_options="permissive")
        except pa.ArrowTypeError, pa.ArrowInvalid:
            conflicts[name] = (
                f"its files disagree about column {name!r}: {examples(str(field.type) for field in versions)}."
            )
    return conflicts


def _typed(rows: pa.Table, kinds: dict[str, str], decomposed: list[str], decimal: str) -> Iterator[pa.Table]:
    for start in range(0, max(len(rows), 1), _ROWS_AT_ONCE):
        part = rows.slice(start, _ROWS_AT_ONCE)
        columns = dict(zip(part.column_names, part.columns, strict=True))
        for name, kind in kinds.items():
            if kind != "string":
                columns[name], text = converted(columns[name], kind, decimal)
                columns |= {} if kind == "bigint" else {VERBATIM + name: text}  # an integer has one spelling
        for name in decomposed:  # SQL sees them as people type them, and ids stay as they are
            composed = [text and normalize("NFC", text) for text in columns[name].to_pylist()]
            columns |= {name: pa.array(composed, pa.string()), VERBATIM + name: columns[name]}
        yield pa.table(columns)
