"""Measures and tests each model's change in every slice."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from recspark.changes.effects import Effects, Mixture, Reference, effects
from recspark.changes.levels import Nightly, error_levels, mix_levels, traffic_levels
from recspark.names import describe_slice, user_segments
from recspark.nights.history import Past
from recspark.nights.slices import SliceList
from recspark.stats.arrays import Flags, Floats, Integers
from recspark.stats.inference import q_values
from recspark.stats.series import Series, creep, departure
from recspark.stats.steps import levelled

# False discovery rates. The tests err on the side of silence: docs/alerts.md has the rates that result.
REGRESSION_RATE, DRIFT_RATE, TRAFFIC_RATE = 0.03, 0.02, 0.005
SMALLEST_DRIFT = 0.01  # of the log RMSE
SMALLEST_SHIFT, LARGE_SHIFT = 0.03, 0.1  # of a share. A large one counts whether or not it is news
# How a rate is divided, so that thousands of small slices can't drown the few that most people look at.
_SHARE_BY_DEPTH = np.array([0.15, 0.75, 0.1])  # overall; a bucket or a segment's value; both


@dataclass(frozen=True)
class Odds:
    """Per slice, how likely so large a change is by chance."""

    worse: Floats
    better: Floats
    drift: Floats


@dataclass(frozen=True)
class Change:
    """One model's change, with an entry per slice."""

    slices: SliceList
    private_segments: set[str]  # whose values are user ids
    is_listed: Flags  # has rows, tonight or in the reference
    n_dates: Integers
    n_truth: Floats
    now: Mixture
    before: Mixture
    effects: Effects
    adjusted_rmse: Floats  # at the reference's mix of buckets
    expected_rmse: Floats
    dates_at_level: Floats  # since a lasting step; infinite where there was none
    has_jumped: Flags
    weekly_rise: Floats  # of the log RMSE
    truth_share: Floats
    expected_truth_share: Floats
    is_shifted: Flags
    moved_segments: list[str]  # those with a value whose share shifted, or lies far from the reference's
    odds: Odds

    def describe(self, position: int) -> str:
        """For messages, which the report shows, and so never with a user's id."""
        segment, value, bucket = self.slices.key(position)
        return describe_slice(segment, "(one user)" if segment in self.private_segments else value, bucket)

    @cached_property
    def is_regressed(self) -> Flags:
        return self.odds.worse < REGRESSION_RATE

    @cached_property
    def is_improved(self) -> Flags:
        return self.odds.better < REGRESSION_RATE

    @cached_property
    def is_drifting(self) -> Flags:
        has_risen = (self.odds.drift < DRIFT_RATE) & (self.weekly_rise >= SMALLEST_DRIFT)
        return has_risen & ~(self.has_jumped & self.is_regressed)  # which tells a jump better

    @cached_property
    def is_alarming(self) -> Flags:
        return self.is_regressed | self.is_drifting

    @cached_property
    def is_unknown(self) -> Flags:
        return np.isnan(self.odds.worse)

    @cached_property
    def drift(self) -> Floats:
        """In units of RMSE, where it is more than noise."""
        return np.where(self.is_drifting, self.adjusted_rmse * -np.expm1(-self.weekly_rise), np.nan)

    @cached_property
    def rise(self) -> Floats:
        """In units of RMSE: the drift where that is the only alarm, and otherwise tonight's own."""
        return np.where(self.is_drifting & ~self.is_regressed, self.drift, self.adjusted_rmse - self.expected_rmse)


@np.errstate(all="ignore")  # what is undefined comes out as NaN
def measure_changes(past: Past) -> dict[str, Change]:
    """By model. Its `odds` are q-values over all models and slices."""
    nights = [*past.reference, past.tonight]
    # Slices that have vanished are part of the change too.
    slices = SliceList.of([n.slices.labels.filter(past.comparable_slices(n, n.slices)) for n in reversed(nights)])
    timeline = past.timeline(nights, slices)
    private = user_segments(past.tonight.config)
    changes = {model: _measure(Nightly.of(timeline, model), private) for model in past.tonight.models}

    p = [change.odds for change in changes.values()]
    worse = _adjusted([odds.worse for odds in p], slices)
    better = _adjusted([odds.better for odds in p], slices)
    drift = _adjusted([odds.drift for odds in p], slices)
    return {
        model: replace(change, odds=Odds(worse[row], better[row], drift[row]))
        for row, (model, change) in enumerate(changes.items())
    }


