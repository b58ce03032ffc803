"""Findings that need no threshold: tonight against earlier dates."""

from collections.abc import Iterator, Mapping

import numpy as np

from recspark.changes.causes import causes
from recspark.changes.measure import Change
from recspark.check.outcome import Outcome


def alerts(changes: Mapping[str, Change]) -> Iterator[Outcome]:
    for model, change in changes.items():
        for at in causes(change):
            where = change.slices.key(at)
            if change.is_regressed[at]:
                yield Outcome(
                    "regression", "warn", model, _regression(model, change, at), change.rise[at], None, *where
                )
            if change.is_drifting[at]:
                yield Outcome("drift", "warn", model, _drift(model, change, at), change.drift[at], None, *where)
    # Outside an experiment, all models have the same traffic.
    shifts = {shift.segment: shift for change in changes.values() for shift in _traffic_shifts(change)}
    yield from shifts.values()


def describe_alarm(model: str, change: Change, at: int) -> str:
    """For a slice that regressed or is drifting."""
    return (_regression if change.is_regressed[at] else _drift)(model, change, at)


def _regression(model: str, change: Change, at: int) -> str:
    return (
        f"{model} regressed on {change.describe(at)}: at the usual mix of items its RMSE is "
        f"{change.adjusted_rmse[at]:.3f}, where {change.expected_rmse[at]:.3f} was expected."
    )


def _drift(model: str, change: Change, at: int) -> str:
    return (
        f"{model} is drifting on {change.describe(at)}: over the last 7 dates its RMSE stood "
        f"{np.expm1(change.weekly_rise[at]):.1%} above the weeks before, at the usual mix of items."
    )


def _traffic_shifts(change: Change) -> Iterator[Outcome]:
    """The largest in the buckets, and in each segment."""
    slices, moved = change.slices, change.truth_share - change.expected_truth_share
    for segment in sorted(set(slices.segment[change.is_shifted])):
        at = int(np.argmax(np.where(change.is_shifted & (slices.segment == segment), np.abs(moved), 0)))
        message = (
            f"The traffic shifted: {change.describe(at)} went from {change.expected_truth_share[at]:.0%} to "
            f"{change.truth_share[at]:.0%} of ratings, which can move the RMSE though no model changed."
        )
        yield Outcome("traffic_shift", "warn", None, message, float(moved[at]), None, *slices.key(at))
