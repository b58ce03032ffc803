"""Learns how a CSV file was saved from its first lines."""

import codecs
import csv
import re
import tempfile
from dataclasses import dataclass, field

import duckdb
import pyarrow as pa

from recspark.config.sources import Source
from recspark.errors import InputError, examples
from recspark.names import simplified
from recspark.read.values import ABSENT
from recspark.storage.location import Location

_SAMPLE_BYTES = 256 * 1024
_SPLIT_WORTHY_BYTES = 128 * 1024**2
_LINE_END = re.compile(r"\r\n|\r|\n")
_NUMBER_TYPES = {"BIGINT": "bigint", "DOUBLE": "double"}
_SNIFF = """
    SELECT Delimiter, [c.type FOR c IN Columns] FROM sniff_csv(
        $file, header = $header, skip = 0, quote = $quote, escape = $quote, comment = '', ignore_errors = true,
        strict_mode = false, nullstr = $absent,
        decimal_separator = $decimal, auto_type_candidates = ['BIGINT', 'DOUBLE', 'VARCHAR'] {})
"""


@dataclass(frozen=True)
class Dialect:
    separator: str
    names: tuple[str, ...]
    leading_rows: tuple[tuple[str, ...], ...]  # any title rows, then the header
    multi_line: bool
    types: tuple[str, ...] = field(compare=False)


def sniff(file: Location, size: int, source: Source, id_column: str) -> Dialect | None:
    """None for a file with no rows. The header is the first row that names `id_column`."""
    options = {key.lower(): value for key, value in source.options.items()}
    separator = (options.get("sep") or options.get("delimiter") or "").replace("\\t", "\t")
    quote = options.get("quote", '"')
    text = _first_lines(file, options.get("encoding", options.get("charset")))
    lines = [line for line in _LINE_END.split(text) if line.strip()]
    if not lines:
        return None

    has_header = options.get("header", "false" if source.names else "true").lower() == "true"
    cells = re.compile("|".join(map(re.escape, filter(None, [separator, quote, *",;|\t"]))))
    headers = (row for row, line in enumerate(lines) if simplified(id_column) in map(simplified, cells.split(line)))
    start = next(headers, None) if has_header or source.names else None
    has_header, start = has_header or start is not None, start or 0

    with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".csv") as sample, duckdb.connect() as sniffer:
        # One unbalanced quote would make the sniffer take the rest for a single cell.
        balanced = [line for line in lines[start + 1 :] if not line.count('"') % 2]
        sample.write("\n".join([lines[start], *balanced]) + "\n")
        sample.flush()
        known = {
            "file": sample.name,
            "header": has_header,
            "quote": quote,
            "decimal": source.decimal,
            "absent": ["", *ABSENT],
        }
        try:
            query = _SNIFF.format(", delim = $sep" if separator else "")
            [(separator, types)] = sniffer.execute(query, known | ({"sep": separator} if separator else {})).fetchall()
        except duckdb.Error:
            raise InputError(f"can't tell how {file} is laid out. Set `sep` and `quote` under `options`.") from None

    # Python's reader takes one-character separators only.
    stand_in = separator if len(separator) == 1 else "\x1f"
    leading = [line.replace(separator, stand_in) for line in lines[: start + 1]]
    parsed = csv.reader(leading, delimiter=stand_in, quotechar=quote or None, skipinitialspace=True)
    rows = tuple(tuple(cell.strip() for cell in row) for row in parsed)
    names = _column_names(file, rows[-1], source, has_header)
    # A quoted line break needs multiLine, which stops Spark from splitting a file and allows one kind of line end.
    is_harmless = size < _SPLIT_WORTHY_BYTES and len(set(_LINE_END.findall(text))) <= 1
    multi_line = is_harmless or "encoding" in options or any(line.count('"') % 2 for line in lines)
    types = (
        [_NUMBER_TYPES.get(kind, "string") for kind in types] if len(types) == len(names) else ["string"] * len(names)
    )
    return Dialect(separator, names, rows if has_header else (), multi_line, tuple(types))


def _column_names(file: Location, first_row: tuple[str, ...], source: Source, has_header: bool) -> tuple[str, ...]:
    if source.names and len(source.names) != len(first_row):
        raise InputError(
            f"`names` lists {len(source.names)} columns, but {file} has {len(first_row)}: {examples(first_row)}. "
            "Name them all, and check `options: {sep: ...}`."
        )
    if not (source.names or has_header):
        raise InputError("a file without a header needs `names`.")
    names = tuple(name or f"_c{position}" for position, name in enumerate(source.names or first_row))
    if len({name.lower() for name in names}) < len(names):
        raise InputError(
            f"the header of {file} repeats a name: {examples(names, 20)}. "
            "Rename one, or give `names` if it has no header."
        )
    return names


def _first_lines(file: Location, encoding: str | None) -> str:
    try:
        with file.filesystem.open_input_stream(file.path) as stream:
            sample = stream.read(_SAMPLE_BYTES)
    except (OSError, pa.ArrowInvalid) as error:
        if not re.search("Truncated|inflate|decompress", str(error)):
            raise
        raise InputError(f"{file} is truncated or corrupt ({error}). Write it again.") from None
    try:
        text = codecs.getincrementaldecoder(encoding or "utf-8")().decode(sample)
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"{file} is not {encoding or 'UTF-8'} text ({error}). "
            "Name its encoding, as in `options: {encoding: UTF-16}` or `windows-1252`."
        ) from None
    if len(sample) == _SAMPLE_BYTES:
        text = text[: text.rfind("\n") + 1 or text.rfind("\r") + 1 or None]  # whole lines only
    return text.removeprefix("\ufeff")
