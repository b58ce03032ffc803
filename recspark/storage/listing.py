"""Finds the files that a path or a Hadoop glob names."""

import os
import re
from dataclasses import dataclass, replace
from functools import cached_property
from urllib.parse import unquote

from bracex import expand
from pyarrow import fs
from wcmatch.fnmatch import DOTMATCH, fnmatch

from recspark.storage.location import NO_SETTINGS, HadoopSettings, Location, local_path

GLOB = re.compile(r"[*?\[{\\]")
NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class DataFile:
    location: Location
    folders: tuple[str, ...]  # between the fixed start of the pattern and the file
    size: int | None  # None for a link that leads nowhere
    matched_depth: int = 0  # how many of the folders the pattern itself names

    @cached_property
    def partition(self) -> tuple[tuple[str, str | None], ...]:
        """The Hive partition columns that the folders spell, as text."""
        pairs = (folder.split("=", 1) for folder in self.folders if "=" in folder)
        return tuple((unquote(key), None if value == NULL_PARTITION else unquote(value)) for key, value in pairs)

    @property
    def is_hidden(self) -> bool:
        """Whether it is bookkeeping, or in a folder of bookkeeping."""
        return any(map(_is_hidden, (*self.folders, self.location.name)))


def fixed_start(pattern: str) -> str:
    glob = GLOB.search(pattern)
    return (pattern[: pattern.rfind("/", 0, glob.start())] if glob else pattern) or "/"


def list_files(pattern: str, hadoop: HadoopSettings = NO_SETTINGS) -> list[DataFile]:
    """Every file at or under the pattern's matches, hidden ones too."""
    fixed = fixed_start(pattern)
    root = Location.of(fixed, hadoop)
    matches = [root.info()]
    if GLOB.search(pattern):
        alternatives = expand(pattern[len(fixed) :].lstrip("/"), keep_escapes=True)
        matches = [match for parts in alternatives for match in _matches(root, matches[0], parts.split("/"))]

    files = {}
    for match in matches:
        depth = match.path[len(root.path) :].count("/")
        for info in _inside(root, match, recursive=True) if match.type == fs.FileType.Directory else [match]:
            relative = info.path[len(root.path) :].strip("/")
            if info.type in (fs.FileType.File, fs.FileType.Unknown):
                location = root / relative if relative else root
                files[relative] = DataFile(location, tuple(relative.split("/")[:-1]), info.size, depth)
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
    found = replace(root, path=folder.path).list(recursive)
    if root.is_local:  # Arrow passes over links that lead nowhere
        folders = [folder.path, *(info.path for info in found if recursive and info.type == fs.FileType.Directory)]
        links = (entry.path for path in folders for entry in os.scandir(path) if entry.is_symlink())
        found += [fs.FileInfo(link, fs.FileType.Unknown) for link in links if not os.path.exists(link)]
    return found


def _is_hidden(name: str) -> bool:
    is_marker = name.endswith(("_$folder$", "._COPYING_")) or name in ("Thumbs.db", "desktop.ini", "SUCCESS")
    return name.startswith(".") or (name.startswith("_") and "=" not in name) or is_marker
