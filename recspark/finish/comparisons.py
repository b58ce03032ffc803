"""The `comparisons` table: each model against the baseline."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from recspark.finish.rollup import Slices
from recspark.stats.arrays import Floats
from recspark.stats.inference import Estimate, jackknife, mean, q_values, root_mean

FALSE_DISCOVERY_RATE = 0.05
_BASELINE = 0  # its slot


def paired_differences(slices: Slices, slot: int) -> pd.DataFrame:
    """On the rows that both scored."""
    weight = slices.by_fold("paired_weight", slot)
    squared = slices.by_fold("paired_squared", slot), slices.by_fold("baseline_squared", slot)
    absolute = slices.by_fold("paired_absolute", slot), slices.by_fold("baseline_absolute", slot)
    rmse = jackknife(lambda w, own, baseline: root_mean(w, own) - root_mean(w, baseline), weight, *squared)
    mae = jackknife(lambda w, own, baseline: mean(w, own - baseline), weight, *absolute)
    mse = mean(weight.sum(axis=1), (squared[0] - squared[1]).sum(axis=1))
    return slices.published(_columns("paired", slices.total("paired_n", slot), rmse, mae, mse), slot, _BASELINE)


def unpaired_differences(slices: Slices, slot: int) -> pd.DataFrame:
    """For two arms of an experiment, each on its own rows."""
    weight, baseline_weight = slices.by_fold("weight", slot), slices.by_fold("weight", _BASELINE)

    def difference(metric: Callable[[Floats, Floats], Floats], name: str) -> Estimate:
        return jackknife(
            lambda w, own, other_w, other: metric(w, own) - metric(other_w, other),
            weight,
            slices.by_fold(name, slot),
            baseline_weight,
            slices.by_fold(name, _BASELINE),
            others=baseline_weight,
        )

    n = slices.total("n", slot) + slices.total("n", _BASELINE)
    rmse, mae, mse = difference(root_mean, "squared"), difference(mean, "absolute"), difference(mean, "squared").value
    return slices.published(_columns("unpaired", n, rmse, mae, mse), slot, _BASELINE)


def _columns(method: str, n: Floats, rmse: Estimate, mae: Estimate, mse: Floats) -> dict[str, Floats | str]:
    return {
        "method": method,
        "n": n,
        "rmse_diff": rmse.value,
        "mae_diff": mae.value,
        "mse_diff": mse,
        "p_value": rmse.p_not_zero(),
        **rmse.interval("rmse_diff"),
        **mae.interval("mae_diff"),
    }


def comparisons_table(differences: pd.DataFrame, baseline: str) -> pd.DataFrame:
    """The overall tests are one family, and each model's slices another, so slices never dilute the first."""
    family = differences["model"].where(differences["terms"].map(bool), "")
    q = differences["p_value"].groupby(family).transform(lambda p: q_values(p.to_numpy()))
    direction = np.where(differences["rmse_diff"] < 0, "better", "worse")
    verdict = np.where(q < FALSE_DISCOVERY_RATE, direction, "inconclusive")
    return differences.assign(baseline=baseline, q_value=q, verdict=verdict)


def with_item_margins(comparisons: pd.DataFrame, item_errors: pd.Series[float]) -> pd.DataFrame:
    """Adds to each overall paired row how far its RMSE difference could move with other items, 19 times in 20."""
    rmse_per_mse = comparisons["rmse_diff"] / comparisons["mse_diff"]
    margin = 1.96 * comparisons["model"].map(item_errors).astype(float) * rmse_per_mse
    is_overall = ~comparisons["terms"].map(bool) & (comparisons["method"] == "paired")
    return comparisons.assign(item_margin=margin.where(is_overall))
