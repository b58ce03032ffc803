"""A path on any filesystem that Arrow knows."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Self

import pyarrow as pa
from pyarrow import fs

from recspark.errors import Unreachable

_SCHEME = re.compile(r"([a-zA-Z][a-zA-Z0-9+.-]+):/")
_GCS = ("gs", "gcs")
_HADOOP_SCHEMES = {"s3a": "s3", "s3n": "s3"}

HadoopSettings = Callable[[str], str | None]
NO_SETTINGS: HadoopSettings = dict[str, str]().get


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
    def of(cls, uri: str, hadoop: HadoopSettings = NO_SETTINGS) -> Self:
        if path := local_path(uri):
            return cls(fs.LocalFileSystem(), path, f"file://{path}" if scheme_of(uri) else path)
        scheme = scheme_of(uri) or ""
        address, _, query = uri.partition("?") if re.search(r"\?\w+=", uri) else (uri, "", "")
        authority, _, path = address.partition(":")[2].removeprefix("//").partition("/")
        try:
            filesystem, prefix = _connect(_HADOOP_SCHEMES.get(scheme, scheme), authority, query, hadoop)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
            raise Unreachable(f"Can't open {uri}: {error}. Use a local path, s3, s3a, gs, abfss or hdfs.") from None
        public_root = f"{scheme}://{re.sub(r'^[^@]*:[^@]*@', '', authority)}"
        location = cls(filesystem, prefix.rstrip("/"), public_root)
        return location / path.strip("/") if path.strip("/") else location

    def __truediv__(self, name: str) -> Self:
        uri = self.uri if self.uri.endswith("://") else self.uri.removesuffix("/")
        return replace(self, path=f"{self.path.rstrip('/')}/{name}", uri=f"{uri}/{name}")

    def __str__(self) -> str:
        return self.uri

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def is_local(self) -> bool:
        return isinstance(self.filesystem, fs.LocalFileSystem)

    def info(self) -> fs.FileInfo:
        info = self.filesystem.get_file_info(self.path)
        if info.type == fs.FileType.NotFound and scheme_of(self.uri) == "hdfs":
            self.list()  # Arrow calls every HDFS failure "not found" here, but not in a listing
        return info

    def exists(self) -> bool:
        return bool(self.info().type != fs.FileType.NotFound)

    def list(self, recursive: bool = False) -> list[fs.FileInfo]:
        """What this folder holds; nothing if it doesn't exist."""
        scheme = scheme_of(self.uri)
        # On GCS, only a recursive listing shows what is in folders that have no marker object.
        selector = fs.FileSelector(self.path, allow_not_found=scheme != "hdfs", recursive=recursive or scheme in _GCS)
        try:
            found = self.filesystem.get_file_info(selector)
        except FileNotFoundError:
            return []
        if selector.recursive and not recursive:
            found = _children(self.path, found)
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


def _connect(scheme: str, authority: str, query: str, hadoop: HadoopSettings) -> tuple[fs.FileSystem, str]:
    """The filesystem, and the authority's own path in it."""
    if scheme == "hdfs" and not authority:
        return fs.HadoopFileSystem("default", 0), ""
    if scheme == "s3" and not query and "@" not in authority and (store := _private_store(authority, hadoop)):
        return store, authority
    # Arrow parses the root alone: Spark takes the rest literally, without percent-decoding.
    filesystem, prefix = fs.FileSystem.from_uri(f"{scheme}://{authority}/" + (f"?{query}" if query else ""))
    return filesystem, prefix


def _private_store(bucket: str, hadoop: HadoopSettings) -> fs.S3FileSystem | None:
    """The server that Spark is told to use. Left alone, Arrow would ask AWS for a bucket of that name."""

    def setting(name: str) -> str | None:
        return hadoop(f"fs.s3a.bucket.{bucket}.{name}") or hadoop(f"fs.s3a.{name}") or None

    endpoint = setting("endpoint")
    if not endpoint or re.fullmatch(r"(https://)?s3[\w.-]*\.amazonaws\.com/?", endpoint):
        return None
    scheme, _, host = endpoint.rpartition("://")
    region = setting("endpoint.region") or os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")
    return fs.S3FileSystem(
        endpoint_override=host.rstrip("/"),
        scheme=scheme or ("http" if setting("connection.ssl.enabled") == "false" else "https"),
        region=region or "us-east-1",
        access_key=setting("access.key"),
        secret_key=setting("secret.key"),
        session_token=setting("session.token"),
    )


def _children(folder: str, descendants: list[fs.FileInfo]) -> list[fs.FileInfo]:
    children = {}
    for info in descendants:
        name, is_deeper, _ = info.path[len(folder) :].strip("/").partition("/")
        children[name] = fs.FileInfo(f"{folder}/{name}", fs.FileType.Directory) if is_deeper else info
    return [info for name, info in children.items() if name]
