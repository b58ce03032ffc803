"""Parses CSV with Arrow, as text, so that `007` and `NA` stay what they are."""

from collections.abc import Iterable, Sequence
from functools import reduce
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from recspark.config.sources import Source
from recspark.errors import InputError
from recspark.read.decoding import Parsed, as_file, contains, on_disk
from recspark.read.dialect import Layout, layout_of, text_of
from recspark.read.kinds import kind_of
from recspark.read.table import repeated_names
from recspark.storage.location import Location

STRAY_QUOTE = (
    "a quote seems to take in what follows %s. Close it. If quotes are plain text, set "
    '`options: {quote: ""}`; if the cell is meant, `{multiLine: true}`.'
)

_LONGEST_ROW = 8 * 1024**2
_END_OF_FILE = "\x1a"


def parse_csv(file: Location, source: Source, id_names: Sequence[str], folder: Path) -> Parsed | None:
    """None for a file with no text."""
    chunks = text_of(file, source)
    start = next((chunk for chunk in chunks if chunk.strip()), "")
    if not (layout := layout_of(start, file, source, id_names)):
        return None
    # An empty row, unless a quote is still open at the end. Then it shows up in that cell.
    last_row = "\n" + layout.dialect.separator * (len(layout.names) - 1) + _END_OF_FILE
    rows = parse_rows(
        chain([start.split("\n", layout.title_lines)[-1]], chunks, [last_row]), layout, file, source, folder
    )
    if len(rows) and "\n" in (last := rows.columns[-1][-1].as_py() or "") and last.endswith(_END_OF_FILE):
        raise InputError(
            f'in {file}, a quote seems never to close. Close it, or for plain text set `options: {{quote: ""}}`.'
        )
    if source.option("multiLine") != "true" and any(contains(cells, "\n") for cells in rows.columns):
        for cells, pattern in zip(rows.columns, rows_in_a_cell(rows, layout.dialect.delimiter), strict=True):
            if len(swallowing := cells.filter(pc.match_substring_regex(cells, pattern))):
                raise InputError(f"in {file}, " + STRAY_QUOTE % repr(swallowing[0].as_py().split("\n")[0][:80]))
    unusable = repeated_names(layout.names, file)
    return Parsed(rows.select([at for at, name in enumerate(layout.names) if name not in unusable]), unusable)


def parse_rows(
    chunks: Iterable[str], layout: Layout, file: Location, source: Source, folder: Path, is_cut_short: bool = False
) -> pa.Table:
    """Without empty rows and headers. An empty cell is null."""
    ragged: list[csv.InvalidRow] = []

    def on_ragged_row(row: csv.InvalidRow) -> str:
        if is_cut_short or not row.text.strip(f'{layout.dialect.delimiter} \t"{_END_OF_FILE}'):
            return "skip"
        ragged.append(row)
        return "error"

    schema = pa.schema([(name, pa.string()) for name in layout.names])
    with as_file(map(layout.dialect.for_arrow, chunks), folder) as path:
        try:
            batches = csv.open_csv(
                path,
                csv.ReadOptions(use_threads=False, block_size=_LONGEST_ROW, column_names=layout.names),
                layout.dialect.options(on_ragged_row),
                csv.ConvertOptions(column_types=dict.fromkeys(layout.names, pa.string())),
            )
            return on_disk(schema, (_data_rows(batch, layout, source) for batch in batches), folder)
        except pa.ArrowInvalid:
            if not ragged:
                raise InputError(f"{file} has a row of over 8 MB. Look for a quote that is never closed.") from None
    row = ragged[0]
    cause = "a stray quote, or `quote` and `escape` under `options`" if '"' in row.text else "a separator inside a cell"
    raise InputError(
        f"a row of {file} doesn't fit the header, with {row.actual_columns} cells for {row.expected_columns} columns: "
        f"{row.text[:160]!r}. Look for {cause}, or a file that was cut short."
    )


def rows_in_a_cell(rows: pa.Table, separator: str) -> list[str]:
    """Two stray quotes in a column make valid CSV, whose cell holds the end of one row and the start of the next.

    For each column, the pattern of that.
    """
    escaped = "".join(f"\\x{{{ord(character):x}}}" for character in separator)
    are_numbers = [kind_of(cells, ".") in ("bigint", "double") for cells in rows.columns]
    cells = [r'[-+0-9.eE" ]*' if is_number else f"[^\\n{escaped}]*" for is_number in are_numbers]
    return [
        "".join(escaped + cell for cell in cells[at + 1 :]) + "\\n" + "".join(cell + escaped for cell in cells[:at])
        for at in range(len(cells))
    ]


def _data_rows(batch: pa.RecordBatch, layout: Layout, source: Source) -> pa.RecordBatch:
    empty = {"", _END_OF_FILE, source.option("nullValue") or ""}
    columns = []
    for cells in map(pc.ascii_trim_whitespace, batch.columns):
        is_empty = reduce(pc.or_, (pc.equal(cells, text) for text in empty))
        columns.append(pc.if_else(is_empty, pa.scalar(None, pa.string()), cells) if is_empty.true_count else cells)
    is_data = reduce(pc.or_, map(pc.is_valid, columns))
    if layout.header:  # files that were joined repeat it
        differences = [pc.not_equal(cells, name) for cells, name in zip(columns, layout.header, strict=True) if name]
        is_data = pc.and_(is_data, reduce(pc.or_kleene, differences, pa.scalar(False)).fill_null(True))
    rows = pa.record_batch(columns, names=layout.names)
    return rows.filter(is_data) if is_data.false_count else rows
