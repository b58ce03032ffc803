"""One date's results, whether published long ago or just computed."""

import datetime as dt
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from recspark.config.definition import Definition
from recspark.nights.slices import SliceList
from recspark.publish.store import Store, TableFile
from recspark.stats.arrays import Floats
from recspark.tables import SLICE

Reader = Callable[[str, list[str] | None], pa.Table]  # a table's name and the columns wanted, or None for all

_DATES_PER_FETCH = 30
_MOST_CELLS_KEPT = 400_000


@dataclass(frozen=True)
class _Layout:
    slices: SliceList
    cells: NDArray[np.int32]  # where each row of `metrics` goes in a grid of models by slices


class Night:
    def __init__(self, date: dt.date, run: Mapping[str, Any], read: Reader) -> None:
        self.date, self.run, self.read = date, run, read
        self.passed = run.get("status") == "pass"  # a backtest puts its own verdict here
        self.config: dict[str, Any] = json.loads(run["config"])
        self.definition = Definition.of(self.config, date)

        self.models: list[str] = pc.unique(read("metrics", ["model"])["model"]).to_pylist()
        self._blocks: dict[str, tuple[int, Floats]] = {}

    @classmethod
    def in_memory(cls, date: dt.date, run: Mapping[str, Any], tables: Mapping[str, pa.Table]) -> Night:
        return cls(date, run, lambda name, columns: tables[name].select(columns or tables[name].column_names))

    @property
    def slices(self) -> SliceList:
        return self._layout.slices

    def values(self, model: str, column: str) -> Floats:
        """A column of `metrics`, with an entry per slice. It is NaN where null or where the model has no row."""
        # Callers go model by model through many nights, so only a block of neighbouring models is kept.
        width = len(self.slices)
        block_size = max(_MOST_CELLS_KEPT // width, 1)
        block, row = divmod(self.models.index(model), block_size)
        if column not in self._blocks or self._blocks[column][0] != block:
            grid = np.full((len(self.models), width), np.nan)
            grid.ravel()[self._layout.cells] = self.read("metrics", [column])[column].to_numpy()
            self._blocks[column] = block, grid[block * block_size :][:block_size].copy()
        return np.asarray(self._blocks[column][1][row])

    @cached_property
    def _layout(self) -> _Layout:
        keys = self.read("metrics", ["model", *SLICE])
        slices, positions = SliceList.with_positions(keys)
        models = np.asarray(pc.index_in(keys["model"], pa.array(self.models)))
        return _Layout(slices, (models * len(slices) + positions).astype(np.int32))

    @cached_property
    def notices(self) -> list[dict[str, Any]]:
        """The checks that failed or warned."""
        checks = self.read("checks", None)
        return list(checks.filter(pc.is_in(checks["status"], pa.array(["fail", "warn"]))).to_pylist())


def published_nights(store: Store, dates: Sequence[dt.date]) -> Iterator[Night]:
    """In the order of `dates`, fetched as they are needed. A date that is not whole is left out."""
    for start in range(0, len(dates), _DATES_PER_FETCH):
        for date, files in store.open(["metrics"], dates[start : start + _DATES_PER_FETCH]).items():
            yield published_night(store, date, files)


def published_night(store: Store, date: dt.date, files: dict[str, TableFile]) -> Night:
    """`files` are those that are open already. Others are fetched when they are first read."""

    def read(table: str, columns: list[str] | None) -> pa.Table:
        if table not in files:
            files[table] = store.open_beside(files["runs"], table, date)
        return files[table].read(columns)

    return Night(date, files["runs"].read().to_pylist()[0], read)
