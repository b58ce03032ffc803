"""Whether the last night of a series stands out from the nights before it.

Arrays have a row per night, oldest first and tonight last, and a column per series. NaN is a night without a value.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr

from recspark.stats.arrays import Flags, Floats, Integers
from recspark.stats.robust import WILD, median, middle_values, spread

FEWEST_NIGHTS = 14  # two of each weekday
WEEK = 7


@dataclass(frozen=True)
class Series:
    values: Floats
    noise: Floats  # each value's variance from sampling
    weekdays: Integers
    least_swing: float  # between nights: with enough rows, even a trivial change would be significant
    freedom: Floats | float = np.inf  # the most degrees of freedom that tonight's value has
    total: int | None = None  # the column that covers all the others
    at_level: Floats | float = np.inf  # the earlier nights since a lasting step, which alone tell the level
    has_jumped: Flags | bool = False  # too recently for that to be the level


@dataclass(frozen=True)
class Departure:
    """Tonight against the nights before. The p-values are one-sided, and NaN with too few nights."""

    expected: Floats
    p_above: Floats
    p_below: Floats


@dataclass(frozen=True)
class Creep:
    """The last week against the weeks before."""

    rise: Floats
    p_above: Floats


def departure(series: Series) -> Departure:
    earlier, tonight = series.values[:-1], series.values[-1]
    nights = np.isfinite(earlier).sum(axis=0)
    centre, usual_variance = median(earlier), spread(earlier) ** 2
    usual_noise = median(np.where(np.isfinite(earlier), series.noise[:-1], np.nan))
    # A few nights measure their own variance so roughly that only what clearly exceeds sampling counts as swing.
    swing = np.maximum(usual_variance - usual_noise * (1 + np.sqrt(2 / nights)), series.least_swing**2)
    of_centre = np.pi / 2 * (usual_noise + swing) / np.minimum(nights, series.at_level)

    # Tonight must also stand out from its own weekday, by the middle value that one wild night can't have set.
    same_weekday = earlier[series.weekdays[:-1] == series.weekdays[-1]]
    low, high = middle_values(same_weekday)
    alike = np.isfinite(same_weekday).sum(axis=0)
    chance = np.where(alike > 1, np.sqrt(usual_noise / alike), np.nan)
    ceiling, floor = np.fmax(centre, low - chance), np.fmin(centre, high + chance)
    if (total := series.total) is not None:  # it shows a weekday's effect that noise hides in its parts
        ceiling = np.fmax(ceiling, centre + ceiling[total] - centre[total])
        floor = np.fmin(floor, centre + floor[total] - centre[total])

    def p_beyond(distance: Floats, noise: Floats) -> Floats:
        variance = noise + swing + of_centre
        freedom = np.minimum((nights - 1) * (variance / swing) ** 2, series.freedom)  # Satterthwaite's
        p: Floats = stdtr(freedom, -distance / np.sqrt(variance))
        return np.where(nights >= FEWEST_NIGHTS, p, np.nan)

    # A night that lacks the usual few large values looks both low and sure of it.
    p_below = p_beyond(floor - tonight, np.fmax(series.noise[-1], usual_noise))
    return Departure(np.where(tonight > centre, ceiling, floor), p_beyond(tonight - ceiling, series.noise[-1]), p_below)


def creep(series: Series) -> Creep:
    """Each of the last seven nights meets its own weekday in the three weeks before them."""
    values, weekdays = series.values[-4 * WEEK :], series.weekdays[-4 * WEEK :]
    earlier, recent = values[:-WEEK], values[-WEEK:]
    usual = np.array([median(earlier[weekdays[:-WEEK] == weekday]) for weekday in weekdays[-WEEK:]])
    gaps = recent - np.where(np.isnan(usual), median(earlier), usual)

    # From changes over a week, so that neither the weekday nor the rise itself passes for noise.
    weekly = np.concatenate([np.diff(values[weekdays == weekday], axis=0) for weekday in range(WEEK)])
    usual_noise = median(np.where(np.isfinite(values), series.noise[-4 * WEEK :], np.nan))
    variance = np.maximum(spread(weekly) ** 2 / 2, usual_noise + series.least_swing**2)
    deviation = np.sqrt(variance * (1 + np.pi / 2 * WEEK / np.isfinite(earlier).sum(axis=0)))

    gaps[gaps > gaps[-1] + WILD * deviation] = np.nan  # bad nights that are over
    middle, nights = median(gaps), np.isfinite(gaps).sum(axis=0)
    rise = np.nansum(np.clip(gaps, middle - 2 * deviation, middle + 2 * deviation), axis=0) / nights
    is_testable = np.isfinite(series.values[:-1]).sum(axis=0) >= FEWEST_NIGHTS
    freedom = np.where(is_testable & np.isfinite(gaps[-1]), np.isfinite(weekly).sum(axis=0), np.nan)
    is_ongoing = (gaps[-1] > rise / 2) & (nights > WEEK / 2)
    return Creep(rise, stdtr(freedom, np.where(is_ongoing, -rise / deviation * np.sqrt(nights), np.inf)))
