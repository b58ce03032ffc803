"""Each model's largest errors."""

import pandas as pd
from pyspark.sql import Window
from pyspark.sql import functions as F

from recspark.aggregate.histogram import bin_start
from recspark.aggregate.popularity import BUCKET
from recspark.align.lookups import Lookup
from recspark.align.pivot import Aligned, double
from recspark.engine.settings import reduced


def worst_errors(aligned: Aligned, popularity: Lookup, histogram: pd.DataFrame, count: int) -> pd.DataFrame:
    """The histogram tells how large an error must be to qualify, so that only a few rows are sorted."""
    bins = histogram.groupby(["model", "error_bin"], as_index=False)[["n"]].sum().iloc[::-1]
    needed = bins[bins.groupby("model")["n"].cumsum() - bins["n"] < count].groupby("model")["error_bin"].min()
    floors = dict(zip(needed.index, bin_start(needed.to_numpy()) * (1 - 1e-9), strict=True))
    floor = f"CASE model {' '.join(f'WHEN {model} THEN {double(size)}' for model, size in floors.items())} END"

    lowest = double(min(floors.values()))
    errors = (f"abs({aligned.clipped(f'prediction_{slot}')} - rating)" for slot in aligned.blocks.slots)
    rows = aligned.rows.coalesce(reduced(aligned.partitions)).where(" OR ".join(f"{e} >= {lowest}" for e in errors))
    candidates = aligned.by_model(rows, "user_id", "item_id", "rating").where(f"abs(prediction - rating) >= {floor}")
    candidates = candidates.selectExpr(
        "*",
        "abs(prediction - rating) AS size",
        "cast(user_id AS string) AS user_text",
        "cast(item_id AS string) AS item_text",
    )
    # Ties go by the ids' text, so that their storage type doesn't change the list.
    order = Window.partitionBy("model").orderBy(F.desc("size"), "user_text", "item_text", "rating", "prediction")
    worst = popularity.join(candidates.withColumn("rank", F.row_number().over(order)).where(f"rank <= {count}"))
    ids = "user_text AS user_id", "item_text AS item_id"
    return worst.selectExpr(
        "model", "rank", *ids, "rating", "prediction", "prediction - rating AS error", BUCKET
    ).toPandas()
