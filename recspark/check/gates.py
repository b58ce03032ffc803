"""Applies the configured gates."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from recspark.check.evidence import Evidence
from recspark.check.expected import judge_expected
from recspark.check.limits import judge_limit
from recspark.check.outcome import Outcome
from recspark.config.gates import Gate
from recspark.names import ALL, describe_slice
from recspark.nights.slices import slices_of
from recspark.tables import SLICE


def apply_gates(evidence: Evidence) -> Iterator[Outcome]:
    for position, gate in enumerate(evidence.config.gates):
        yield from (replace(outcome, gate=position) for outcome in _apply(gate, evidence))


def _apply(gate: Gate, evidence: Evidence) -> Iterator[Outcome]:
    rows = _selected(gate, evidence)
    if rows.empty:
        yield _matches_nothing(gate, evidence)
    elif gate.against == "expected":
        for model, own in rows.groupby("model"):
            yield from judge_expected(gate, str(model), slices_of(own), evidence.changes[str(model)])
    else:
        yield from judge_limit(gate, rows, evidence)


def _selected(gate: Gate, evidence: Evidence) -> pd.DataFrame:
    rows = evidence.tables["metrics"]
    wanted = {"model": gate.model, **{column: getattr(gate, column) for column in SLICE}}
    for column, value in wanted.items():
        rows = rows if value is None else rows[rows[column] == value]
    rows = rows[rows["n_truth"] >= gate.min_rows]
    if gate.against == "baseline":
        rows = rows[rows["model"] != evidence.baseline]
    return rows.merge(evidence.tables["models"], on="model") if gate.is_per_model else rows.reset_index(drop=True)


def _matches_nothing(gate: Gate, evidence: Evidence) -> Outcome:
    where = gate.segment, gate.segment_value or ALL, gate.popularity_bucket
    if gate.model in evidence.config.retired and gate.model not in evidence.past.tonight.models:
        return Outcome(gate.check_name, "skip", gate.model, f"{gate.model} is retired.", None, None, *where)
    model = gate.model or ("any other model" if gate.against == "baseline" else "any model")
    message = f"The gate on {gate.metric} matches nothing: {model} on {describe_slice(*where)}; check its names."
    return Outcome(gate.check_name, "fail", gate.model, message, None, None, *where)
