"""One evaluation's use of a session: its default settings, the rows it keeps, and their clean-up."""

import os
import uuid
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from recspark.engine.session import is_local, qualify
from recspark.engine.settings import QUERY_SETTINGS, partitions_for, planned, reduced
from recspark.storage.location import Location

_SHUFFLE_PARTITIONS = "spark.sql.shuffle.partitions"


class Workspace:
    def __init__(self, spark: SparkSession, scratch: Location | None, cleanup: ExitStack) -> None:
        self.spark = spark
        self._scratch = scratch
        self._cleanup = cleanup
        self._own_settings: set[str] = set()

    def suggest(self, settings: Mapping[str, str]) -> None:
        """Apply, until the workspace closes, those settings that neither the user nor the cluster has made."""
        for key, value in settings.items():
            if key not in self._own_settings:
                if self.spark.conf.get(key, None) is not None:
                    continue
                self._own_settings.add(key)
                self._cleanup.callback(self.spark.conf.unset, key)
            self.spark.conf.set(key, value)

    def size_for(self, rows: int) -> int:
        """Tune the session to an input of this many rows. Returns the partitions of the main shuffle."""
        chosen = None if _SHUFFLE_PARTITIONS in self._own_settings else self.spark.conf.get(_SHUFFLE_PARTITIONS, None)
        partitions = int(chosen) if chosen and chosen.isdigit() else partitions_for(rows)
        self.suggest(planned(reduced(partitions)))
        return partitions

    def keep(self, frame: DataFrame) -> DataFrame:
        """The same rows, computed once however often they are read."""
        if self._scratch is None:
            self._cleanup.callback(frame.unpersist)
            return frame.persist()
        folder = (self._scratch / uuid.uuid4().hex).uri
        frame.write.parquet(folder, compression="uncompressed")
        return self.spark.read.schema(frame.schema).parquet(folder)


@contextmanager
def open_workspace(spark: SparkSession, scratch: str | None) -> Iterator[Workspace]:
    """Rows are kept in Spark's cache, or as Parquet under `scratch` for engines that have none."""
    with ExitStack() as cleanup:
        folder = Location.of(qualify(spark, scratch)) / f"recspark-{uuid.uuid4().hex}" if scratch else None
        if folder:
            cleanup.callback(folder.delete)
        workspace = Workspace(spark, folder, cleanup)
        workspace.suggest(QUERY_SETTINGS)
        if is_local(spark.conf.get("spark.master", None)):
            workspace.suggest(planned(os.cpu_count() or 1))  # until the input's size is known
        yield workspace


def together(*queries: Callable[[], Any]) -> list[Any]:
    """Run independent queries at once, so that one is planned while another executes."""
    with ThreadPoolExecutor(len(queries) or 1) as pool:
        return [future.result() for future in [pool.submit(query) for query in queries]]
