"""The files that hold a source's rows."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from wcmatch.fnmatch import BRACE, fnmatch

from recspark.config.sources import Source
from recspark.errors import InputError, NotReady
from recspark.folders.formats import format_of
from recspark.folders.logs import SINK_LOG, committed_names, possible_sinks, refuse_table_formats
from recspark.folders.unfinished import finished_files
from recspark.storage.listing import GLOB, DataFile, list_files
from recspark.storage.location import HadoopSettings, Location

NO_DATA = "it has no data. Check the path and the date, and that the job which writes it has finished."


@dataclass(frozen=True)
class Contents:
    path: str
    format: str
    files: list[DataFile]
    is_all: bool  # whether an engine that is given the path finds just these files

    @property
    def size(self) -> int:
        return sum(file.size or 0 for file in self.files)


def contents_of(source: Source, path: str, hadoop: HadoopSettings) -> Contents:
    """`path` is the source's, as Spark takes it. There may be no files."""
    listed = list_files(path, hadoop)
    chosen = [file for file in listed if file.is_hidden or _is_chosen(file, source)]
    visible = [file for file in chosen if not file.is_hidden]
    if GLOB.search(path) or not Location.of(path, hadoop).info().is_file:
        if listed:
            refuse_table_formats(path, listed, partial(_exists, hadoop=hadoop))
        if log := _sink_log(path, listed, hadoop):
            committed = committed_names(log)
            visible = [file for file in visible if file.location.name in committed]
        else:
            visible = finished_files(source, path, chosen, hadoop)

    files = [file for file in visible if file.size]
    if len(files) > 1:
        _refuse_copies(files)
    is_recursive = source.option("recursiveFileLookup") == "true"  # with it, Spark would see no partitions
    if not is_recursive:
        _refuse_stray_folders(files)
    format = format_of(source, files)
    folders = {(), *(file.folders for file in files)}
    is_all = all(file.location.name[0] in "._" and file.folders in folders for file in set(listed) - set(files))
    return Contents(path, format, files, is_all and not is_recursive)


def selected(contents: Contents, source: Source) -> Contents:
    """Without the partitions that `where` rules out. An engine does this itself, but the driver would parse them."""
    partitions = {file.partition for file in contents.files}
    if not source.where or not any(partitions):
        return contents
    from recspark.folders.pruning import PartitionFilter  # loads a SQL parser

    selects = PartitionFilter(source.where).selects
    wanted = {
        each for each in partitions if selects({k: v for k, v in each if not source.declared_type(k)}) is not False
    }
    files = [file for file in contents.files if file.partition in wanted]
    if not files:
        raise NotReady("it has no rows, since no partition passes `where`. Check it and the date.")
    return replace(contents, files=files, is_all=contents.is_all and wanted == partitions)


def _is_chosen(file: DataFile, source: Source) -> bool:
    return fnmatch(file.location.name, source.option("pathGlobFilter") or "*", flags=BRACE)


def _exists(pattern: str, hadoop: HadoopSettings) -> bool:
    with suppress(OSError):  # a reader may have no right to the folders above its own
        return bool(list_files(pattern, hadoop)) if GLOB.search(pattern) else Location.of(pattern, hadoop).exists()
    return False


def _sink_log(path: str, listed: list[DataFile], hadoop: HadoopSettings) -> list[DataFile]:
    if inside := [file for file in listed if SINK_LOG in file.folders]:
        return inside
    above = (f"{sink}/{SINK_LOG}" for sink in possible_sinks(path))
    return [file for log in above if listed and _exists(log, hadoop) for file in list_files(log, hadoop)]


def _refuse_copies(files: list[DataFile]) -> None:
    for file in files:
        if re.search(r"(?i)(\.\w+\.(bak|old|orig|metadata)|~)$", file.location.name):
            raise InputError(
                f"{file.location} seems to be a backup or a note. Move it, or name the others with a glob."
            )


def _refuse_stray_folders(files: list[DataFile]) -> None:
    """A folder beside data files or partitions may be a backup or late rows, and nothing tells which."""
    with_files = {file.folders for file in files}
    with_partitions = {folders[:depth] for folders in with_files for depth, name in enumerate(folders) if "=" in name}
    for file in files:
        for depth in range(file.matched_depth, len(file.folders)):
            parent, name = file.folders[:depth], file.folders[depth]
            if parent in with_files or (parent in with_partitions and "=" not in name):
                raise InputError(
                    f"the subfolder {name!r} lies beside its other data, and holds {file.location}. If its rows count, "
                    "set `options: {recursiveFileLookup: true}`. If not, move it, or name the others with a glob."
                )
