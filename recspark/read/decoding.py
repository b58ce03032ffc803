"""Turns a text file of any encoding and compression into UTF-8, and keeps what is parsed from it out of memory."""

import codecs
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import NamedTemporaryFile

import pyarrow as pa
import pyarrow.compute as pc

from recspark.config.sources import Source
from recspark.errors import InputError
from recspark.folders.formats import Name
from recspark.storage.location import Location

# Stands for bytes that don't decode. No text has it, and it matters only in a column that is used.
UNDECODED = "\uffff"
codecs.register_error("recspark", lambda error: (UNDECODED, getattr(error, "end", 0)))

_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    **dict.fromkeys([codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE], "utf-32"),
    **dict.fromkeys([codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE], "utf-16"),
}
_NO_TEXT = {
    b"PK\x03\x04": "a zip archive or a workbook",
    b"\xd0\xcf\x11\xe0": "an Excel workbook",
    b"PAR1\x15": "Parquet",
    b"\x1f\x8b": "packed with gzip",
    b"\x28\xb5\x2f\xfd": "packed with zstd",
}
_CHUNK = 256 * 1024


@dataclass(frozen=True)
class Parsed:
    """One file's rows. Its single values are text."""

    rows: pa.Table
    unusable: dict[str, str]
    quoted: set[str] = field(default_factory=set)  # columns that the format itself calls text


def decoded(file: Location, source: Source) -> Iterator[str]:
    """Chunks of whole lines, each of which ends in a plain line feed."""
    line_end = source.option("lineSep")
    with opened(file, source) as text:
        while chunk := text.read(_CHUNK) + text.readline():
            chunk = chunk.replace("\ufeff", "")  # files that were joined keep their marks
            yield chunk.replace(line_end, "\n") if line_end else chunk


@contextmanager
def opened(file: Location, source: Source) -> Iterator[io.TextIOWrapper]:
    declared = source.option("encoding", "charset")
    try:
        stream = file.filesystem.open_input_stream(file.path, Name.of(file.name).compression)
        with io.BufferedReader(stream, _CHUNK) as raw:
            start = raw.peek()[:16]
            for mark, what in _NO_TEXT.items():
                if start.startswith(mark):
                    raise InputError(f"{file} is {what}, though its name or `format` says text.")
            encoding = next((name for mark, name in _BYTE_ORDER_MARKS.items() if start.startswith(mark)), declared)
            if b"\0" in start[:2] and not codecs.lookup(encoding or "utf-8").name.startswith(("utf-16", "utf-32")):
                raise InputError(wrong_encoding(str(file), source))
            yield io.TextIOWrapper(raw, encoding or "utf-8", errors="recspark")
    except (LookupError, UnicodeError) as error:
        raise InputError(f"{file} can't be read in the encoding {declared!r}: {error}.") from None
    except (OSError, pa.ArrowInvalid) as error:
        if not re.search("Truncated|inflate|decompress", str(error)):
            raise
        raise InputError(f"{file} is truncated or corrupt ({error}). Write it again.") from None


def contains(values: pa.ChunkedArray, text: str) -> bool:
    """Whether any value has it, also within structs and lists."""
    if pa.types.is_struct(values.type):
        return any(contains(field, text) for field in values.flatten())
    if pa.types.is_list(values.type):
        return contains(pc.list_flatten(values), text)
    if values.type != pa.string():
        return False
    # Searching a chunk's bytes as a whole is ten times as quick as searching each value.
    suspects = (chunk for chunk in values.chunks if text.encode()[-1:] in bytes(chunk.buffers()[2] or b""))
    return any(pc.match_substring(chunk, text).true_count for chunk in suspects)


def wrong_encoding(subject: str, source: Source) -> str:
    if declared := source.option("encoding", "charset"):
        return f"{subject} is not {declared} text. Check which encoding it was saved in."
    return f"{subject} is not UTF-8 text. Name its encoding, as in `options: {{encoding: windows-1252}}`."


@contextmanager
def as_file(chunks: Iterable[str], folder: Path) -> Iterator[str]:
    with NamedTemporaryFile("w", encoding="utf-8", errors="replace", newline="", dir=folder) as file:
        file.writelines(chunks)
        file.flush()
        yield file.name


def on_disk(schema: pa.Schema, batches: Iterable[pa.RecordBatch], folder: Path) -> pa.Table:
    """A table whose memory is a mapped file without a name."""
    with NamedTemporaryFile(dir=folder) as file:
        with pa.ipc.new_file(file.name, schema) as writer:
            for batch in batches:
                writer.write(batch)
        with pa.memory_map(file.name) as mapped:
            return pa.ipc.open_file(mapped).read_all()
