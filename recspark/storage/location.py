"""A path on any filesystem that Arrow knows."""

import os
import re
from dataclasses import dataclass, field, replace
from typing import Self

import pyarrow as pa
from pyarrow import fs

from recspark.errors import InputError

_SCHEME = re.compile(r"([a-zA-Z][a-zA-Z0-9+.-]+):/")
_HADOOP_SCHEMES = {"s3a": "s3", "s3n": "s3"}


def scheme_of(uri: str) -> str | None:
    match = _SCHEME.match(uri)
    return match[1].lower() if match else None


def local_path(uri: str) -> str | None:
    """The absolute path that `uri` means on this machine, or None if it is elsewhere."""
    if scheme_of(uri) not in (None, "file"):
        return None
    return os.path.abspath(os.path.expanduser(re.sub(r"^file:/+", "/", uri)))


@dataclass(frozen=True)
class Location:
    filesystem: fs.FileSystem = field(compare=False)
    path: str
    uri: str

    @classmethod
    def of(cls, uri: str) -> Self:
        if path := local_path(uri):
            return cls(fs.LocalFileSystem(), path, f"file://{path}" if scheme_of(uri) else path)
        scheme = scheme_of(uri) or ""
        address, _, query = uri.partition("?") if re.search(r"\?\w+=", uri) else (uri, "", "")
        authority, _, path = address.partition("://")[2].partition("/")
        # Arrow parses the root alone: Spark takes the rest literally, without percent-decoding.
        root = f"{_HADOOP_SCHEMES.get(scheme, scheme)}://{authority}/" + (f"?{query}" if query else "")
        try:
            filesystem, prefix = fs.FileSystem.from_uri(root)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
            raise InputError(f"Can't open {uri}: {error}. Use a local path, s3, s3a, gs, abfss or hdfs.") from None
        public_root = f"{scheme}://{re.sub(r'^[^@]*:[^@]*@', '', authority)}"
        location = cls(filesystem, prefix.rstrip("/"), public_root)
        return location / path.strip("/") if path.strip("/") else location

    def __truediv__(self, name: str) -> Self:
        return replace(self, path=f"{self.path.rstrip('/')}/{name}", uri=f"{self.uri.removesuffix('/')}/{name}")

    def __str__(self) -> str:
        return self.uri

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def is_local(self) -> bool:
        return isinstance(self.filesystem, fs.LocalFileSystem)

    def info(self) -> fs.FileInfo:
        return self.filesystem.get_file_info(self.path)

    def exists(self) -> bool:
        return bool(self.info().type != fs.FileType.NotFound)

    def list(self, recursive: bool = False) -> list[fs.FileInfo]:
        """What this folder holds; nothing if it doesn't exist."""
        found = self.filesystem.get_file_info(fs.FileSelector(self.path, allow_not_found=True, recursive=recursive))
        return sorted(found, key=lambda info: info.path)

    def make_folder(self) -> None:
        # Object stores need none, and Arrow would write marker objects that some readers take for data.
        if self.filesystem.type_name not in ("s3", "gcs"):
            self.filesystem.create_dir(self.path)

    def write(self, content: bytes | pa.Buffer) -> None:
        with self.filesystem.open_output_stream(self.path, compression=None) as stream:
            stream.write(content)
        if self.is_local:
            with open(self.path, "rb+") as file:
                os.fsync(file.fileno())

    def delete(self) -> None:
        """Remove this file or folder, if it exists."""
        try:
            remove = self.filesystem.delete_file if self.info().is_file else self.filesystem.delete_dir
            remove(self.path)
        except OSError:
            if self.exists():
                raise
