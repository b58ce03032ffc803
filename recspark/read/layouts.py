"""Groups a source's files into batches that one reader can take together."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import TypeVar

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from recspark.errors import InputError
from recspark.storage.listing import GLOB, DataFile

LayoutT = TypeVar("LayoutT", bound=Hashable)
ResultT = TypeVar("ResultT")

# A cluster-wide habit of skipping bad files would turn lost rows into plausible numbers.
STRICT_OPTIONS = {"ignoreCorruptFiles": "false", "ignoreMissingFiles": "false"}


@dataclass(frozen=True)
class Batch:
    paths: list[str]
    discovered: tuple[str, ...] = ()  # partition columns that the engine finds below the path
    constants: Mapping[str, str | None] = field(default_factory=dict)  # those that it doesn't see

    @property
    def partition_columns(self) -> list[str]:
        return [*self.discovered, *self.constants]

    def load(
        self, spark: SparkSession, format: str, options: Mapping[str, str], schema: T.StructType | None = None
    ) -> DataFrame:
        reader = spark.read.format(format).options(**(STRICT_OPTIONS | dict(options)))
        if schema:
            stored = [column for column in schema if column.name not in self.discovered]
            reader = reader.schema(T.StructType(stored + [T.StructField(k, T.StringType()) for k in self.discovered]))
        frame = reader.load(self.paths)
        if self.constants:
            frame = frame.withColumns({key: F.lit(value).cast("string") for key, value in self.constants.items()})
        return frame


def batches(path: str, layouts: Mapping[DataFile, LayoutT]) -> list[tuple[LayoutT, Batch]]:
    """One batch for the whole path where its files are alike; otherwise one per layout and partition."""
    shapes = {(layout, len(file.folders), tuple(key for key, _ in file.partition)) for file, layout in layouts.items()}
    layout, depth, partition_columns = next(iter(shapes))
    if len(shapes) == 1 and depth == len(partition_columns) and not GLOB.search(path):
        return [(layout, Batch([path], partition_columns))]

    groups = defaultdict(list)
    for file, layout in layouts.items():
        if GLOB.search(file.location.uri):
            raise InputError(f"{file.location} has a glob character in its name. Rename it.")
        groups[layout, file.partition].append(file.location.uri)
    return [(layout, Batch(paths, constants=dict(partition))) for (layout, partition), paths in groups.items()]


def for_each_file(files: list[DataFile], inspect: Callable[[DataFile], ResultT]) -> list[ResultT]:
    with ThreadPoolExecutor(16) as pool:
        return list(pool.map(inspect, files))
