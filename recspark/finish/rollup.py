"""Rolls the cube's cells up into slices."""

from collections.abc import Mapping
from dataclasses import dataclass
from unicodedata import normalize

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from recspark.aggregate.groupings import Cuboid, Grouping
from recspark.aggregate.popularity import BUCKET
from recspark.names import ALL, cross_label
from recspark.stats.arrays import Floats, Integers

_COUNTS = {"weight": "n", "paired_weight": "paired_n", "truth_weight": "truth_n", "all_weight": "all_n"}
_OF_ALL_ROWS = {f"truth_{name}": f"all_{name}" for name in ("n", "weight", "offset", "offset_squared")}


@dataclass(frozen=True)
class Slices:
    """Slices that have the same number of folds.

    `labels` has the slice columns, `is_published`, `bucket_position` and `terms`, the set of
    (attribute, value) conditions that define the slice.
    """

    labels: pd.DataFrame
    folds: int
    is_weighted: bool
    cells: pd.DataFrame
    cell: Integers  # cell[i] belongs to fold[i] of slice[i]
    slice: Integers
    fold: Integers

    def by_fold(self, name: str, slot: int) -> Floats:
        """A model's sum, with a row per slice and a column per fold."""
        shape = len(self.labels), self.folds
        sums = np.bincount(self.slice * self.folds + self.fold, self._values(name, slot), shape[0] * shape[1])
        return sums.astype(float).reshape(shape)

    def total(self, name: str, slot: int) -> Floats:
        return np.bincount(self.slice, self._values(name, slot), len(self.labels)).astype(float)

    def overall_by_fold(self, name: str, slot: int) -> Floats:
        """A model's sum over all rows, per fold. Only the first set of slices has the overall one."""
        is_overall = self.slice == 0
        return np.bincount(self.fold[is_overall], self._values(name, slot)[is_overall], self.folds).astype(float)

    def largest_error(self, slot: int) -> Floats:
        largest = np.zeros(len(self.labels))
        np.maximum.at(largest, self.slice, self._values("largest", slot))
        return largest

    def published(self, columns: Mapping[str, Floats | str], *slots: int) -> pd.DataFrame:
        """`columns` beside the labels, for the configured slices in which all these models have truth rows."""
        has_rows = np.all([self.total("truth_n", slot) > 0 for slot in slots], axis=0)
        return self.labels.assign(**columns)[self.labels["is_published"] & has_rows]

    def _values(self, name: str, slot: int) -> Floats:
        if not self.is_weighted:  # every row weighs one
            name = _COUNTS.get(name, name)
        column = f"sum_{name}_{slot}"
        if column not in self.cells:  # outside an experiment, a model's truth rows are all the rows
            column = _OF_ALL_ROWS.get(name, name)
        values: Floats = self.cells[column].to_numpy(float, na_value=0)
        return values[self.cell]


def roll_up(cells: pd.DataFrame, cuboids: list[Cuboid], buckets: list[str], is_weighted: bool) -> list[Slices]:
    """The slices of one block's cells. The first slice of the first set is the overall one."""
    columns = {axis.column for cuboid in cuboids for axis in cuboid.axes}
    codes = pd.DataFrame({column: _composed(pd.Categorical(cells[column])) for column in columns})
    owner, fold = cells["cuboid"].to_numpy(), cells["fold"].to_numpy()
    groupings = [(grouping, position) for position, cuboid in enumerate(cuboids) for grouping in cuboid.groupings]
    groupings.sort(key=lambda entry: len(entry[0].axes))

    sets = []
    for folds in sorted({grouping.folds for grouping, _ in groupings}, reverse=True):
        labels: list[tuple[object, ...]] = []
        members, slices = [], []
        for grouping, position in groupings:
            if grouping.folds == folds:
                # A null label is a value too rare to be searched in pairs.
                keys = codes.loc[owner == position, [axis.column for axis in grouping.axes]].dropna()
                group = keys.groupby(list(keys), observed=True).ngroup().to_numpy() if grouping.axes else 0 * keys.index
                first = np.unique(group, return_index=True)[1]
                members.append(keys.index.to_numpy())
                slices.append(len(labels) + np.asarray(group))
                labels += [_labels(grouping, values, buckets) for values in keys.iloc[first].to_numpy(object)]
        names = ["segment", "segment_value", "popularity_bucket", "is_published", "bucket_position", "terms"]
        cell = np.concatenate(members)
        sets.append(
            Slices(
                pd.DataFrame(labels, columns=names),
                folds,
                is_weighted,
                cells,
                cell,
                np.concatenate(slices),
                fold[cell] % folds,
            )
        )
    return sets


def _composed(labels: pd.Categorical) -> pd.Categorical:
    """In Unicode's NFC, which Spark can't make: é is one label, whether it is stored as one character or two."""
    spellings = {label: normalize("NFC", label) for label in labels.categories if isinstance(label, str)}
    if all(label == composed for label, composed in spellings.items()):
        return labels
    return pd.Categorical(pd.Series(labels, dtype=object).map(spellings))


def _labels(grouping: Grouping, values: NDArray[np.object_], buckets: list[str]) -> tuple[object, ...]:
    terms = {axis.name: value for axis, value in zip(grouping.axes, values, strict=True) if axis.column != BUCKET}
    bucket = int(values[-1]) if len(terms) < len(values) else -1
    segment, value = (cross_label(list(terms)), cross_label(list(terms.values()))) if terms else (ALL, ALL)
    conditions = frozenset([*terms.items(), ("", bucket)] if bucket >= 0 else terms.items())
    return segment, value, buckets[bucket] if bucket >= 0 else ALL, grouping.is_published, bucket, conditions
