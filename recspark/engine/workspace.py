"""One evaluation's use of a session: its default settings, the rows it keeps, and their clean-up."""

import os
import uuid
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame

from recspark.engine.paths import locate
from recspark.engine.session import Session, is_local
from recspark.engine.settings import QUERY_SETTINGS, partitions_for, planned, reduced, setting
from recspark.storage.location import Location

_SHUFFLE_PARTITIONS = "spark.sql.shuffle.partitions"


class Workspace:
    def __init__(self, session: Session, scratch: str | None, cleanup: ExitStack) -> None:
        self.spark = session.spark
        self.engine = session.engine
        self.is_local = session.is_local
        # On the driver's disk, where no other user can read it.
        private = TemporaryDirectory(prefix="recspark-", dir=session.temporary, ignore_cleanup_errors=True)
        self.private = Path(cleanup.enter_context(private))
        self._cleanup = cleanup
        self._own_settings: set[str] = set()
        self._has_cache = session.engine != "sail" and not scratch
        self._shared = Location.of(f"file://{self.private}") if session.is_local else None
        if scratch:
            self._shared = locate(self.spark, scratch) / f"recspark-{uuid.uuid4().hex}"
            cleanup.callback(self._shared.delete)

    def suggest(self, settings: Mapping[str, str]) -> None:
        """Apply, until the workspace closes, those settings that neither the user nor the cluster has made."""
        for key, value in settings.items():
            if key in self._own_settings or setting(self.spark, key) is None:
                with suppress(AnalysisException):  # the platform doesn't allow it
                    self.spark.conf.set(key, value)
                    if key not in self._own_settings:
                        self._own_settings.add(key)
                        self._cleanup.callback(self.spark.conf.unset, key)

    def size_for(self, rows: int) -> int:
        """Tune the session to an input of this many rows. Returns the partitions of the main shuffle."""
        chosen = None if _SHUFFLE_PARTITIONS in self._own_settings else setting(self.spark, _SHUFFLE_PARTITIONS)
        partitions = int(chosen) if chosen and chosen.isdigit() else partitions_for(rows)
        self.suggest(planned(reduced(partitions)))
        return partitions

    @property
    def shares_files(self) -> bool:
        return self._shared is not None

    def new_shared_folder(self) -> Location | None:
        """A place that both the driver and the engine can use, if there is any."""
        return self._shared / uuid.uuid4().hex if self._shared else None

    def keep(self, frame: DataFrame) -> DataFrame:
        """The same rows, computed once however often they are read."""
        if self._has_cache or not (folder := self.new_shared_folder()):
            kept = frame.persist()
            self._cleanup.callback(kept.unpersist)
            return kept
        frame.write.parquet(folder.uri, compression="uncompressed")
        return self.spark.read.schema(frame.schema).parquet(folder.uri)


@contextmanager
def open_workspace(session: Session, scratch: str | None) -> Iterator[Workspace]:
    """Rows are kept in Spark's cache, or as Parquet: under `scratch`, and for Sail, which has no cache."""
    with ExitStack() as cleanup:
        workspace = Workspace(session, scratch, cleanup)
        if session.engine == "sail":
            cleanup.callback(session.spark.interruptAll)  # after Ctrl-C, a query may still be writing
        workspace.suggest(QUERY_SETTINGS)
        if is_local(setting(session.spark, "spark.master")):
            workspace.suggest(planned(os.cpu_count() or 1))  # until the input's size is known
        yield workspace


def together(*queries: Callable[[], Any]) -> list[Any]:
    """Run independent queries at once, so that one is planned while another executes."""
    pool = ThreadPoolExecutor(len(queries) or 1)
    futures = [pool.submit(query) for query in queries]
    pool.shutdown(wait=False)
    wait(futures)  # unlike the pool's own wait, this one ends on Ctrl-C
    return [future.result() for future in futures]
