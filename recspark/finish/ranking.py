"""Ranks models by RMSE, in a way that skipping hard rows can't improve."""

import numpy as np
import pandas as pd

from recspark.finish.distribution import ErrorSizes


def ranking(sizes: dict[str, ErrorSizes]) -> pd.DataFrame:
    """`rank` and `ranking_rmse` of the models that scored rows.

    To pass a rival that scored k more rows, a model must beat the rival's RMSE without the rival's k worst rows:
    that is the most that skipping could have gained. If it doesn't, it ranks as no better than the rival.
    With weights, k is an amount of weight.
    """
    weights = {model: _rounded(errors.weight.sum()) for model, errors in sizes.items() if errors.weight.sum() > 0}
    scores: dict[str, float] = {}
    for model in sorted(weights, key=lambda model: -weights[model]):
        rmse = score = _rmse_without_worst(sizes[model], 0)
        for rival, rival_score in scores.items():
            extra = weights[rival] - weights[model]
            if extra and rival_score > score and not rmse < _rmse_without_worst(sizes[rival], extra) * (1 - 1e-9):
                score = rival_score
        scores[model] = score
    order = sorted(scores, key=lambda model: (_rounded(scores[model]), -weights[model], model))
    return pd.DataFrame({"rank": np.arange(len(order)) + 1, "ranking_rmse": [scores[m] for m in order]}, index=order)


def _rmse_without_worst(errors: ErrorSizes, weight: float) -> float:
    squared = errors.squared.sum() - errors.squared_in_worst(weight, errors.weight)
    return float(np.sqrt(np.maximum(squared, 0) / (errors.weight.sum() - weight)))


def _rounded(total: float) -> float:
    """The same in whichever order it was added up."""
    return float(f"{total:.12g}")
