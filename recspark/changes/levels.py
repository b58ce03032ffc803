"""The series that the alerts watch: each slice's error at the usual mix, and its share of the traffic."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from recspark.changes.effects import Reference
from recspark.nights.history import Timeline
from recspark.nights.slices import SliceList
from recspark.stats.arrays import Flags, Floats, Integers
from recspark.stats.robust import median
from recspark.stats.series import FEWEST_NIGHTS, Series

LEAST_SWING = 0.003  # of the log RMSE, so a rise under about 1% is never an alarm
_SMALLEST_MSE = 1e-24
_OWN_WEIGHT = 0.7  # of a night's own interval, against what is usual for its number of rows
_MOST_FREEDOM, _FREEDOM_OF_FEW_USERS = 100, 4
_FREEDOM_OF_SHARES = 10  # heavy users give them long tails


@dataclass(frozen=True)
class Nightly:
    """One model's `metrics`, with a row per night of the reference, then one for tonight."""

    slices: SliceList
    weekdays: Integers
    measured: Flags
    n_truth: Floats
    n: Floats
    weight: Floats
    squared: Floats
    rmse_high: Floats

    @classmethod
    def of(cls, timeline: Timeline, model: str) -> Nightly:
        columns = ["n_truth", "n", "sum_weight", "sum_squared_error", "rmse_high"]
        weekdays = np.array([night.date.weekday() for night in timeline.nights])
        return cls(timeline.slices, weekdays, timeline.measured(model), *(timeline.values(model, c) for c in columns))

    @cached_property
    def mse(self) -> Floats:
        return self.squared / self.weight

    def share(self, amount: Floats) -> Floats:
        return np.where(self.measured, np.nan_to_num(amount), np.nan) / amount[:, [self.slices.total]]


def error_levels(nightly: Nightly, reference: Reference) -> Series:
    """The log of each slice's RMSE, had its buckets kept the shares that they have in the reference."""
    slices, mse = nightly.slices, nightly.mse
    counts = slices.has_bucket & (reference.share > 0) & (mse >= 0)

    def over_buckets(values: Floats) -> Floats:
        return np.array([np.bincount(slices.parent, row, len(slices)) for row in np.where(counts, values, 0)])

    # As a ratio, so that a bucket without rows on one night drops out on both sides.
    usual = reference.share * reference.mse
    adjusted = reference.mse * over_buckets(reference.share * mse) / over_buckets(usual)

    def unevenness(parts: Floats) -> Floats:
        return np.asarray(over_buckets(parts**2 / nightly.n) / over_buckets(parts) ** 2 / 2)

    # A bucket that has few rows but keeps its usual weight makes the result less sure.
    added_noise = np.maximum(unevenness(usual) - unevenness(nightly.weight * reference.mse), 0)

    # After the buckets are redefined, the plain RMSE serves until there are enough dates with the new ones.
    known = np.isfinite(adjusted)
    adjusts = known[-1] & (known[:-1].sum(axis=0) >= np.minimum(np.isfinite(mse[:-1]).sum(axis=0), FEWEST_NIGHTS))
    levels = np.log(np.maximum(np.where(adjusts, adjusted, mse), _SMALLEST_MSE)) / 2
    noise = _sampling_noise(nightly) + np.where(adjusts, added_noise, 0)
    freedom = np.minimum(nightly.n[-1], np.where(np.isnan(nightly.rmse_high[-1]), _FREEDOM_OF_FEW_USERS, _MOST_FREEDOM))
    return Series(levels, noise, nightly.weekdays, LEAST_SWING, freedom, slices.total)


def _sampling_noise(nightly: Nightly) -> Floats:
    """The variance of the log RMSE, from its published interval."""
    own = ((nightly.rmse_high / np.sqrt(nightly.mse) - 1) / 1.96) ** 2
    if_rows_were_independent = np.where(nightly.mse >= 0, 0.5 / nightly.n, np.nan)
    known = np.where(np.isfinite(own), own, if_rows_were_independent)
    # A few heavy users raise an RMSE and its interval together, so the interval alone would hide real rises.
    steadied = own**_OWN_WEIGHT * (median(known * nightly.n) / nightly.n) ** (1 - _OWN_WEIGHT)
    # With too few users for an interval, many rows may be one user's, so they never count as surer than usual.
    return np.where(np.isfinite(own), steadied, np.fmax(if_rows_were_independent, median(known)))


def traffic_levels(nightly: Nightly) -> Series:
    """Each slice's share of truth, on the scale where its noise is the same for small and large shares."""
    values = np.arcsin(np.sqrt(nightly.share(nightly.n_truth)))
    noise = np.broadcast_to(0.25 / nightly.n_truth[:, [nightly.slices.total]], values.shape)
    return Series(values, noise, nightly.weekdays, LEAST_SWING, _FREEDOM_OF_SHARES)


def mix_levels(nightly: Nightly, reference: Reference, values: Flags) -> Floats:
    """For each night, what its mix of one segment's `values` adds to the log RMSE, at their usual errors."""
    known = values & (reference.share > 0)
    share, mse = nightly.share(nightly.weight)[:, known], reference.mse[known]
    levels = np.log(share @ mse / share.sum(axis=1) / np.average(mse, weights=reference.share[known])) / 2
    return np.asarray(np.where(np.isfinite(levels), levels, 0))
