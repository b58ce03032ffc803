"""A list of slices, by which the numbers of different dates are lined up."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from recspark.names import ALL
from recspark.stats.arrays import Flags, Integers
from recspark.tables import SLICE

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class SliceList:
    labels: pa.Table  # the three columns of a slice, with no row twice

    @classmethod
    def of(cls, tables: Sequence[pa.Table]) -> SliceList:
        """The distinct slices of these tables' rows, in order of appearance."""
        return cls.with_positions(pa.concat_tables([table.select(SLICE) for table in tables]))[0]

    @classmethod
    def with_positions(cls, rows: pa.Table) -> tuple[SliceList, Integers]:
        """The rows' distinct slices, and each row's position among them."""
        positions = np.asarray(_keys(rows).dictionary_encode().indices, np.int64)
        # Arrow numbers values in order of appearance, so each new highest number is a slice's first row.
        first = np.flatnonzero(np.diff(np.maximum.accumulate(positions), prepend=-1))
        return cls(rows.select(SLICE).take(first).combine_chunks()), positions

    def __len__(self) -> int:
        return len(self.labels)

    def find(self, rows: pa.Table) -> Integers:
        """The position of each row's slice in this list, or -1."""
        return self._positions(_keys(rows))

    def find_all(self, other: SliceList) -> Integers:
        return self._positions(other._keys)

    def position(self, segment: str, value: str, bucket: str) -> int:
        return self._by_key[segment, value, bucket]

    def key(self, position: int) -> tuple[str, str, str]:
        return self.segment[position], self.value[position], self.bucket[position]

    def in_segments(self, names: Sequence[str]) -> Flags:
        return np.asarray(pc.is_in(self.labels["segment"], pa.array(names, pa.string())))

    @cached_property
    def segment(self) -> NDArray[np.object_]:
        return np.asarray(self.labels["segment"])

    @cached_property
    def value(self) -> NDArray[np.object_]:
        return np.asarray(self.labels["segment_value"])

    @cached_property
    def bucket(self) -> NDArray[np.object_]:
        return np.asarray(self.labels["popularity_bucket"])

    @cached_property
    def has_segment(self) -> Flags:
        return np.asarray(self.segment != ALL)

    @cached_property
    def has_bucket(self) -> Flags:
        return np.asarray(self.bucket != ALL)

    @cached_property
    def total(self) -> int:
        """The position of the overall slice."""
        return int(np.argmin(self.has_segment | self.has_bucket))

    @cached_property
    def parent(self) -> Integers:
        """For each slice, the position of the same rows in all buckets."""
        return self.find(self.labels.set_column(2, "popularity_bucket", pa.repeat(ALL, len(self))))

    @cached_property
    def _by_key(self) -> dict[tuple[str, str, str], int]:
        return {key: at for at, key in enumerate(zip(self.segment, self.value, self.bucket, strict=True))}

    @cached_property
    def _keys(self) -> pa.Array:
        return _keys(self.labels)

    def _positions(self, keys: pa.Array) -> Integers:
        return np.asarray(pc.index_in(keys, self._keys).fill_null(-1), np.int64)


def slices_of(rows: pd.DataFrame) -> pa.Table:
    return pa.table({name: pa.array(rows[name].to_numpy(object), pa.string()) for name in SLICE})


def _keys(rows: pa.Table) -> pa.Array:
    # The value goes last, because it alone may hold any character.
    columns = (rows[name].combine_chunks() for name in ("segment", "popularity_bucket", "segment_value"))
    return pc.binary_join_element_wise(*columns, "\0")
