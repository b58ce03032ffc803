"""What a reader should know about each model before trusting its numbers, each as one sentence."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from math import isclose, sqrt
from types import SimpleNamespace
from typing import Any

import pandas as pd

from recspark.check.outcome import Outcome
from recspark.names import ALL, COLD
from recspark.result import overall

TAIL_RATIO = 1.2
WILD_RATIO, WILD_SHARE = 1.5, 0.25
LOWEST_COVERAGE, COVERAGE_GAP = 0.95, 0.02
CONSTANT_SPREAD = 0.05
LOWEST_R2 = 0.001
SUSPICIOUS_ERROR = 0.1
OVERFIT_RATIO = 0.75
FEWEST_ROWS = 30  # below this, the shape of the errors says little


@dataclass(frozen=True)
class _Model:
    """`row` holds the model's overall `metrics` and its `models` columns. NaN compares false, so nulls stay silent."""

    row: Any
    buckets: pd.DataFrame
    run: Mapping[str, Any]
    best_coverage: float

    @property
    def ratings(self) -> str:
        return "its users' ratings" if self.row.is_arm else "the ratings"

    def warn(self, name: str, value: float, threshold: float, message: str, bucket: str = ALL) -> Outcome:
        return Outcome(name, "warn", self.row.model, f"{self.row.model} {message}", value, threshold, ALL, ALL, bucket)


def model_findings(metrics: pd.DataFrame, models: pd.DataFrame, run: Mapping[str, Any]) -> Iterator[Outcome]:
    totals = overall(metrics).merge(models.drop(columns="run_id"), on="model")
    unpopular = [*list(json.loads(run["bucket_cutoffs"]))[1:][-1:], COLD]
    buckets = metrics[(metrics["segment"] == ALL) & metrics["popularity_bucket"].isin(unpopular)]
    for values in totals.to_dict("records"):
        row = SimpleNamespace(**{str(name): value for name, value in values.items()})
        if not row.n:
            counts = f"{row.n_invalid:,} of its {row.n_predictions:,} predictions are invalid and {row.n_unmatched:,}"
            message = f"{row.model} scored no rows: {counts} match no rating; check its ids and its date."
            yield Outcome("no_predictions", "fail", row.model, message, 0, 1)
            continue
        if pd.isna(row.rmse):
            cause = (
                "its errors overflow; look at worst_errors"
                if row.sum_weight
                else "its rows all weigh 0; check the weights"
            )
            yield Outcome("undefined_error", "fail", row.model, f"{row.model} has no RMSE, because {cause}.")
            continue
        model = _Model(row, buckets[buckets["model"] == row.model], run, totals["coverage"].max())
        yield from _coverage(model)
        if row.n >= FEWEST_ROWS:
            # If these aren't ratings, whatever else their errors show is beside the point.
            yield from list(_not_ratings(model)) or [*_tail(model), *_wild(model), *_signal(model), *_too_good(model)]


def _coverage(model: _Model) -> Iterator[Outcome]:
    row = model.row
    if row.coverage < LOWEST_COVERAGE:
        message = (
            f"scored only {row.coverage:.1%} of {model.ratings}, and its RMSE says nothing about the other "
            f"{row.n_truth - row.n:,}; look at its coverage by popularity bucket."
        )
        yield model.warn("low_coverage", row.coverage, LOWEST_COVERAGE, message)
    if (gap := model.best_coverage - row.coverage) > COVERAGE_GAP:
        message = (
            f"scored {row.coverage:.1%} of {model.ratings} while another model scored {model.best_coverage:.1%}, "
            "so their RMSEs are not comparable; go by the rank, where the mean rating stands in for skipped rows."
        )
        yield model.warn("coverage_gap", gap, COVERAGE_GAP, message)


