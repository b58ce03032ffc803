"""The layout of an output folder, and reading it back."""

import datetime as dt
import re
from collections.abc import Iterable, Sequence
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
        try:
            rows = pq.ParquetFile(source, metadata=self.metadata).read(columns, use_threads=False)
        except (OSError, pa.ArrowInvalid) as error:
            if self.content is None and not re.search("thrift|ZSTD|[Cc]orrupt", str(error)):
                raise  # the storage failed, not the file
            raise InputError(f"{self.location} is damaged. Rerun that date, or delete it.") from None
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
        pattern = re.compile(rf"/run_date=(\d{{4}}-\d\d-\d\d)/{re.escape(FILE_NAME)}$")
        matches = (pattern.search(info.path) for info in (self.root / "runs").list(recursive=True))
        return sorted(dt.date.fromisoformat(match[1]) for match in matches if match)

    def latest(self) -> dt.date:
        if dates := self.dates():
            return dates[-1]
        raise InputError(f"Nothing is published in {self.root}. Check the path, or start with `recspark run`.")

    def open(self, tables: Iterable[str], dates: Sequence[dt.date]) -> dict[dt.date, dict[str, TableFile]]:
        """These tables and `runs`, for each date on which they are all there and all from one run."""
        names = list(dict.fromkeys(["runs", *tables]))
        wanted = [(name, date) for date in dates for name in names]
        with ThreadPoolExecutor(1 if self.root.is_local else 16) as pool:
            opened = dict(zip(wanted, pool.map(lambda entry: self._open(*entry), wanted), strict=True))
        whole: dict[dt.date, dict[str, TableFile]] = {}
        for date in dates:
            if runs := opened["runs", date]:
                files = {name: file for name in names if (file := _of_run(runs, name, opened[name, date]))}
                whole |= {date: files} if len(files) == len(names) else {}
        return whole

    def open_beside(self, runs: TableFile, table: str, date: dt.date) -> TableFile:
        """One more table of a date that is open. It is empty if it is gone, or if a rerun has replaced it since."""
        return _of_run(runs, table, self._open(table, date)) or _empty(table, runs)

    def open_date(self, date: dt.date) -> dict[str, TableFile]:
        """Every table of one date, or a refusal."""
        if files := self.open(TABLES, [date]).get(date):
            return files
        if any((self.folder(name, date) / FILE_NAME).exists() for name in TABLES):
            raise InputError(
                f"The tables of {date} in {self.root} are incomplete or mixed from different runs. Rerun that date."
            )
        raise InputError(f"{date} is not published in {self.root}.")

    def _open(self, table: str, date: dt.date) -> TableFile | None:
        """None if the file is absent or damaged, which makes its date incomplete."""
        location = self.folder(table, date) / FILE_NAME
        try:
            with location.filesystem.open_input_file(location.path) as stream:
                content = stream.read_buffer() if stream.size() <= _LARGEST_FILE_TO_FETCH_WHOLE else None
                metadata = pq.read_metadata(stream if content is None else pa.BufferReader(content))
        except FileNotFoundError, pa.ArrowInvalid:
            return None
        file = TableFile(TABLES[table], location, content, metadata)
        if table == "runs" and (version := file.first("format_version")) > FORMAT_VERSION:
            raise InputError(
                f"{location} has format version {version}, and this recspark reads up to {FORMAT_VERSION}. "
                "Upgrade recspark."
            )
        return file


def _of_run(runs: TableFile, table: str, file: TableFile | None) -> TableFile | None:
    """The file, if that run wrote it. A table that the run's format didn't have is there, and empty."""
    if file and file.run_id == runs.run_id:
        return file
    return _empty(table, runs) if TABLES[table].since > runs.first("format_version") else None


def _empty(table: str, runs: TableFile) -> TableFile:
    content = encode(TABLES[table].schema.empty_table(), runs.run_id)
    return TableFile(TABLES[table], runs.location, content, pq.read_metadata(pa.BufferReader(content)))
