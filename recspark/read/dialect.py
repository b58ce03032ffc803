"""How a CSV file was saved, by its options and its first lines."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa
from pyarrow import csv

from recspark.config.sources import Source
from recspark.errors import InputError, examples
from recspark.names import simplified
from recspark.read.decoding import decoded
from recspark.storage.location import Location

_SEPARATORS = ["\t", "|", "::", ";", ","]
_MOST_TITLE_LINES = 100


@dataclass(frozen=True)
class Dialect:
    separator: str
    quote: str
    escape: str

    @classmethod
    def of(cls, source: Source, separator: str) -> Dialect:
        declared = source.option("quote")
        quote = '"' if declared is None else declared.replace("\\u0000", "").strip("\0")
        if len(quote.encode()) > 1:
            raise InputError("`quote` must be one ASCII character, or empty for none.")
        return cls(separator, quote, source.option("escape") or quote)

    @property
    def delimiter(self) -> str:
        """Arrow takes one byte."""
        return self.separator if len(self.separator.encode()) == 1 else "\x1f"

    def for_arrow(self, text: str) -> str:
        """Arrow knows no long separator, no escape that applies only to quotes, and no space before a quote."""
        quote, escape = self.quote, self.escape
        text = text if self.separator == self.delimiter else text.replace(self.separator, self.delimiter)
        if not quote or quote not in text:
            return text
        if escape != quote:
            text = escape.join(part.replace(escape + quote, quote * 2) for part in text.split(escape * 2))
        if f" {quote}" in text:
            lone_quote = f"{re.escape(quote)}(?!{re.escape(quote)})"
            text = re.sub(f"(?m)(^|{re.escape(self.delimiter)}) +(?={lone_quote})", r"\1", text)
        return text

    def options(self, on_ragged_row: Callable[[csv.InvalidRow], str]) -> csv.ParseOptions:
        return csv.ParseOptions(
            delimiter=self.delimiter,
            quote_char=self.quote or False,
            newlines_in_values=True,
            invalid_row_handler=on_ragged_row,
        )

    def first_row(self, text: str) -> tuple[str, ...]:
        content = pa.BufferReader(self.for_arrow(f"{text}\n").encode(errors="replace"))
        try:
            rows = csv.read_csv(content, csv.ReadOptions(use_threads=False), self.options(lambda row: "skip"))
        except pa.ArrowInvalid:  # an open quote
            return (text[:80],)
        return tuple(name.strip() for name in rows.column_names)


@dataclass(frozen=True)
class Layout:
    dialect: Dialect
    names: tuple[str, ...]
    header: tuple[str, ...] | None
    title_lines: int


def text_of(file: Location, source: Source) -> Iterator[str]:
    """In chunks, without comments."""
    mark = source.option("comment")
    for chunk in decoded(file, source):
        yield re.sub(rf"(?m)^ *{re.escape(mark)}.*\n?", "", chunk) if mark else chunk


def layout_of(start: str, file: Location, source: Source, id_names: Sequence[str]) -> Layout | None:
    """None if there is no text. The header is the line that names the id column, and what is above it is a title."""
    lines = start.split("\n", _MOST_TITLE_LINES)[:_MOST_TITLE_LINES]
    first = next((number for number, line in enumerate(lines) if line.strip()), None)
    if first is None:
        return None
    declared = (source.option("sep", "delimiter") or "").replace("\\t", "\t")
    separators = [declared] if declared else _SEPARATORS
    header = _find_header(lines, separators, id_names)
    has_header = bool(header) or source.option("header") == "true"
    if not source.names and source.option("header") == "false":
        raise InputError("a file without a header needs `names`.")

    number, separators = header or (first, separators)
    dialects = [Dialect.of(source, separator) for separator in separators]
    rows = {dialect: dialect.first_row("\n".join(lines[number : number + 10])) for dialect in dialects}
    dialect = max(rows, key=lambda each: (len(rows[each]) == len(source.names or []), len(rows[each])))
    cells = rows[dialect]
    if source.names and len(source.names) != len(cells):
        raise InputError(
            f"`names` lists {len(source.names)} columns, but {file} has {len(cells)}: {examples(cells)}. Name them all."
        )
    names = tuple(name or f"_c{position}" for position, name in enumerate(source.names or cells))
    return Layout(dialect, names, cells if has_header or not source.names else None, number)


def _find_header(lines: list[str], separators: list[str], id_names: Sequence[str]) -> tuple[int, list[str]] | None:
    """Its line, and the separators that split it so. A title may have a usual name too, as in `User,alice`."""
    for wanted in (set(map(simplified, names)) for names in (id_names[:1], id_names)):
        for number, line in enumerate(lines):
            cells = {
                separator: {simplified(cell.strip(" \"'")) for cell in line.split(separator)}
                for separator in separators
            }
            if fitting := [separator for separator in separators if cells[separator] & wanted]:
                return number, fitting
    return None
