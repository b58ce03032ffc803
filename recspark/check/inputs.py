"""Findings about the sources, which hold for every model."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from recspark.check.outcome import Outcome
from recspark.names import ALL, COLD, MISSING, cross_label, listing, user_segments

LEAKED_SHARE = INVALID_SHARE = 0.01
LOWEST_MATCH = 0.5


def input_findings(run: Mapping[str, Any]) -> Iterator[Outcome]:
    invalid = run["n_truth_invalid"] / (run["n_truth"] + run["n_truth_invalid"])
    if invalid > INVALID_SHARE:
        message = (
            f"{run['n_truth_invalid']:,} truth rows ({invalid:.1%}) have no usable id, rating or weight and were "
            "left out; check the job that writes them."
        )
        yield Outcome("invalid_truth", "warn", None, message, invalid, INVALID_SHARE)
    yield from _leakage(run)
    yield from _poor_match("history_mismatch", "history", run["history_match"], COLD)
    yield from _poor_match("users_mismatch", "users", run["users_match"], MISSING)
    yield from _poor_match("items_mismatch", "items", run["items_match"], MISSING)


def similar_values(metrics: pd.DataFrame, run: Mapping[str, Any]) -> Iterator[Outcome]:
    """`iOS` and `ios` may be one thing or two, so they stay apart."""
    config = json.loads(run["config"])
    alone = {parts[0]["name"] for parts in config.get("segments", []) if len(parts) == 1}
    crosses = [[part["name"] for part in parts] for parts in config.get("segments", [])]
    segments = {cross_label(names) for names in crosses if len(names) == 1 or not alone.issuperset(names)}
    values = metrics[["segment", "segment_value"]].drop_duplicates()
    for segment in sorted(segments - user_segments(config)):
        spellings = defaultdict(list)
        for value in sorted(values.loc[values["segment"] == segment, "segment_value"]):
            spellings[value.casefold()].append(repr(value))
        if groups := [listing(group) for group in spellings.values() if len(group) > 1]:
            message = (
                f"{segment} has values that differ only by case, and they count apart: {'; '.join(groups[:3])}"
                f"{'; ...' * (len(groups) > 3)}. If they mean the same, use lower() in the segment's `expr`."
            )
            yield Outcome("similar_values", "warn", None, message, len(groups), 0, segment, ALL, ALL)


def _leakage(run: Mapping[str, Any]) -> Iterator[Outcome]:
    if (pairs := run["n_truth_in_history"]) is not None:
        leaked = pairs / run["n_truth"]
        message = (
            f"{pairs:,} truth pairs ({leaked:.1%}) are also in history, so models may have trained on the answers; "
            "check where history ends."
        )
    else:
        leaked = run["history_overlap"] or 0
        message = (
            f"history seems to hold {leaked:.0%} of tonight's truth rows, so their items never count as cold and "
            "models may have trained on the answers; end history before truth starts, or confirm with overfit_check."
        )
    if leaked > LEAKED_SHARE:
        yield Outcome("leakage", "warn", None, message, leaked, LEAKED_SHARE)


def _poor_match(name: str, source: str, share: float | None, label: str) -> Iterator[Outcome]:
    if share is not None and share < LOWEST_MATCH:
        message = (
            f"{source} matches only {share:.1%} of truth's rows, so the other {1 - share:.1%} count as {label}; "
            "check that it is complete and uses the same ids."
        )
        yield Outcome(name, "warn", None, message, share, LOWEST_MATCH)
