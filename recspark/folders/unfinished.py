"""Signs of a write that has not finished, and whether it could hold rows that a run needs."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import takewhile

from pyarrow import fs

from recspark.config.sources import History, Source
from recspark.errors import NotReady
from recspark.folders.formats import Name
from recspark.storage.listing import GLOB, DataFile, fixed_start, is_inside, list_files
from recspark.storage.location import HadoopSettings, Location

# Where Hadoop, Spark, Hive, HCatalog, the S3A committers, DistCp and copying tools keep what they are writing.
_STAGING = re.compile(
    r"_temporary|\.(spark|hive)-staging.*|_(task_)?tmp\..*|_(SCRATCH|DYN)\d.*|__magic.*|\.distcp\.tmp\..*"
    r"|.*\._COPYING_|[^._].*\.\w+\.(part|partial|filepart|crdownload|tmp)"
)


@dataclass(frozen=True)
class Unfinished:
    file: DataFile
    sign: str


def finished_files(source: Source, path: str, files: list[DataFile], hadoop: HadoopSettings) -> list[DataFile]:
    """The visible files that are whole. It is refused if the others could hold rows that the source needs."""
    unfinished = {found.file: found for found in _unfinished(files, path, hadoop)}
    whole = [file for file in files if file.size and not file.is_hidden and file not in unfinished]
    finished = {file.folders for file in whole}
    by_folder = {_destination(file): found for file, found in unfinished.items()}
    for folder, found in by_folder.items():
        # History is whatever has been written so far, unless `where` or a list in the path asks for more.
        is_needed = not isinstance(source, History) or "{" in path or folder in finished or not finished
        if found.file.partition and source.where:
            from recspark.folders.pruning import PartitionFilter  # loads a SQL parser

            selects, partition = PartitionFilter(source.where).selects, dict(found.file.partition)
            is_selected = selects(partition)
            is_open_ended = selects(dict.fromkeys(partition, "9999-12-31"))  # as `dt >= '{date-30}'` is
            is_needed = is_selected is not False and (is_needed or bool(is_selected and not is_open_ended))
        if is_needed:
            raise NotReady(f"{found.sign}. Wait for the writer; if it has died, write the data again.")
    return whole


def _destination(file: DataFile) -> tuple[str, ...]:
    """The folder that a file will be in: within staging, only partitions count."""
    above = list(takewhile(lambda name: not _STAGING.fullmatch(name), file.folders))
    return (*above, *(name for name in file.folders[len(above) :] if "=" in name))


def _unfinished(files: list[DataFile], path: str, hadoop: HadoopSettings) -> Iterator[Unfinished]:
    extensions = {Name.of(file.location.name).extension for file in files if file.size and not file.is_hidden}
    markers = {(file.folders, file.location.name) for file in files if file.is_hidden}
    for file in files + _staged_beside(path, hadoop):
        if _is_staged(file) or _is_uncommitted(file, markers):
            yield Unfinished(file, f"a write is unfinished: {file.location} is not in its place yet")
        elif file.is_hidden:
            continue
        elif file.size is None:
            yield Unfinished(file, f"{file.location} is a link to a file that is not there")
        elif not file.size and Name.of(file.location.name).extension in extensions and not _is_meant_empty(file):
            yield Unfinished(file, f"{file.location} is empty among full files, so it is unfinished or corrupt")


def _is_meant_empty(file: DataFile) -> bool:
    """Spark writes an empty text file for a task without rows, and then marks the job as done."""
    if Name.of(file.location.name).extension == "parquet":
        return False
    above = [file.location.path.rsplit("/", levels + 1)[0] for levels in range(len(file.partition) + 1)]
    return any(replace(file.location, path=f"{folder}/_SUCCESS").exists() for folder in above)


def _is_uncommitted(file: DataFile, markers: set[tuple[tuple[str, ...], str]]) -> bool:
    """Databricks writes in place, between two markers that bear the transaction's id."""
    found = re.search(r"-tid-(\d+)-", file.location.name)
    started, committed = (
        (file.folders, f"_{step}_{found and found[1]}") in markers for step in ("started", "committed")
    )
    return started and not committed


def _is_staged(file: DataFile) -> bool:
    name = file.location.name
    is_bookkeeping = name.endswith(".crc") or name == "_SUCCESS"
    return bool(file.size) and not is_bookkeeping and any(map(_STAGING.fullmatch, (*file.folders, name)))


def _staged_beside(path: str, hadoop: HadoopSettings) -> list[DataFile]:
    """A writer of partitions stages them at the table's root, which may be above the path."""
    start = fixed_start(path).rstrip("/")
    folders = [start] if GLOB.search(path) else []
    table = start
    while "=" in table.rpartition("/")[2]:
        table = table.rpartition("/")[0]
        folders.append(table)

    staged = []
    for folder in folders:
        with suppress(PermissionError):
            for entry in Location.of(folder or "/", hadoop).list():
                if not _STAGING.fullmatch(entry.base_name):
                    continue
                for file in list_files(f"{folder}/{entry.base_name}", hadoop):
                    partitions = [step for step in file.folders if "=" in step]
                    target = "/".join([folder, *partitions, file.location.name.removesuffix("._COPYING_")])
                    if is_inside(target, path):
                        staging = [entry.base_name] * (entry.type == fs.FileType.Directory)
                        staged.append(replace(file, folders=(*staging, *target[len(start) :].split("/")[1:-1])))
    return staged
