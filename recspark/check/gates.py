"""Applies the configured gates."""

import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import islice
from typing import Any

import pandas as pd

from recspark.check.outcome import Outcome
from recspark.config.gates import PAIRED_METRICS, Gate
from recspark.names import ALL, describe_slice
from recspark.tables import SLICE

# Given a number of days, the pooled metrics of that window's passing dates, and then those of older ones.
Earlier = Callable[[int], Iterable[pd.DataFrame]]

_MOST_STANDARDS = 30  # how far back to look for a model or slice that the window lacks
_ROUNDING = 1e-12
_REFERENCES = {"baseline": "the baseline", "previous": "earlier dates"}


def apply_gate(gate: Gate, tables: Mapping[str, pd.DataFrame], baseline: str, earlier: Earlier) -> Iterator[Outcome]:
    name = gate.name or gate.metric + (f"_vs_{gate.against}" if gate.against else "")
    rows = _selected(gate, tables, baseline)
    if rows.empty:
        where = gate.segment, gate.segment_value or ALL, gate.popularity_bucket
        model = gate.model or ("any other model" if gate.against == "baseline" else "any model")
        message = f"The gate on {gate.metric} matches nothing: {model} on {describe_slice(*where)}; check its names."
        yield Outcome(name, "fail", gate.model, message, None, None, *where)
        return

    rows = rows.assign(value=rows[gate.metric], is_new=False)
    if gate.against == "baseline" and gate.metric in PAIRED_METRICS:
        rows["value"] = _lookup(rows, tables["comparisons"], ["model", *SLICE], f"{gate.metric}_diff")
    elif gate.against == "baseline":
        rows["value"] -= _lookup(rows, tables["metrics"][tables["metrics"]["model"] == baseline], SLICE, gate.metric)
    elif gate.against == "previous":
        before = pd.Series(float("nan"), rows.index)
        for standard in islice(earlier(gate.days), _MOST_STANDARDS):
            before = before.fillna(_lookup(rows, standard, ["model", *SLICE], gate.metric))
            if before.notna().all():
                break
        rows = rows.assign(value=rows["value"] - before, is_new=rows["value"].notna() & before.isna())
    for row in rows[["model", *SLICE, "value", "is_new"]].to_dict("records"):
        yield _judge(gate, name, row)


def _selected(gate: Gate, tables: Mapping[str, pd.DataFrame], baseline: str) -> pd.DataFrame:
    rows = tables["metrics"]
    wanted = {"model": gate.model, **{column: getattr(gate, column) for column in SLICE}}
    for column, value in wanted.items():
        rows = rows if value is None else rows[rows[column] == value]
    rows = rows[rows["n_truth"] >= gate.min_rows]
    if gate.against == "baseline":
        rows = rows[rows["model"] != baseline]
    return rows.merge(tables["models"], on="model") if gate.is_per_model else rows.reset_index(drop=True)


def _lookup(rows: pd.DataFrame, table: pd.DataFrame, keys: list[str], column: str) -> "pd.Series[float]":
    return rows[keys].merge(table[[*keys, column]], on=keys, how="left")[column].astype(float)


def _judge(gate: Gate, name: str, row: Mapping[Any, Any]) -> Outcome:
    where, value = [row[column] for column in SLICE], row["value"]
    subject = f"{row['model']}: {gate.metric} on {describe_slice(*where)}"
    limits = [
        (bound, word, is_broken, slack)
        for bound, word, is_broken, slack in zip(
            gate.bounds, ("minimum", "maximum"), (operator.lt, operator.gt), (-_ROUNDING, _ROUNDING), strict=True
        )
        if bound is not None
    ]
    outcome = Outcome(name, "fail", row["model"], "", None, limits[-1][0], *where)
    if row["is_new"]:
        return replace(outcome, status="skip", message=f"{subject} has no earlier passing date to compare with.")
    if pd.isna(value):
        return replace(outcome, message=f"{subject} is undefined, so it can't pass; look at the slice's coverage.")

    broken = [(bound, word) for bound, word, is_broken, slack in limits if is_broken(value, bound + slack)]
    bound, word = broken[0] if broken else limits[-1][:2]
    amount = f"differs from {_REFERENCES[gate.against]} by {value:+.4g}" if gate.against else f"is {value:.4g}"
    message = f"{subject} {amount}, {'past' if broken else 'within'} the {word} of {bound:g}."
    return replace(outcome, status="fail" if broken else "pass", message=message, value=value, threshold=bound)
