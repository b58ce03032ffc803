"""Finds the data files that a path or a Hadoop glob names."""

import os
import re
from dataclasses import dataclass, replace
from urllib.parse import unquote

from bracex import expand
from pyarrow import fs
from wcmatch.fnmatch import DOTMATCH, fnmatch

from recspark.storage.location import Location, local_path

GLOB = re.compile(r"[*?\[{\\]")
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class DataFile:
    location: Location
    folders: tuple[str, ...]  # between the fixed start of the pattern and the file
    size: int

    @property
    def partition(self) -> tuple[tuple[str, str | None], ...]:
        """The Hive partition columns that the folders spell, as text."""
        pairs = (folder.split("=", 1) for folder in self.folders if "=" in folder)
        return tuple((unquote(key), None if value == _NULL_PARTITION else unquote(value)) for key, value in pairs)


def data_files(pattern: str) -> list[DataFile]:
    """The files that Spark would read: names starting with `_` or `.` are bookkeeping."""
    glob = GLOB.search(pattern)
    fixed = pattern[: pattern.rfind("/", 0, glob.start())] if glob else pattern
    root = Location.of(fixed or "/")
    matches = [root.info()]
    if glob:
        alternatives = expand(pattern[len(fixed) + 1 :], keep_escapes=True)
        matches = [match for parts in alternatives for match in _matches(root, root.info(), parts.split("/"))]

    files = {}
    for match in matches:
        for info in _inside(root, match, recursive=True) if match.type == fs.FileType.Directory else [match]:
            relative = info.path[len(root.path) :].strip("/")
            if info.is_file and not any(map(_is_hidden, relative.split("/"))):
                location = root / relative if relative else root
                files[relative] = DataFile(location, tuple(relative.split("/")[:-1]), info.size)
    return [files[relative] for relative in sorted(files)]


def is_inside(path: str, pattern: str) -> bool:
    """Whether reading `pattern` would also read what is under `path`."""
    parts = _comparable(path)
    return any(
        len(wanted) <= len(parts)
        and all(fnmatch(a, b, flags=DOTMATCH) or a == b for a, b in zip(parts, wanted, strict=False))
        for wanted in map(_comparable, expand(pattern, keep_escapes=True))
    )


def _comparable(uri: str) -> list[str]:
    path = local_path(uri)
    return (os.path.realpath(path) if path else re.sub(r"^s3[an]:", "s3:", uri)).rstrip("/").split("/")


def _matches(root: Location, start: fs.FileInfo, parts: list[str]) -> list[fs.FileInfo]:
    found = [start]
    for part in filter(None, parts):
        folders = [info for info in found if info.type == fs.FileType.Directory]
        found = [info for folder in folders for info in _inside(root, folder) if fnmatch(info.base_name, part)]
    return found


def _inside(root: Location, folder: fs.FileInfo, recursive: bool = False) -> list[fs.FileInfo]:
    return replace(root, path=folder.path).list(recursive)


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or (name.startswith("_") and "=" not in name) or name.endswith("._COPYING_")
