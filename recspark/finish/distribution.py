"""What the histogram tells: quantiles of the error, the spread of predictions, and calibration."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from recspark.aggregate.histogram import GROWTH, PredictionBins, bin_start
from recspark.stats.arrays import Floats
from recspark.stats.inference import variance


@dataclass(frozen=True)
class ErrorSizes:
    """One model's rows in bins of absolute error, largest first."""

    n: Floats
    weight: Floats
    squared: Floats
    start: Floats

    @classmethod
    def of(cls, histogram: pd.DataFrame) -> ErrorSizes:
        bins = histogram.groupby("error_bin")[["n", "weight", "squared"]].sum().iloc[::-1]
        n, weight, squared = bins.to_numpy(float).T
        return cls(n, weight, squared, bin_start(bins.index.to_numpy()))

    def quantile(self, share: float) -> float:
        """The smallest error that this share of the rows stays within, to the width of a bin."""
        rows_above = self.n.sum() - np.ceil(round(share * self.n.sum(), 6))
        at = np.searchsorted(self.n.cumsum(), rows_above, side="right")
        return float(np.sqrt(self.squared[at] / self.weight[at]) if self.weight[at] else self.start[at])

    def squared_in_worst(self, rows: float) -> float:
        """An upper bound on the squared error of this many of the worst rows."""
        taken = np.clip((rows - self.n.cumsum() + self.n) / self.n, 0, 1)
        squared = np.minimum(self.squared, taken * self.weight * (self.start * GROWTH) ** 2)
        return float(np.where(taken == 1, self.squared, squared).sum())


def describe(histogram: pd.DataFrame) -> dict[str, float]:
    """One model's columns of the `models` table."""
    sizes = ErrorSizes.of(histogram)
    weight, offsets, squared_offsets = histogram[["weight", "offset", "offset_squared"]].sum().to_numpy(float)
    return {
        **{f"abs_error_p{percent}": sizes.quantile(percent / 100) for percent in (50, 90, 99)},
        "worst_1pct_share": float(sizes.squared_in_worst(np.ceil(sizes.n.sum() / 100)) / sizes.squared.sum()),
        "prediction_min": histogram["lowest"].min(),
        "prediction_max": histogram["highest"].max(),
        "prediction_std": float(np.sqrt(variance(weight, offsets, squared_offsets))),
        "n_out_of_scale": histogram["n_out_of_scale"].sum(),
    }


def calibration_table(histogram: pd.DataFrame, bins: PredictionBins, centre: float) -> pd.DataFrame:
    how = dict.fromkeys(["n", "weight", "offset", "error"], "sum") | {"lowest": "min", "highest": "max"}
    sums = histogram.groupby(["model", "prediction_bin"], as_index=False).agg(how)
    position = sums["prediction_bin"]
    return sums.assign(
        bin_low=bins.edge(position).where(position >= 0, sums["lowest"]),
        bin_high=bins.edge(position + 1).where(position < bins.count, sums["highest"]),
        mean_prediction=centre + sums["offset"] / sums["weight"],
        mean_rating=centre + (sums["offset"] - sums["error"]) / sums["weight"],
    )