def _not_ratings(model: _Model) -> Iterator[Outcome]:
    row, low, high = model.row, model.run["rating_min"], model.run["rating_max"]
    are_clicks = (low, high) == (0, 1) and isclose(row.rating_variance, row.mean_rating * (1 - row.mean_rating))
    are_probabilities = row.prediction_min >= 0 and row.prediction_max <= 1 and row.mean_rating > 1.5
    are_scores = (
        row.abs_error_p50 > 2 * row.rating_std > 0 and not low <= row.prediction_min <= row.prediction_max <= high
    )
    if are_clicks:
        what = "is scored against ratings that are all 0 or 1, which look like clicks"
    elif are_probabilities or are_scores:
        what = (
            f"predicts {row.prediction_min:.3g} to {row.prediction_max:.3g} for ratings of {low:g} to {high:g}, "
            f"which looks like {'probabilities' if are_probabilities else 'ranking scores'}"
        )
    else:
        return
    message = f"{what}; RMSE is the wrong tool for clicks and rankings, so use log loss, AUC or NDCG."
    yield model.warn("not_ratings", row.abs_error_p50, 2 * row.rating_std, message)


def _tail(model: _Model) -> Iterator[Outcome]:
    row = model.row
    for bucket in model.buckets[model.buckets["n"] < row.n].to_dict("records"):
        rest_weight = row.sum_weight - bucket["sum_weight"]
        rest = sqrt(max(row.sum_squared_error - bucket["sum_squared_error"], 0) / rest_weight) if rest_weight > 0 else 0
        is_sure = bucket["rmse_low"] > rest or (pd.isna(bucket["rmse_low"]) and bucket["n"] >= FEWEST_ROWS)
        if is_sure and bucket["rmse"] >= TAIL_RATIO * rest > 0:
            name = bucket["popularity_bucket"]
            message = (
                f"has an RMSE of {row.rmse:.3f} overall but {bucket['rmse']:.3f} on {name} items "
                f"({bucket['n'] / row.n:.0%} of its rows), {bucket['rmse'] / rest - 1:.0%} above the rest; "
                "look at how it predicts items with little history."
            )
            yield model.warn("tail_gap", bucket["rmse"] / rest, TAIL_RATIO, message, name)


def _wild(model: _Model) -> Iterator[Outcome]:
    row = model.row
    if row.rmse_mae_ratio > WILD_RATIO and row.worst_1pct_share > WILD_SHARE:
        message = (
            f"has an RMSE ({row.rmse:.3f}) {row.rmse_mae_ratio:.1f} times its MAE ({row.mae:.3f}), because the worst "
            f"1% of rows make {row.worst_1pct_share:.0%} of its squared error; look at them in worst_errors."
        )
        yield model.warn("wild_errors", row.rmse_mae_ratio, WILD_RATIO, message)


def _signal(model: _Model) -> Iterator[Outcome]:
    row = model.row
    if row.prediction_std < CONSTANT_SPREAD * row.rating_std:
        message = (
            f"predicts nearly the same for every row (a spread of {row.prediction_std:.3f} against the ratings' "
            f"{row.rating_std:.3f}); check whether it is serving a fallback value."
        )
        yield model.warn("constant_predictions", row.prediction_std / row.rating_std, CONSTANT_SPREAD, message)
    if row.r2 < LOWEST_R2:
        message = (
            f"is no better than always predicting the mean rating (RMSE {row.rmse:.3f} against "
            f"{row.rating_std:.3f}); look at its bias ({row.bias:+.3f}) and its calibration."
        )
        yield model.warn("no_better_than_mean", row.r2, LOWEST_R2, message)


def _too_good(model: _Model) -> Iterator[Outcome]:
    row = model.row
    if row.rmse < SUSPICIOUS_ERROR * row.rating_std:
        message = (
            f"is implausibly accurate (RMSE {row.rmse:.3f} on ratings that spread by {row.rating_std:.3f}); "
            "check that it did not see these ratings in training, for example with overfit_check."
        )
        yield model.warn("implausibly_small_error", row.rmse / row.rating_std, SUSPICIOUS_ERROR, message)
    if row.train_rmse < OVERFIT_RATIO * row.rmse:
        message = (
            f"has an RMSE of {row.train_rmse:.3f} on its training pairs but {row.rmse:.3f} on new ones, "
            "so it overfits; try stronger regularisation."
        )
        yield model.warn("overfit", row.train_rmse / row.rmse, OVERFIT_RATIO, message)
