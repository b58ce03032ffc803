"""Gates with a fixed limit: on a metric, or on its difference from the baseline or from earlier dates."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from recspark.changes.explanation import explain
from recspark.check.evidence import Evidence
from recspark.check.outcome import Outcome
from recspark.check.previous import standards
from recspark.config.gates import PAIRED_METRICS, Gate
from recspark.names import describe_slice
from recspark.nights.slices import SliceList, slices_of
from recspark.tables import SLICE

_ROUNDING = 1e-12
_REFERENCES = {"baseline": "the baseline", "previous": "earlier dates"}
_EXPLAINED_METRICS = ["rmse", "mse", "mae", "r2"]


def judge_limit(gate: Gate, rows: pd.DataFrame, evidence: Evidence) -> Iterator[Outcome]:
    """`rows` are the gate's rows of `metrics`."""
    rows = rows.assign(value=rows[gate.metric], error=_standard_error(rows, gate.metric), is_alone=False)
    if gate.against == "baseline":
        rows = _against_baseline(gate, rows, evidence)
    elif gate.against == "previous":
        rows = _against_previous(gate, rows, evidence)
    # Among many slices, the worst one is far out by chance alone.
    rows["noise"] = rows["error"] * ndtri(1 - 0.025 / len(rows))
    for row in rows[["model", *SLICE, "value", "noise", "is_alone"]].itertuples(index=False):
        outcome = _judge(gate, row)
        if outcome.status == "fail" and outcome.value is not None:
            outcome = replace(outcome, message=" ".join([outcome.message, *_context(gate, row, outcome, evidence)]))
        yield outcome


def _standard_error(rows: pd.DataFrame, metric: str, suffix: str = "") -> Any:
    """From the published interval, which the MSE shares with the RMSE."""
    name = {"rmse": "rmse", "mse": "rmse", "mae": "mae"}.get(metric)
    if name is None:
        return np.nan
    error = (rows[f"{name}{suffix}_high"] - rows[f"{name}{suffix}"]) / 1.96
    return error * (rows[f"mse{suffix}"] / rows[f"rmse{suffix}"] * (1 if suffix else 2) if metric == "mse" else 1)


def _against_baseline(gate: Gate, rows: pd.DataFrame, evidence: Evidence) -> pd.DataFrame:
    metrics = evidence.tables["metrics"]
    baseline = rows[SLICE].merge(metrics[metrics["model"] == evidence.baseline], on=SLICE, how="left")
    rows = rows.assign(is_alone=baseline["n_truth"].isna())  # as where only one arm of an experiment has users
    if gate.metric not in PAIRED_METRICS:
        return rows.assign(value=rows["value"] - baseline[gate.metric])
    compared = rows[["model", *SLICE]].merge(evidence.tables["comparisons"], how="left")
    return rows.assign(value=compared[f"{gate.metric}_diff"], error=_standard_error(compared, gate.metric, "_diff"))


def _against_previous(gate: Gate, rows: pd.DataFrame, evidence: Evidence) -> pd.DataFrame:
    slices, position = SliceList.with_positions(slices_of(rows))
    before = np.full(len(rows), np.nan)
    error = rows["error"].to_numpy(float, copy=True)
    for model, standard in standards(gate, evidence.past, slices, list(rows["model"].unique())).items():
        own = (rows["model"] == model).to_numpy()
        at = position[own]
        before[own] = standard.value[at]
        error[own] = np.fmax(error[own], standard.deviation[at]) * np.sqrt(1 + 1 / standard.n_dates[at])
    return rows.assign(value=rows["value"] - before, error=error, is_alone=rows["value"].notna() & np.isnan(before))


def _judge(gate: Gate, row: Any) -> Outcome:
    where = row.segment, row.segment_value, row.popularity_bucket
    subject = f"{row.model}: {gate.metric} on {describe_slice(*where)}"
    low, high = gate.bounds
    outcome = Outcome(gate.check_name, "fail", row.model, "", None, low if high is None else high, *where)
    if row.is_alone:
        other = "comparable earlier date that passed" if gate.against == "previous" else "rows of the baseline"
        return replace(outcome, status="skip", message=f"{subject} has no {other} to compare with.")
    if pd.isna(row.value):
        return replace(outcome, message=f"{subject} is undefined, so it can't pass; look at the slice's coverage.")

    is_below = low is not None and row.value < low - _ROUNDING
    is_broken = is_below or (high is not None and row.value > high + _ROUNDING)
    word, bound = ("minimum", low) if is_below or high is None else ("maximum", high)
    amount = f"differs from {_REFERENCES[gate.against]} by {row.value:+.4g}" if gate.against else f"is {row.value:.4g}"
    message = f"{subject} {amount}, {'past' if is_broken else 'within'} the {word} of {bound:g}."
    return replace(outcome, status="fail" if is_broken else "pass", message=message, value=row.value, threshold=bound)


def _context(gate: Gate, row: Any, failure: Outcome, evidence: Evidence) -> Iterator[str]:
    """Whether a failure may be noise, and why the error moved."""
    is_noise = abs(row.value if gate.against else row.value - failure.threshold) <= row.noise
    if gate.against != "baseline" and gate.metric in _EXPLAINED_METRICS and evidence.past.reference:
        change = evidence.changes[row.model]
        at = change.slices.position(row.segment, row.segment_value, row.popularity_bucket)
        is_noise &= not change.is_alarming[at]
        # A change that is noise needs no reason, but a value just past its limit may have come a long way.
        if not (gate.against and is_noise) and (why := explain(change, at)):
            yield f"Against {change.n_dates[at]} earlier date(s), {why}"
    if is_noise:
        yield f"{'That change' if gate.against else 'The gap to the limit'} is within the noise (±{row.noise:.2g})."
