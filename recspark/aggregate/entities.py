"""Means of per-user and per-item errors, and the row counts that ride along with the first."""

import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from recspark.align.pivot import Aligned
from recspark.engine.settings import reduced


def per_user(aligned: Aligned) -> pd.DataFrame:
    """A row per block. `keys_<slot>` counts a model's distinct valid keys, matched or not."""
    counts = {"n_truth": "count(rating)", "contested": "count_if(has_duplicates)"}
    counts |= {f"keys_{slot}": f"count(prediction_{slot})" for slot in aligned.blocks.slots}
    return _means(aligned, aligned.rows, "user", counts)


def per_item(aligned: Aligned) -> pd.DataFrame:
    # Fewer partitions repeat each item's partial sums less often.
    return _means(aligned, aligned.rows.coalesce(reduced(aligned.partitions)), "item", {})


def _means(aligned: Aligned, rows: DataFrame, entity: str, counts: dict[str, str]) -> pd.DataFrame:
    sums = [f"{count} AS {name}" for name, count in counts.items()]
    means = [f"sum({name}) AS {name}" for name in counts]
    for slot in aligned.blocks.slots:
        error = f"error_{slot}"
        weight = f"nullif({aligned.total_weight(error)}, 0)"
        sums += [
            f"count({error}) AS n_{slot}",
            f"sqrt(sum({aligned.weighted(f'{error} * {error}')}) / {weight}) AS rmse_{slot}",
            f"sum({aligned.weighted(f'abs({error})')}) / {weight} AS mae_{slot}",
        ]
        means += [
            f"count_if(n_{slot} > 0) AS n_{entity}s_{slot}",
            f"avg(rmse_{slot}) AS {entity}_rmse_{slot}",
            f"avg(mae_{slot}) AS {entity}_mae_{slot}",
        ]
    each = rows.selectExpr("*", *aligned.errors()).groupBy("block", f"{entity}_id").agg(*map(F.expr, sums))
    return each.groupBy("block").agg(*map(F.expr, means)).toPandas()
