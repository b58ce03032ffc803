"""Findings that qualify the rank and the comparisons."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from recspark.check.outcome import Outcome
from recspark.names import listing
from recspark.result import overall

ITEM_NOISE_RATIO = 1.4  # of the margins from items and from users, which are alike where only rows are noisy


def standing_findings(metrics: pd.DataFrame, models: pd.DataFrame, comparisons: pd.DataFrame) -> Iterator[Outcome]:
    standings = models.merge(overall(metrics)[["model", "coverage", "n_truth"]], on="model")
    by_model = {row.model: row for row in standings.itertuples()}
    if arms := sorted((row for row in by_model.values() if row.is_arm), key=lambda row: str(row.model)):
        sizes = listing([f"{arm.model} ({arm.n_truth:,} ratings)" for arm in arms])
        message = (
            f"{sizes} have different users, so they count as arms of an experiment, each judged on its own users' "
            "ratings; comparing them holds only if users were assigned at random."
        )
        yield Outcome("experiment", "warn", None, message)
    for compared in overall(comparisons).itertuples():
        if compared.verdict != "inconclusive":
            yield from _disagreement(compared, by_model[compared.model], by_model[compared.baseline])
            yield from _few_items(compared)


def _disagreement(compared: Any, own: Any, baseline: Any) -> Iterator[Outcome]:
    is_ahead = own.rank < baseline.rank
    if is_ahead != (compared.verdict == "better"):
        rows = "both" if compared.method == "paired" else "each"
        reason = (
            "an arm is ranked on its own users' ratings alone, and the other model on more"
            if compared.method == "paired" and own.n_truth != baseline.n_truth
            else f"the rank also counts the rows that they skipped ({1 - own.coverage:.1%} and "
            f"{1 - baseline.coverage:.1%}), where the mean rating stands in"
        )
        message = (
            f"{own.model} ranks {'above' if is_ahead else 'below'} {baseline.model} ({own.ranking_rmse:.3f} against "
            f"{baseline.ranking_rmse:.3f}) though it is {compared.verdict} on the rows that {rows} scored "
            f"({compared.rmse_diff:+.3f}), because {reason}."
        )
        yield Outcome("rank_disagrees", "warn", own.model, message, own.ranking_rmse - baseline.ranking_rmse)


def _few_items(compared: Any) -> Iterator[Outcome]:
    user_margin = compared.rmse_diff_high - compared.rmse_diff
    if compared.item_margin > max(abs(compared.rmse_diff), ITEM_NOISE_RATIO * user_margin):
        message = (
            f"{compared.model} is {compared.verdict} than {compared.baseline} on tonight's items "
            f"({compared.rmse_diff:+.3f}), but the choice of items alone moves that by ±{compared.item_margin:.3f}; "
            "don't expect it to hold on other items or after retraining."
        )
        yield Outcome("item_noise", "warn", compared.model, message, compared.rmse_diff, compared.item_margin)
