"""Joins history by user and item: truth that leaked into it, and each model's error on its training pairs."""

import pandas as pd
from pyspark.sql import functions as F

from recspark.align.lookups import with_key_types
from recspark.align.pivot import Aligned
from recspark.bind.binding import Input

_PAIR = ["user_id", "item_id"]


def overlap_with_history(aligned: Aligned, history: Input) -> pd.DataFrame:
    """A row per block, with `n_truth_in_history` and `train_rmse_<slot>`."""
    pairs = with_key_types(history.frame.selectExpr(*_PAIR, "value"), _PAIR, aligned.rows)
    trained = pairs.repartition(aligned.partitions, "user_id").groupBy(*_PAIR).agg(F.expr("avg(value) AS trained_on"))
    rows = aligned.rows.join(trained.withColumn("is_known", F.lit(True)).hint("shuffle_hash"), _PAIR, "left")
    sums = ["count_if(rating IS NOT NULL AND is_known) AS n_truth_in_history"]
    for slot in aligned.blocks.slots:
        error = f"{aligned.clipped(f'prediction_{slot}')} - trained_on"
        sums.append(f"sqrt(avg(if(rating IS NULL, pow({error}, 2), NULL))) AS train_rmse_{slot}")
    return rows.groupBy("block").agg(*map(F.expr, sums)).toPandas()