def _measure(nightly: Nightly, private_segments: set[str]) -> Change:
    slices, total = nightly.slices, nightly.slices.total
    now = Mixture(nightly.share(nightly.weight)[-1], nightly.mse[-1])
    before = Reference.pooled(nightly.weight[:-1], nightly.squared[:-1], nightly.measured[:-1], total)
    parts = effects(now, before.as_of_all_dates(total), now.mse[total], before.mse[total])
    is_bucket = slices.has_bucket & ~slices.has_segment
    parts.mix[total], parts.error[total] = parts.mix[is_bucket].sum(), parts.error[is_bucket].sum()

    traffic = departure(levelled(traffic_levels(nightly)))
    share, expected_share = nightly.share(nightly.n_truth)[-1], np.sin(traffic.expected) ** 2
    p_shift = np.where(slices.has_bucket ^ slices.has_segment, 2 * np.minimum(traffic.p_above, traffic.p_below), np.nan)
    is_shifted = (q_values(p_shift) < TRAFFIC_RATE) & (np.abs(share - expected_share) >= SMALLEST_SHIFT)
    # One busy user in a small slice is no shift.
    is_shifted &= ~(slices.has_segment & (share > expected_share) & (now.share > 0) & np.isnan(nightly.rmse_high[-1]))

    levels = error_levels(nightly, before)
    accepted = levelled(levels)
    tonight, week = departure(accepted), creep(accepted)
    odds = Odds(tonight.p_above, tonight.p_below, week.p_above)
    # More traffic from a hard country is no regression either, so an alarm must also hold without it.
    has_moved = is_shifted | (np.abs(now.share - before.share) >= LARGE_SHIFT)
    moved_segments = sorted(set(slices.segment[has_moved & slices.has_segment & ~slices.has_bucket]))
    for segment in moved_segments:
        is_inside = slices.in_segments([segment])
        if (values := is_inside & ~slices.has_bucket & (before.share > 0)).any():
            mix = mix_levels(nightly, before, values)[:, None] * ~is_inside
            odds = _weakened(odds, levelled(replace(levels, values=levels.values - mix)))

    return Change(
        slices,
        private_segments,
        is_listed=(nightly.n_truth[-1] > 0) | (before.share > 0) | is_shifted,
        n_dates=np.isfinite(nightly.mse[:-1]).sum(axis=0),
        n_truth=np.nan_to_num(nightly.n_truth[-1]),
        now=now,
        before=before,
        effects=parts,
        adjusted_rmse=np.exp(levels.values[-1]),
        expected_rmse=np.exp(tonight.expected),
        dates_at_level=np.broadcast_to(accepted.at_level, len(slices)),
        has_jumped=np.broadcast_to(accepted.has_jumped, len(slices)),
        weekly_rise=week.rise,
        truth_share=share,
        expected_truth_share=expected_share,
        is_shifted=is_shifted,
        moved_segments=moved_segments,
        odds=odds,
    )


def _weakened(odds: Odds, other: Series) -> Odds:
    tonight = departure(other)
    return Odds(
        np.maximum(odds.worse, tonight.p_above),
        np.maximum(odds.better, tonight.p_below),
        np.maximum(odds.drift, creep(other).p_above),
    )


def _adjusted(by_model: list[Floats], slices: SliceList) -> Floats:
    """Benjamini and Hochberg's q-values, with weights (Genovese, Roeder and Wasserman, 2006)."""
    p = np.array(by_model)
    depth = slices.has_segment.astype(int) + slices.has_bucket
    tests = np.bincount(depth, np.isfinite(p).sum(axis=0), len(_SHARE_BY_DEPTH))
    weight = _SHARE_BY_DEPTH / _SHARE_BY_DEPTH[tests > 0].sum() * tests.sum() / tests
    return np.minimum(q_values((p / weight[depth]).ravel()), 1).reshape(p.shape)
