"""Plans which combinations of labels to aggregate by.

Results are wanted for many groupings: each segment, each segment by bucket, each pair of attributes.
Aggregating rows by each would repeat the work, and by all labels at once could return a cell per row.
So groupings are packed into a few cuboids of bounded size, which the driver rolls up.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from math import prod

from recspark.aggregate.popularity import BUCKET
from recspark.bind.roles import Dimension
from recspark.config.slicing import Attribute

FOLDS = 64
FEWER_FOLDS = 16
MOST_VALUES_FOR_ALL_FOLDS = 1_000
MOST_VALUES_IN_PAIRS = 100
_CELLS_PER_CUBOID = 150_000


@dataclass(frozen=True)
class Axis:
    name: str
    column: str
    size: int
    is_array: bool = False
    frequent_of: str | None = None  # set where this is another column, cut down to its most frequent values


@dataclass(frozen=True)
class Grouping:
    axes: tuple[Axis, ...]
    is_published: bool = True

    @property
    def folds(self) -> int:
        values = prod(axis.size for axis in self.axes if axis.column != BUCKET)
        return FOLDS if values <= MOST_VALUES_FOR_ALL_FOLDS else FEWER_FOLDS


@dataclass
class Cuboid:
    axes: set[Axis]
    folds: int
    groupings: list[Grouping]

    def cells(self, *more: Axis) -> int:
        return self.folds * prod(axis.size for axis in self.axes.union(more))

    def can_hold(self, grouping: Grouping) -> bool:
        # A row counts once per element of an array, so an array axis can never be summed away.
        same_arrays = not any(axis.is_array for axis in self.axes.symmetric_difference(grouping.axes))
        fits = self.cells(*grouping.axes) <= max(self.cells(), _CELLS_PER_CUBOID)
        return same_arrays and fits and self.folds >= grouping.folds


def plan(
    segments: list[list[Attribute]], dimensions: list[Dimension], sizes: Mapping[str, int], buckets: int
) -> list[Cuboid]:
    """`sizes` gives each label column's number of values."""
    axes = {d.name: Axis(d.name, d.column, sizes[d.column], d.is_array) for d in dimensions}
    bucket = Axis("", BUCKET, buckets)
    configured = [(), *(tuple(axes[part.name] for part in segment) for segment in segments)]
    groupings = [Grouping(parts + extra) for parts in configured for extra in ((), (bucket,))]

    # Searched for weak slices, though nobody asked to publish them.
    known = [set(parts) for parts in configured]
    singles = [(axis,) for axis in axes.values() if {axis} not in known]
    groupings += [Grouping(parts + extra, False) for parts in singles for extra in ((), (bucket,))]
    pairs = [pair for pair in combinations(axes.values(), 2) if set(pair) not in known]
    groupings += [Grouping(tuple(map(_frequent, pair)), False) for pair in pairs]

    cuboids: list[Cuboid] = []
    for grouping in sorted(groupings, key=lambda grouping: -prod(axis.size for axis in grouping.axes)):
        candidates = [cuboid for cuboid in cuboids if cuboid.can_hold(grouping)]
        if candidates:
            cuboid = min(candidates, key=lambda cuboid: cuboid.cells(*grouping.axes) - cuboid.cells())
            cuboid.axes.update(grouping.axes)
            cuboid.groupings.append(grouping)
        else:
            cuboids.append(Cuboid(set(grouping.axes), grouping.folds, [grouping]))
    return cuboids


def _frequent(axis: Axis) -> Axis:
    if axis.size <= MOST_VALUES_IN_PAIRS:
        return axis
    return Axis(axis.name, f"frequent_{axis.column}", MOST_VALUES_IN_PAIRS, axis.is_array, axis.column)
