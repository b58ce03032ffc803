"""The `weak_slices` table: where a model is worse than on the rest of its rows, each finding told once."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from recspark.finish.rollup import Slices
from recspark.stats.arrays import Floats
from recspark.stats.inference import jackknife, q_values, root_mean

FALSE_DISCOVERY_RATE = 0.01  # at 5%, a healthy model would get a false lead every few weeks
SMALLEST_RATIO = 1.05  # of RMSEs: with enough rows, even a trivial gap is significant
MOST_PER_MODEL = 20
_MOST_CANDIDATES = 300
_STANDS_OUT_P = 0.001
_EXPLAINING_SHARE = 0.75

Terms = frozenset[tuple[str, object]]


@dataclass(frozen=True)
class Errors:
    """Weight and squared error, with a row per slice and a column per fold."""

    weight: Floats
    squared: Floats

    def folded(self, folds: int) -> Errors:
        return Errors(*(a.reshape(len(a), a.shape[1] // folds, folds).sum(axis=1) for a in (self.weight, self.squared)))

    def __sub__(self, part: Errors) -> Errors:
        whole, part = _alike(self, part)
        weight = whole.weight - part.weight
        is_left = weight > 1e-9 * whole.weight
        return Errors(weight * is_left, np.maximum(whole.squared - part.squared, 0) * is_left)

    @property
    def rmse(self) -> Floats:
        return root_mean(self.weight.sum(axis=1), self.squared.sum(axis=1))

    def excess_over(self, other: Errors) -> Floats:
        """The squared error that would go if these rows were predicted as well as `other`."""
        return np.asarray(self.squared.sum(axis=1) - self.weight.sum(axis=1) * other.rmse**2)

    def p_worse_than(self, other: Errors) -> Floats:
        a, b = _alike(self, other)
        gap = jackknife(_mse_gap, a.weight, a.squared, b.weight, b.squared, others=b.weight)
        return gap.p_above_zero()

    def stands_out_from(self, other: Errors) -> bool:
        return bool(self.rmse >= SMALLEST_RATIO * other.rmse and self.p_worse_than(other) < _STANDS_OUT_P)


def weak_slices(sets: list[Slices], slot: int) -> pd.DataFrame:
    """One model's weak slices, ranked by excess error."""
    errors = [Errors(slices.by_fold("weight", slot), slices.by_fold("squared", slot)) for slices in sets]
    everything = Errors(errors[0].weight[:1], errors[0].squared[:1])
    tested = pd.concat(
        [
            _against_the_rest(slices, own, everything, slot).assign(set=i)
            for i, (slices, own) in enumerate(zip(sets, errors, strict=True))
        ]
    ).reset_index(names="row")
    tested["q_value"] = q_values(tested["p_value"].to_numpy())
    is_weak = (tested["q_value"] < FALSE_DISCOVERY_RATE) & (tested["rmse"] >= SMALLEST_RATIO * tested["rest_rmse"])
    weak = tested[is_weak].sort_values("excess", ascending=False, kind="stable").head(_MOST_CANDIDATES)
    if not weak.empty:
        place = dict(zip(tested["terms"], zip(tested["set"], tested["row"], strict=True), strict=True))
        distinct = _Overlaps(place, errors, everything).distinct(list(weak["terms"]))
        weak = weak[weak["terms"].isin(distinct)].head(MOST_PER_MODEL)
    return weak.assign(rank=np.arange(len(weak)) + 1)


def _against_the_rest(slices: Slices, own: Errors, everything: Errors, slot: int) -> pd.DataFrame:
    rest = everything - own
    return slices.labels.assign(
        n=slices.total("n", slot),
        rmse=own.rmse,
        rest_rmse=rest.rmse,
        error_share=own.squared.sum(axis=1) / everything.squared.sum(),
        # Rounded, so that slices with the same rows keep their order however the sums were added up.
        excess=(own.excess_over(rest) / everything.squared.sum()).round(10),
        p_value=own.p_worse_than(rest),
    )


@dataclass(frozen=True)
class _Overlaps:
    place: dict[Terms, tuple[int, int]]
    errors: list[Errors]
    everything: Errors

    def distinct(self, weak: list[Terms]) -> set[Terms]:
        """Drop the slices that only restate another. `weak` is in order of excess error."""
        known = set(weak)
        # "US on iOS" is no news if the US is weak, unless it stands out from the rest of the US.
        news = [
            terms
            for terms in weak
            if all(self[terms].stands_out_from(self[wider] - self[terms]) for wider in _wider(terms) if wider in known)
        ]
        # "US" is no news if it is fine apart from "US on iOS", and then neither is any other part of the US.
        restated: set[Terms] = set()
        for terms in weak:
            parts = [other for other in news if other > terms]
            if causes := [part for part in parts if self._explains(part, terms)]:
                cause = max(causes, key=self._sharpness)
                restated |= {terms, *(part for part in parts if self[part].rmse < self[cause].rmse)}
        # "English" is no news if it is fine apart from its overlap with a costlier "US".
        kept: list[Terms] = []
        for terms in (terms for terms in news if terms not in restated):
            overlapping = [other for other in kept if not other <= terms and other | terms in self.place]
            if not any(self._explains(other, terms) for other in overlapping):
                kept.append(terms)
        return set(kept)

    def _sharpness(self, terms: Terms) -> float:
        """Greatest for the slice that holds the excess error in the fewest rows."""
        return float(self[terms].excess_over(self.everything - self[terms])[0] ** 2 / self[terms].weight.sum())

    def _explains(self, cause: Terms, terms: Terms) -> bool:
        own, overlap = self[terms], self[cause | terms]
        rest = self.everything - own
        holds_excess = cause > terms or overlap.excess_over(rest) >= _EXPLAINING_SHARE * own.excess_over(rest)
        return bool(holds_excess) and not (own - overlap).stands_out_from(rest)

    def __getitem__(self, terms: Terms) -> Errors:
        position, row = self.place[terms]
        return Errors(self.errors[position].weight[[row]], self.errors[position].squared[[row]])


def _wider(terms: Terms) -> list[Terms]:
    return [frozenset(subset) for size in range(1, len(terms)) for subset in combinations(terms, size)]


def _alike(a: Errors, b: Errors) -> tuple[Errors, Errors]:
    folds = min(a.weight.shape[1], b.weight.shape[1])
    return a.folded(folds), b.folded(folds)


def _mse_gap(weight: Floats, squared: Floats, other_weight: Floats, other_squared: Floats) -> Floats:
    return squared / weight - other_squared / other_weight
