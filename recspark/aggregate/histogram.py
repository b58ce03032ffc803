"""Counts each model's rows by size of error and by prediction: quantiles and calibration in one pass."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from recspark.aggregate.sums import named
from recspark.align.pivot import Aligned, double
from recspark.align.survey import Ratings
from recspark.engine.settings import reduced

GROWTH = 1.01  # each error bin ends at this multiple of its start, which bounds the error of a quantile
_SMALLEST_ERROR, _LARGEST_ERROR = 1e-12, 1e150


@dataclass(frozen=True)
class PredictionBins:
    """Bins 0 to `count - 1` span the ratings; -1 and `count` take what falls outside."""

    start: float
    width: float
    count: int

    @classmethod
    def spanning(cls, low: float, high: float) -> PredictionBins:
        """About ten, with round edges."""
        rough = (high - low or 1) / 10
        width = min(w for step in (1, 2, 5, 10) if (w := step * 10.0 ** math.floor(math.log10(rough))) >= rough * 0.999)
        start = math.floor(round(low / width, 6)) * width
        return cls(start, width, max(math.ceil(round((high - start) / width, 6)), 1))

    def edge(self, position: pd.Series[int]) -> pd.Series[float]:
        return (self.start + position * self.width).round(12)


def bin_start(error_bin: NDArray[np.int64]) -> NDArray[np.float64]:
    return np.where(error_bin > math.log(_SMALLEST_ERROR, GROWTH), GROWTH ** error_bin.astype(float), 0)


def histogram(
    aligned: Aligned, ratings: Ratings, bins: PredictionBins, scale: tuple[float, float] | None
) -> pd.DataFrame:
    """A row per `model` position, `error_bin` and `prediction_bin`. Offsets are from the ratings' centre."""
    rows = aligned.rows.coalesce(reduced(aligned.partitions)).where("rating IS NOT NULL")
    size = f"least(greatest(abs(prediction - rating), {double(_SMALLEST_ERROR)}), {double(_LARGEST_ERROR)})"
    position = f"(prediction - {double(bins.start)}) * {double(1 / bins.width)}"
    binned = aligned.by_model(rows, "rating", *["weight"] * aligned.is_weighted).selectExpr(
        "*",
        f"prediction - {double(ratings.centre)} AS offset",
        f"floor(ln({size}) * {double(1 / math.log(GROWTH))}) AS error_bin",
        f"CASE WHEN {position} < 0 THEN -1 WHEN {position} > {bins.count} THEN {bins.count} "
        f"ELSE least(cast({position} AS int), {bins.count - 1}) END AS prediction_bin",
    )
    outside = f"raw < {double(scale[0])} OR raw > {double(scale[1])}" if scale else "false"
    sums = {
        "n": "count(1)",
        "weight": aligned.total_weight("rating"),
        "squared": f"sum({aligned.weighted('(prediction - rating) * (prediction - rating)')})",
        "error": f"sum({aligned.weighted('prediction - rating')})",
        "offset": f"sum({aligned.weighted('offset')})",
        "offset_squared": f"sum({aligned.weighted('offset * offset')})",
        "lowest": "min(prediction)",
        "highest": "max(prediction)",
        "n_out_of_scale": f"count_if({outside})",
    }
    groups = binned.groupBy("model", "error_bin", "prediction_bin")
    return groups.agg(*named(sums)).toPandas()
