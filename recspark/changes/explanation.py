"""Says in one sentence why a slice's RMSE moved."""

from dataclasses import dataclass

import numpy as np

from recspark.changes.causes import causes
from recspark.changes.effects import Mixture, effects
from recspark.changes.measure import Change
from recspark.stats.arrays import Integers

_NOTABLE_PART = 0.25  # of the change
_NOTABLE_SHIFT = 0.05  # of a share, where no test has found a shift


@dataclass(frozen=True)
class _Mix:
    effect: float
    reason: str


@np.errstate(all="ignore")
def explain(change: Change, position: int) -> str | None:
    """None if tonight or the reference has no RMSE there."""
    moved = float(np.sqrt(change.now.mse[position]) - np.sqrt(change.before.mse[position]))
    if not np.isfinite(moved):
        return None
    direction = 1 if moved >= 0 else -1
    start = f"RMSE {'rose' if moved >= 0 else 'fell'} {abs(moved):.3f}"
    mix = _largest_mix(change, position)
    if mix and abs(mix.effect) < max(_NOTABLE_PART * abs(moved), 0.001):
        mix = None
    own = moved - mix.effect if mix else moved

    at = next(iter(causes(change)), position) if position == change.slices.total else position
    if cause := _own_error(change, at, is_narrower=at != position):
        effect = (own if at == position else change.effects.error[at]) * direction
        if not mix and effect < 0:
            return f"{start}, though {cause}."
        error = f"{effect:.3f} because {cause}" if effect >= 0.001 else f"at the usual mix of items, {cause}"
        if effect >= 0.001 and abs(rest := own * direction - effect) > max(_NOTABLE_PART * abs(moved), 0.001):
            error += f", and {rest:.3f} from other rows"
    elif np.isfinite(dates := change.dates_at_level[position]) and not mix:
        return f"{start} from the reference, but has held that level for {dates + 1:.0f} dates."
    elif change.is_unknown[position]:
        if not mix:
            return f"{start}; there are too few earlier dates to tell that from noise."
        error = f"{own * direction:.3f} from the model's own error, with too few earlier dates to tell that from noise"
    elif not mix:
        return f"{start}, which is within the noise." if round(moved, 3) else "RMSE is unchanged."
    elif abs(own) < _NOTABLE_PART * abs(mix.effect):
        error = "the model itself is steady"
    else:
        error = f"the other {own * direction:.3f} is within the noise"
    return f"{start}: {mix.effect * direction:.3f} because {mix.reason}; {error}." if mix else f"{start}: {error}."


def _own_error(change: Change, at: int, is_narrower: bool) -> str | None:
    """What happened to the model's error in a slice, if it is more than noise."""
    error = f"the model's error on {change.describe(at)}" if is_narrower else "the model's own error"
    if change.is_regressed[at] or change.is_improved[at]:
        return f"{error} went from {change.expected_rmse[at]:.3f} to {change.adjusted_rmse[at]:.3f}"
    return f"{error} is drifting up" if change.is_drifting[at] else None


def _largest_mix(change: Change, position: int) -> _Mix | None:
    """Over the slice's buckets and, for all rows, over each segment's values. Effects never add across those."""
    slices = change.slices
    divisions = [np.flatnonzero(slices.has_bucket & (slices.parent == position))]
    if position == slices.total:
        is_value = slices.has_segment & ~slices.has_bucket
        divisions += [np.flatnonzero(is_value & slices.in_segments([segment])) for segment in change.moved_segments]
    mixes = [mix for parts in divisions if (mix := _mix(change, position, parts))]
    return max(mixes, key=lambda mix: abs(mix.effect), default=None)


def _mix(change: Change, whole: int, parts: Integers) -> _Mix | None:
    now, before = (Mixture(m.share[parts] / m.share[whole], m.mse[parts]) for m in (change.now, change.before))
    if not np.allclose([now.share.sum(), before.share.sum()], 1):  # an array's elements overlap
        return None
    mix = effects(now, before, change.now.mse[whole], change.before.mse[whole]).mix
    has_moved = change.is_shifted[parts] | (np.abs(now.share - before.share) >= _NOTABLE_SHIFT)
    if not has_moved.any():
        return None
    main = int(np.argmax(np.where(has_moved, mix * np.sign(mix.sum()), -np.inf)))
    at = int(parts[main])
    name = f"{change.slices.bucket[at]} items" if change.slices.has_bucket[at] else change.describe(at)
    # A model that starts or stops scoring some rows changes its own mix, though the traffic stays.
    scored_shift = abs(change.now.share[at] - change.before.share[at])
    is_traffic = abs(change.truth_share[at] - change.expected_truth_share[at]) > scored_shift / 2
    shares = f"from {before.share[main]:.0%} to {now.share[main]:.0%}"
    return _Mix(float(mix.sum()), f"{name} went {shares} of {'ratings' if is_traffic else 'the ratings it scored'}")
