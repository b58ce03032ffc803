"""Accepts a lasting change: after a release, earlier nights are moved to the new level.

Otherwise a better model could fall back to its old error unseen, and the gap between the levels would pass for noise.
"""

from dataclasses import replace

import numpy as np

from recspark.stats.arrays import Flags, Floats, Integers
from recspark.stats.robust import MAD_TO_DEVIATION, median
from recspark.stats.series import Series

_FEWEST_NIGHTS_BEFORE = 3
_MOST_STEPS = 3
# Accepting a rise silences alarms, so it takes more. A slow rise is drift, and is never accepted.
_RISE_NIGHTS, _RISE_ERRORS, _RISE_AT_ONCE = 7, 6, 0.7
_FALL_NIGHTS, _FALL_ERRORS = 5, 4  # five are the fewest nights whose median is no weekend


def levelled(series: Series) -> Series:
    values, at_level = series.values.copy(), np.full(series.values.shape[1], np.inf)
    earlier = values[:-1]
    if len(earlier) < _FEWEST_NIGHTS_BEFORE + _FALL_NIGHTS:
        return series
    night = np.arange(len(earlier))[:, None]
    least_deviation = np.sqrt(median(series.noise[:-1]) + series.least_swing**2)
    for _ in range(_MOST_STEPS):
        start, is_step = _best_steps(earlier, least_deviation)
        if not is_step.any():
            break
        if series.total is not None and is_step[series.total]:  # it dates a step that noise hides in its parts
            start, is_step = np.where(is_step, start, start[series.total]), np.ones_like(is_step)
        size = np.nan_to_num(_size(earlier, start)) * is_step
        earlier += size * (night < start)
        at_level = np.where(size != 0, np.minimum(at_level, len(earlier) - start), at_level)
    return replace(series, values=values, at_level=at_level)


def _best_steps(values: Floats, least_deviation: Floats) -> tuple[Integers, Flags]:
    """For each column, the night that best divides it into two levels, and whether that is a lasting step."""
    nights, columns = len(values), np.arange(values.shape[1])
    filled = np.where(np.isnan(values), median(values), values)
    smooth = np.sort([filled[:-2], filled[1:-1], filled[2:]], axis=0)[1]  # without single wild nights
    smooth = np.concatenate([smooth[:1], smooth, smooth[-1:]])
    starts = np.arange(1, nights)[:, None]
    fit = np.cumsum(smooth - smooth.mean(axis=0), axis=0)[:-1] ** 2 / (starts * (nights - starts))
    start = np.argmax(fit, axis=0) + 1

    size, after = _size(values, start), nights - start
    deviation = np.fmax(MAD_TO_DEVIATION * median(np.abs(np.diff(values, axis=0))) / np.sqrt(2), least_deviation)
    errors = size / deviation / np.sqrt(np.pi / 2 * (1 / start + 1 / after))
    jump = smooth[np.minimum(start + 1, nights - 1), columns] - smooth[np.maximum(start - 2, 0), columns]
    is_rise = (after >= _RISE_NIGHTS) & (errors > _RISE_ERRORS) & (jump > _RISE_AT_ONCE * size)
    is_fall = (after >= _FALL_NIGHTS) & (errors < -_FALL_ERRORS)
    return start, (is_rise | is_fall) & (start >= _FEWEST_NIGHTS_BEFORE)


def _size(values: Floats, start: Integers) -> Floats:
    is_before = np.arange(len(values))[:, None] < start
    return median(np.where(is_before, np.nan, values)) - median(np.where(is_before, values, np.nan))
