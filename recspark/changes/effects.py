"""Splits a change of the RMSE into the mix of the rows and the errors themselves (Kitagawa, 1955)."""

from dataclasses import dataclass

import numpy as np

from recspark.stats.arrays import Flags, Floats
from recspark.stats.robust import median, spread

_WILD_DEVIATIONS, _WILD_CHANGE = 5, 0.1


@dataclass(frozen=True)
class Mixture:
    """Each slice's share of the weight, and its MSE, which is NaN where the share is 0."""

    share: Floats
    mse: Floats


@dataclass(frozen=True)
class Effects:
    mix: Floats
    error: Floats


def effects(now: Mixture, before: Mixture, total_now: float, total_before: float) -> Effects:
    """In units of RMSE. Over slices that divide the rows, the two add up to the change between the total MSEs."""
    # A slice on one side only is all mix.
    mse_now, mse_before = np.where(now.share > 0, now.mse, before.mse), np.where(before.share > 0, before.mse, now.mse)
    mix = (now.share - before.share) * (mse_now + mse_before - total_now - total_before) / 2
    error = (now.share + before.share) / 2 * (mse_now - mse_before)
    is_empty = (now.share == 0) & (before.share == 0)
    both_rmses = np.sqrt(total_now) + np.sqrt(total_before) or 1
    return Effects(np.where(is_empty, 0, mix) / both_rmses, np.where(is_empty, 0, error) / both_rmses)


@dataclass(frozen=True)
class Reference(Mixture):
    total_mse: Floats  # over the dates on which each slice was comparable

    @classmethod
    def pooled(cls, weight: Floats, squared: Floats, measured: Flags, total: int) -> Reference:
        """From sums per night and slice. Wild nights are left out, or every night after one would seem to improve."""
        level = np.log(squared[:, [total]] / weight[:, [total]]) / 2
        is_wild = np.abs(level - median(level)) > np.maximum(_WILD_DEVIATIONS * spread(level), _WILD_CHANGE)
        used = measured & ~is_wild & ~np.isnan(level)

        def pool(sums: Floats) -> Floats:
            return np.asarray(np.nansum(np.where(used, sums, 0), axis=0))

        own_weight, total_weight = pool(weight), pool(weight[:, [total]])
        return cls(own_weight / total_weight, pool(squared) / own_weight, pool(squared[:, [total]]) / total_weight)

    def as_of_all_dates(self, total: int) -> Mixture:
        """A newer segment has fewer dates. Scaled to the level of all, its effects still add up to the same change."""
        return Mixture(self.share, self.mse * np.where(self.total_mse > 0, self.total_mse[total] / self.total_mse, 1))
