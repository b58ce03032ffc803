"""Uncertainty from sums per fold of users. One user's errors are alike, so rows are not independent."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from recspark.stats.arrays import Floats

FEWEST_FOLDS = 10
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Estimate:
    """One entry per slice. `error` is NaN where too few folds have rows."""

    value: Floats
    error: Floats
    freedom: Floats

    def interval(self, name: str, floor: float = -np.inf) -> dict[str, Floats]:
        distinct, position = np.unique(self.freedom, return_inverse=True)
        margin = stdtrit(distinct, 0.975)[position] * self.error
        return {f"{name}_low": np.maximum(self.value - margin, floor), f"{name}_high": self.value + margin}

    def p_above_zero(self) -> Floats:
        """The one-sided p-value. A value that is only rounding noise counts as zero."""
        t = np.where(np.abs(self.value) < _ROUNDING, 0 * self.error, self.value / self.error)
        return np.asarray(stdtr(self.freedom, -t))

    def p_not_zero(self) -> Floats:
        return 2 * Estimate(np.abs(self.value), self.error, self.freedom).p_above_zero()


def jackknife(
    statistic: Callable[..., Floats], weight: Floats, *sums: Floats, others: Floats | None = None
) -> Estimate:
    """Estimate `statistic(weight, *sums)` by leaving out one fold (column) at a time.

    `others` is the weight of a second group of rows that the statistic compares with.
    """
    arrays = (weight, *sums)
    totals = [array.sum(axis=1, keepdims=True) for array in arrays]
    left_out = statistic(*(np.maximum(total - array, 0) for total, array in zip(totals, arrays, strict=True)))
    own, other = weight > 0, (weight if others is None else others) > 0
    used = own | other
    folds = used.sum(axis=1)
    deviation = np.where(used, left_out - (np.where(used, left_out, 0).sum(axis=1) / folds)[:, None], 0)
    error = np.sqrt((folds - 1) / folds * (deviation**2).sum(axis=1))
    support = np.minimum(own.sum(axis=1), other.sum(axis=1))
    return Estimate(statistic(*totals)[:, 0], np.where(support >= FEWEST_FOLDS, error, np.nan), support - 1.0)


def mean(weight: Floats, total: Floats) -> Floats:
    return total / weight


def root_mean[Sums: (Floats, np.float64)](weight: Sums, squared: Sums) -> Sums:
    return np.sqrt(squared / weight)


def q_values(p: Floats) -> Floats:
    """Benjamini and Hochberg's adjustment, over the tests that could be made."""
    tested = np.flatnonzero(~np.isnan(p))
    falling = tested[np.argsort(-p[tested])]
    q = np.full(len(p), np.nan)
    q[falling] = np.minimum.accumulate(p[falling] * len(falling) / np.arange(len(falling), 0, -1))
    return q


def variance(weight: Floats, offsets: Floats, squared_offsets: Floats) -> Floats:
    """From sums taken around a value near the mean. What is lost in their rounding is zero."""
    mean_square = squared_offsets / weight
    spread = mean_square - (offsets / weight) ** 2
    return np.where(spread <= 1e-10 * mean_square, 0, spread)
