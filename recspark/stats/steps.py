"""Accepts a lasting change: after a release, earlier nights are moved to the new level.

Otherwise a better model could fall back to its old error unseen, and the gap between the levels would pass for noise.
"""

from dataclasses import dataclass, replace

import numpy as np

from recspark.stats.arrays import Flags, Floats, Integers
from recspark.stats.robust import MAD_TO_DEVIATION, median
from recspark.stats.series import Series

_FEWEST_NIGHTS_BEFORE = 3
_MOST_STEPS = 3
# Accepting a rise silences alarms, so it takes more. A slow rise is drift, and is never accepted.
_RISE_NIGHTS, _RISE_ERRORS, _RISE_AT_ONCE = 7, 6, 0.7
_FALL_NIGHTS, _FALL_ERRORS = 5, 4  # five are the fewest nights whose median is no weekend


@dataclass(frozen=True)
class _Steps:
    """For each column, the night that best divides it into two levels, and what kind of step that is."""

    start: Integers
    is_jump: Flags  # up, at once, however recently
    is_accepted: Flags


def levelled(series: Series) -> Series:
    values, at_level = series.values.copy(), np.full(series.values.shape[1], np.inf)
    earlier = values[:-1]
    if len(earlier) < _FEWEST_NIGHTS_BEFORE + _FALL_NIGHTS:
        return series
    night = np.arange(len(earlier))[:, None]
    least_deviation = np.sqrt(median(series.noise[:-1]) + series.least_swing**2)
    for _ in range(_MOST_STEPS):
        steps = _best_steps(earlier, least_deviation)
        start, is_step = steps.start, steps.is_accepted
        if not is_step.any():
            break
        if series.total is not None and is_step[series.total]:  # it dates a step that noise hides in its parts
            start, is_step = np.where(is_step, start, start[series.total]), np.ones_like(is_step)
        level_before, level_after = _levels(earlier, start)
        size = np.nan_to_num(level_after - level_before) * is_step
        earlier += size * (night < start)
        at_level = np.where(size != 0, np.minimum(at_level, len(earlier) - start), at_level)
    return replace(series, values=values, at_level=at_level, has_jumped=steps.is_jump)


def _best_steps(values: Floats, least_deviation: Floats) -> _Steps:
    nights, columns = len(values), np.arange(values.shape[1])
    filled = np.where(np.isnan(values), median(values), values)
    smooth = np.sort([filled[:-2], filled[1:-1], filled[2:]], axis=0)[1]  # without single wild nights
    smooth = np.concatenate([smooth[:1], smooth, smooth[-1:]])
    starts = np.arange(1, nights)[:, None]
    fit = np.cumsum(smooth - smooth.mean(axis=0), axis=0)[:-1] ** 2 / (starts * (nights - starts))
    start = np.argmax(fit, axis=0) + 1

    level_before, level_after = _levels(values, start)
    size, after = level_after - level_before, nights - start
    deviation = np.fmax(MAD_TO_DEVIATION * median(np.abs(np.diff(values, axis=0))) / np.sqrt(2), least_deviation)
    errors = size / deviation / np.sqrt(np.pi / 2 * (1 / start + 1 / after))
    just_before, just_after = (
        smooth[np.maximum(start - 2, 0), columns],
        smooth[np.minimum(start + 1, nights - 1), columns],
    )
    whole_rise = np.maximum(size, smooth[-1] - level_before)
    is_jump = (errors > _RISE_ERRORS) & (just_after - just_before > _RISE_AT_ONCE * whole_rise)
    is_fall = (errors < -_FALL_ERRORS) & (after >= _FALL_NIGHTS)
    return _Steps(start, is_jump, (is_jump & (after >= _RISE_NIGHTS) | is_fall) & (start >= _FEWEST_NIGHTS_BEFORE))


def _levels(values: Floats, start: Integers) -> tuple[Floats, Floats]:
    is_before = np.arange(len(values))[:, None] < start
    return median(np.where(is_before, values, np.nan)), median(np.where(is_before, np.nan, values))
