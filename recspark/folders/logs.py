"""Folders in which a log says which files count. The others hold deleted, replaced or uncommitted rows."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from recspark.errors import InputError
from recspark.storage.listing import GLOB, DataFile

SINK_LOG = "_spark_metadata"

_LOGS = {"delta": "_delta_log", "hudi": ".hoodie", "iceberg": "metadata/*.metadata.json*"}
_LOG_IN_A_PATH = re.compile(
    r"/(?:(?P<delta>_delta_log/)|(?P<hudi>\.hoodie/)|(?P<iceberg>metadata/[^/]*\.metadata\.json))"
)


@dataclass(frozen=True)
class Ancestor:
    pattern: str
    below: list[str]  # the steps from it to the source's path

    @property
    def is_its_table(self) -> bool:
        """Whether the source's path could be some of this folder's partitions."""
        return all("=" in step or GLOB.search(step) for step in self.below)


def ancestors(path: str) -> Iterator[Ancestor]:
    """The path and the folders above it, but for partitions, which have no log of their own."""
    scheme, separator, rest = path.rstrip("/").rpartition("://")
    steps = re.split(r"/(?![^{]*\})", rest)
    for depth in range(len(steps), 0, -1):
        if steps[depth - 1] and "=" not in steps[depth - 1]:
            yield Ancestor(scheme + separator + "/".join(steps[:depth]), steps[depth:])


def possible_sinks(path: str) -> list[str]:
    """The folders above the path whose streaming log, if they have one, would cover it."""
    return [folder.pattern for folder in ancestors(path) if folder.below and folder.is_its_table]


def refuse_table_formats(path: str, files: list[DataFile], exists: Callable[[str], bool]) -> None:
    for file in files:
        if log := _LOG_IN_A_PATH.search("/".join(["", *file.folders, file.location.name])):
            raise _table_error(str(log.lastgroup), file.location.uri.rpartition(log[0])[0])
    # A glob's own matches are among the files, so only its folders need asking.
    for folder in ancestors(path):
        if files and not folder.below:
            continue
        applies = {
            "delta": folder.is_its_table,
            "hudi": True,
            "iceberg": folder.is_its_table or folder.below[0] == "data",
        }
        for format, log_pattern in _LOGS.items():
            if applies[format] and exists(f"{folder.pattern}/{log_pattern}"):
                raise _table_error(format, folder.pattern)


def committed_names(log: list[DataFile]) -> set[str]:
    """The names of the files that a streaming sink has committed. Each holds a UUID, so they survive a move."""
    batches = {int(match[1]): file for file in log if (match := re.fullmatch(r"(\d+)(\.compact)?", file.location.name))}
    # A compacted batch repeats all before it.
    first = max((number for number, file in batches.items() if file.location.name.endswith(".compact")), default=0)
    names = set()
    for location in (file.location for number, file in batches.items() if number >= first):
        with location.filesystem.open_input_stream(location.path) as stream:
            _version, *lines = stream.read().splitlines() or [b""]
        try:
            entries = [json.loads(line) for line in lines if line]
            names |= {entry["path"].rpartition("/")[2] for entry in entries if entry.get("action") != "delete"}
        except ValueError, KeyError:
            raise InputError(f"the streaming log {location} is damaged, so nothing tells which files count.") from None
    return names


def _table_error(format: str, root: str) -> InputError:
    return InputError(
        f"it is in the {format} table {root}, whose folders also hold deleted rows. "
        f"Read that path with `format: {format}`, and choose partitions with `where`."
    )
