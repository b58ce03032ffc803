"""The `metrics` table."""

import numpy as np
import pandas as pd

from recspark.finish.rollup import Slices
from recspark.result import overall
from recspark.stats.inference import jackknife, mean, root_mean, variance
from recspark.tables import FORMULAS


def slice_sums(slices: Slices, slot: int, centre: float) -> pd.DataFrame:
    """One model's sums and intervals."""
    weight, squared, absolute = (slices.by_fold(name, slot) for name in ("weight", "squared", "absolute"))
    n, total_weight, offsets = slices.total("n", slot), weight.sum(axis=1), slices.total("offset", slot)
    columns = {
        "n_truth": slices.total("truth_n", slot),
        "n": n,
        "sum_weight": total_weight,
        "sum_error": slices.total("error", slot),
        "sum_squared_error": squared.sum(axis=1),
        "sum_absolute_error": absolute.sum(axis=1),
        "mean_rating": centre + offsets / total_weight,
        "rating_variance": variance(total_weight, offsets, slices.total("offset_squared", slot)),
        "max_error": np.where(n > 0, slices.largest_error(slot), np.nan),
        **jackknife(root_mean, weight, squared).interval("rmse", floor=0),
        **jackknife(mean, weight, absolute).interval("mae", floor=0),
    }
    return slices.published(columns, slot)


def metrics_table(sums: pd.DataFrame) -> pd.DataFrame:
    metrics = sums.assign(**{name: sums.eval(formula, engine="python") for name, formula in FORMULAS.items()})
    model_total = metrics["model"].map(overall(metrics).set_index("model")["sum_squared_error"])
    return metrics.assign(error_share=metrics["sum_squared_error"] / model_total)
