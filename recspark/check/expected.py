"""Gates `against: expected`, which fail on a regression or a drift in their slice or in any part of it."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from recspark.changes.causes import causes
from recspark.changes.explanation import explain
from recspark.changes.measure import Change
from recspark.check.alerts import describe_alarm
from recspark.check.findings import FEWEST_ROWS
from recspark.check.outcome import Outcome
from recspark.config.gates import Gate
from recspark.names import ALL
from recspark.stats.series import FEWEST_NIGHTS


def judge_expected(gate: Gate, model: str, rows: pa.Table, change: Change) -> Iterator[Outcome]:
    """An outcome for each of the gate's `rows` of one model. A failure is told at the slice that caused it."""
    slices = change.slices
    is_alarm = change.is_alarming & (change.n_truth >= gate.min_rows)
    if gate.max_increase is not None:
        is_alarm &= change.rise > gate.max_increase
    if "segment" in gate.model_fields_set:
        is_alarm &= slices.segment == gate.segment
    if "popularity_bucket" in gate.model_fields_set:
        is_alarm &= slices.bucket == gate.popularity_bucket

    culprits: dict[str, int] = {}  # by the value of the gate's segment
    widest_first = sorted(map(int, np.flatnonzero(is_alarm)), key=lambda at: -change.n_truth[at])
    for at in [*(at for at in causes(change) if is_alarm[at]), *widest_first]:
        culprits.setdefault(ALL if gate.segment == ALL else slices.value[at], at)

    why = explain(change, slices.total) if culprits else None
    for position in map(int, slices.find(rows)):
        if (at := culprits.get(slices.value[position], -1)) < 0:
            yield _without_alarm(gate, model, change, position)
        else:
            message = " ".join(filter(None, [describe_alarm(model, change, at), why and f"Overall, {why}"]))
            yield Outcome(gate.check_name, "fail", model, message, change.rise[at], gate.max_increase, *slices.key(at))


def _without_alarm(gate: Gate, model: str, change: Change, at: int) -> Outcome:
    subject, where = f"{model}: rmse on {change.describe(at)}", change.slices.key(at)
    if np.isnan(change.now.mse[at]):
        # A small slice may lack predictions by chance, and one that never had any has not changed.
        has_gone = change.n_dates[at] >= FEWEST_NIGHTS and change.n_truth[at] >= FEWEST_ROWS
        message = f"{subject} is undefined; look at the slice's coverage."
        return Outcome(gate.check_name, "fail" if has_gone else "skip", model, message, None, None, *where)
    if change.is_unknown[at]:
        message = f"{subject} has {change.n_dates[at]} of the {FEWEST_NIGHTS} comparable earlier dates that it needs."
        return Outcome(gate.check_name, "skip", model, message, None, gate.max_increase, *where)
    verdict = f"within the maximum of {gate.max_increase:g}" if change.is_alarming[at] else "which is no regression"
    message = f"{subject} differs from what was expected by {change.rise[at]:+.4g}, {verdict}."
    return Outcome(gate.check_name, "pass", model, message, change.rise[at], gate.max_increase, *where)
