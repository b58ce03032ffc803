"""Ranks the models on all their truth rows, and finds those that the data can't tell from the best."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from recspark.finish.rollup import Slices
from recspark.stats.arrays import Floats
from recspark.stats.inference import jackknife, root_mean

MISS_RATE = 0.05  # how often the truly best model may be left out of the tied


@dataclass(frozen=True)
class Served:
    """Weight and squared error per fold, where the mean rating stands in for each prediction that is missing."""

    weight: Floats
    squared: Floats

    @classmethod
    def of(cls, slices: Slices, slot: int, mean_offset: float) -> Served:
        """`mean_offset` is the mean rating, less the centre that the sums were taken around."""

        def skipped(name: str) -> Floats:
            return slices.overall_by_fold(f"truth_{name}", slot) - slices.overall_by_fold(name, slot)

        fallback = skipped("offset_squared") - 2 * mean_offset * skipped("offset") + mean_offset**2 * skipped("weight")
        fallback = np.where(skipped("n") > 0, np.maximum(fallback, 0), 0)  # the rest is rounding
        return cls(slices.overall_by_fold("truth_weight", slot), slices.overall_by_fold("squared", slot) + fallback)

    @property
    def rmse(self) -> float:
        return float(root_mean(self.weight.sum(), self.squared.sum()))


def ranking(models: dict[str, Served]) -> pd.DataFrame:
    """`rank`, `ranking_rmse` and `tied_with_best`, by model."""
    scores = {model: served.rmse for model, served in models.items() if np.isfinite(served.rmse)}
    # Rounded, so that equal models keep their order however the sums were added up.
    order = sorted(scores, key=lambda model: (float(f"{scores[model]:.12g}"), model))
    columns = {
        "rank": np.arange(len(order)) + 1,
        "ranking_rmse": [scores[model] for model in order],
        "tied_with_best": _ties([models[model] for model in order]) if order else [],
    }
    return pd.DataFrame(columns, index=order)


def _ties(in_order: list[Served]) -> list[bool]:
    """Any rival may beat the truly best model by luck, so they share the miss rate (Bonferroni)."""
    weight, squared = np.array([s.weight for s in in_order]), np.array([s.squared for s in in_order])
    best_weight, best_squared = (np.broadcast_to(sums[0], sums.shape) for sums in (weight, squared))
    behind = jackknife(
        lambda w, own, best_w, best: root_mean(w, own) - root_mean(best_w, best),
        weight,
        squared,
        best_weight,
        best_squared,
        others=best_weight,
    )
    # At least halved, so that with two models a tie agrees with their two-sided comparison.
    level = MISS_RATE / max(len(in_order) - 1, 2)
    return [not p < level for p in behind.p_above_zero()]
