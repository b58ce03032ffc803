"""The layout of an output folder, and reading it back."""

import datetime as dt
import re
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from recspark.errors import InputError
from recspark.storage.location import Location
from recspark.tables import FORMAT_VERSION, TABLES, TableSpec

RUN_ID = b"recspark.run_id"  # in each file's metadata too, because an empty table has no row to carry it
FILE_NAME = "part-0.parquet"
_LARGEST_FILE_TO_FETCH_WHOLE = 256 * 1024


def encode(rows: pa.Table, run_id: str) -> pa.Buffer:
    sink = pa.BufferOutputStream()
    pq.write_table(rows.replace_schema_metadata({RUN_ID: run_id}), sink, compression="zstd")
    return sink.getvalue()


@dataclass(frozen=True)
class TableFile:
    """One table's file for one date. A small one is held in memory: one request beats several."""

    spec: TableSpec
    location: Location
    content: pa.Buffer | None
    metadata: pq.FileMetaData

    @property
    def run_id(self) -> str:
        stamp = self.metadata.metadata or {}
        return str(stamp.get(RUN_ID, b"").decode())

    def read(self, columns: list[str] | None = None) -> pa.Table:
        """In today's schema: columns that the file's format didn't have are null."""
        source = self.location.filesystem.open_input_file(self.location.path) if self.content is None else self.content
        rows = pq.ParquetFile(source, metadata=self.metadata).read(columns, use_threads=False)
        fields = [self.spec.schema.field(name) for name in columns or self.spec.schema.names]
        stored = set(rows.column_names)
        return pa.table({f.name: rows[f.name] if f.name in stored else pa.nulls(len(rows), f.type) for f in fields})

    def first(self, column: str) -> Any:
        return self.read([column])[column][0].as_py()


@dataclass(frozen=True)
class Store:
    root: Location

    def folder(self, table: str, date: dt.date) -> Location:
        return self.root / table / f"run_date={date}"

    def report(self, date: dt.date) -> Location:
        return self.root / "reports" / f"{date}.html"

    @property
    def staging(self) -> Location:
        return self.root / "_staging"

    def dates(self) -> list[dt.date]:
        """The dates that have a `runs` row, oldest first."""
        return sorted(self._sizes("runs"))

    def latest(self) -> dt.date:
        if dates := self.dates():
            return dates[-1]
        raise InputError(f"Nothing is published in {self.root}. Check the path, or start with `recspark run`.")

    def open(self, tables: Iterable[str], dates: Sequence[dt.date]) -> dict[dt.date, dict[str, TableFile]]:
        """These tables and `runs`, for each date on which they are all there and all from one run."""
        names = list(dict.fromkeys(["runs", *tables]))
        sizes = {name: self._sizes(name, dates) for name in names}
        wanted = [(name, date, sizes[name][date]) for date in dates for name in names if date in sizes[name]]
        with ThreadPoolExecutor(1 if self.root.is_local else 16) as pool:
            opened = list(pool.map(lambda entry: self._open(*entry), wanted))
        found: dict[dt.date, dict[str, TableFile]] = {date: {} for date in dates}
        for (name, date, _), file in zip(wanted, opened, strict=True):
            if file:
                found[date][name] = file
        for date, files in found.items():
            files |= self._newer_than_its_format(names, date, files["runs"]) if "runs" in files else {}
        return {
            date: files
            for date, files in found.items()
            if len(files) == len(names) and len({file.run_id for file in files.values()}) == 1
        }

    def open_date(self, date: dt.date) -> dict[str, TableFile]:
        """Every table of one date, or a refusal."""
        if files := self.open(TABLES, [date]).get(date):
            return files
        if any(self._sizes(name, [date]) for name in TABLES):
            raise InputError(
                f"The tables of {date} in {self.root} are incomplete or mixed from different runs. Rerun that date."
            )
        raise InputError(f"{date} is not published in {self.root}.")

    def standards_for(self, date: dt.date, days: int) -> Iterator[list[dt.date]]:
        """The passing dates among the `days` before `date`; then each passing date before those, latest first."""
        before = [earlier for earlier in self.dates() if earlier < date]
        recent = [earlier for earlier in before if (date - earlier).days <= days]
        for candidates in [recent, *([older] for older in reversed(before) if older not in recent)]:
            opened = self.open(["metrics"], candidates) if candidates else {}
            if passed := [day for day, files in opened.items() if files["runs"].first("status") == "pass"]:
                yield passed

    def _newer_than_its_format(self, tables: list[str], date: dt.date, runs: TableFile) -> dict[str, TableFile]:
        """Empty stand-ins for the tables that the date's format didn't have."""
        stand_ins = {}
        for spec in (TABLES[table] for table in tables):
            if spec.since > 1 and spec.since > runs.first("format_version"):
                content = encode(spec.schema.empty_table(), runs.run_id)
                metadata = pq.read_metadata(pa.BufferReader(content))
                stand_ins[spec.name] = TableFile(spec, self.folder(spec.name, date) / FILE_NAME, content, metadata)
        return stand_ins

    def _sizes(self, table: str, dates: Sequence[dt.date] | None = None) -> dict[dt.date, int]:
        folder = self.folder(table, dates[0]) if dates and len(dates) == 1 else self.root / table
        pattern = re.compile(rf"/run_date=(\d{{4}}-\d\d-\d\d)/{re.escape(FILE_NAME)}$")
        matches = ((pattern.search(info.path), info.size) for info in folder.list(recursive=True))
        return {dt.date.fromisoformat(match[1]): size for match, size in matches if match}

    def _open(self, table: str, date: dt.date, size: int) -> TableFile | None:
        """None if the file is damaged, which makes its date incomplete."""
        location = self.folder(table, date) / FILE_NAME
        with location.filesystem.open_input_file(location.path) as stream:
            content = stream.read_buffer() if size <= _LARGEST_FILE_TO_FETCH_WHOLE else None
            try:
                metadata = pq.read_metadata(stream if content is None else pa.BufferReader(content))
            except pa.ArrowInvalid:
                return None
        file = TableFile(TABLES[table], location, content, metadata)
        if table == "runs" and (version := file.first("format_version")) > FORMAT_VERSION:
            raise InputError(
                f"{location} has format version {version}, and this recspark reads up to {FORMAT_VERSION}. "
                "Upgrade recspark."
            )
        return file
