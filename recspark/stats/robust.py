"""Medians and spreads of each column, which NaNs and a few wild values don't disturb."""

import numpy as np

from recspark.stats.arrays import Floats

MAD_TO_DEVIATION = 1.4826
WILD = 3.5  # deviations


def middle_values(values: Floats) -> tuple[Floats, Floats]:
    """The two values of each column that its median lies between."""
    in_order = np.sort(np.concatenate([values, np.full((1, values.shape[1]), np.nan)]), axis=0)  # NaN goes last
    count, columns = (~np.isnan(values)).sum(axis=0), np.arange(values.shape[1])
    return in_order[(count - 1) // 2, columns], in_order[count // 2, columns]


def median(values: Floats) -> Floats:
    """As np.nanmedian, which is many times slower and warns of empty columns."""
    low, high = middle_values(values)
    return (low + high) / 2


def spread(values: Floats) -> Floats:
    """The standard deviation of each column, without its wild values."""
    distance = np.abs(values - median(values))
    is_tame = distance <= WILD * MAD_TO_DEVIATION * median(distance)
    return np.asarray(np.sqrt(np.where(is_tame, distance**2, 0).sum(axis=0) / np.maximum(is_tame.sum(axis=0) - 1, 1)))
