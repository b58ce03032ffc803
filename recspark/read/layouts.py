"""Groups a source's files into batches that one reader can take together."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from recspark.errors import InputError
from recspark.folders.contents import Contents
from recspark.read.table import column
from recspark.storage.listing import GLOB, NULL_PARTITION, DataFile

# A cluster-wide habit of skipping bad files would turn lost rows into plausible numbers.
STRICT_OPTIONS = {"ignoreCorruptFiles": "false", "ignoreMissingFiles": "false"}


@dataclass(frozen=True)
class Batch:
    paths: list[str]
    discovered: tuple[str, ...] = ()  # partition columns that the engine finds below the path
    constants: Mapping[str, str | None] = field(default_factory=dict)  # those that it doesn't see
    nullable: frozenset[str] = frozenset()  # discovered columns that have a null partition

    @property
    def partition_columns(self) -> list[str]:
        return [*self.discovered, *self.constants]

    def load(
        self, spark: SparkSession, format: str, options: Mapping[str, str], schema: T.StructType | None = None
    ) -> DataFrame:
        reader = spark.read.format(format).options(**(STRICT_OPTIONS | dict(options)))
        if schema:
            stored = [each for each in schema if each.name not in self.discovered]
            reader = reader.schema(T.StructType(stored + [T.StructField(k, T.StringType()) for k in self.discovered]))
        frame = reader.load(self.paths)
        if self.nullable:  # Sail takes Hive's name for null literally
            frame = frame.withColumns(
                {key: F.when(column(key) != NULL_PARTITION, column(key)) for key in self.nullable}
            )
        if self.constants:
            frame = frame.withColumns({key: F.lit(value).cast("string") for key, value in self.constants.items()})
        return frame


def batches[LayoutT: Hashable](contents: Contents, layouts: Mapping[DataFile, LayoutT]) -> list[tuple[LayoutT, Batch]]:
    """One batch for the whole path where its files are alike; otherwise one per layout and partition."""
    shapes = {(layout, len(file.folders), tuple(key for key, _ in file.partition)) for file, layout in layouts.items()}
    layout, depth, partition_columns = next(iter(shapes))
    if len(shapes) == 1 and depth == len(partition_columns) and contents.is_all and not GLOB.search(contents.path):
        nullable = frozenset(key for file in layouts for key, value in file.partition if value is None)
        return [(layout, Batch([contents.path], partition_columns, nullable=nullable))]

    groups = defaultdict(list)
    for file, layout in layouts.items():
        if GLOB.search(file.location.uri):
            raise InputError(f"{file.location} has a glob character in its name. Rename it.")
        groups[layout, file.partition].append(file.location.uri)
    return [(layout, Batch(paths, constants=dict(partition))) for (layout, partition), paths in groups.items()]


def in_threads[ItemT, ResultT](items: list[ItemT], work: Callable[[ItemT], ResultT]) -> list[ResultT]:
    with ThreadPoolExecutor(16) as pool:
        return list(pool.map(work, items))
