"""The `comparisons` table: each model against the baseline, on the rows that both scored."""

import numpy as np
import pandas as pd

from recspark.finish.inference import jackknife, mean, q_values, root_mean
from recspark.finish.rollup import Slices

FALSE_DISCOVERY_RATE = 0.05


def paired_differences(slices: Slices, slot: int) -> pd.DataFrame:
    weight = slices.by_fold("paired_weight", slot)
    squared = slices.by_fold("paired_squared", slot), slices.by_fold("baseline_squared", slot)
    absolute = slices.by_fold("paired_absolute", slot), slices.by_fold("baseline_absolute", slot)
    rmse = jackknife(lambda w, own, baseline: root_mean(w, own) - root_mean(w, baseline), weight, *squared)
    mae = jackknife(lambda w, own, baseline: mean(w, own - baseline), weight, *absolute)
    columns = {
        "n": slices.total("paired_n", slot),
        "rmse_diff": rmse.value,
        "mae_diff": mae.value,
        "mse_diff": mean(weight.sum(axis=1), (squared[0] - squared[1]).sum(axis=1)),
        "p_value": rmse.p_not_zero(),
        **rmse.interval("rmse_diff"),
        **mae.interval("mae_diff"),
    }
    return pd.concat([slices.labels, pd.DataFrame(columns)], axis=1)[slices.labels["is_published"]]


def comparisons_table(differences: pd.DataFrame, baseline: str) -> pd.DataFrame:
    """The overall tests are one family, and each model's slices another, so slices never dilute the first."""
    family = differences["model"].where(differences["terms"].map(bool), "")
    q = differences["p_value"].groupby(family).transform(lambda p: q_values(p.to_numpy()))
    direction = np.where(differences["rmse_diff"] < 0, "better", "worse")
    verdict = np.where(q < FALSE_DISCOVERY_RATE, direction, "inconclusive")
    return differences.assign(baseline=baseline, q_value=q, verdict=verdict)
