"""What needs sums per user or per item, and the row counts that ride along with the first."""

import pandas as pd
from pyspark.sql import DataFrame

from recspark.aggregate.sums import named
from recspark.align.pivot import Aligned
from recspark.engine.settings import reduced

Aggregates = dict[str, str]


def per_user(aligned: Aligned) -> pd.DataFrame:
    """A row per block. `keys_<slot>` counts a model's valid keys, and `reach_<slot>` truth's users with one."""
    counts = {"n_truth": "count(rating)", "contested": "count_if(has_duplicates)"}
    counts |= {f"keys_{slot}": f"count(prediction_{slot})" for slot in aligned.blocks.slots}
    totals = {name: f"sum({name})" for name in counts} | {"raters": "count_if(n_truth > 0)"}
    totals |= {f"reach_{slot}": f"count_if(n_truth > 0 AND keys_{slot} > 0)" for slot in aligned.blocks.slots}
    return _means(aligned, aligned.rows, "user", counts, totals)


def per_item(aligned: Aligned) -> pd.DataFrame:
    """A row per block. `item_error_<slot>` is the standard error over items of the MSE's gap to the baseline's."""
    sums: Aggregates = {}
    totals = {"item_error_0": "cast(NULL AS double)"}
    for slot in aligned.blocks.slots[1:]:
        gap, weight = f"gap_{slot}", f"paired_{slot}"
        sums[gap] = f"sum({aligned.weighted(f'error_{slot} * error_{slot} - error_0 * error_0')})"
        sums[weight] = f"cast({aligned.total_weight(f'error_{slot} + error_0')} AS double)"
        total = f"nullif(sum({weight}), 0)"
        mean = f"(sum({gap}) / {total})"
        spread = f"sum({gap} * {gap}) - 2 * {mean} * sum({gap} * {weight}) + pow({mean}, 2) * sum({weight} * {weight})"
        totals[f"item_error_{slot}"] = f"sqrt(greatest({spread}, 0)) / {total}"
    # Fewer partitions repeat each item's partial sums less often.
    return _means(aligned, aligned.rows.coalesce(reduced(aligned.partitions)), "item", sums, totals)


def _means(
    aligned: Aligned, rows: DataFrame, entity: str, more_sums: Aggregates, more_totals: Aggregates
) -> pd.DataFrame:
    """Sums per entity, and then totals over the entities."""
    sums, totals = dict(more_sums), dict(more_totals)
    for slot in aligned.blocks.slots:
        error = f"error_{slot}"
        weight = f"nullif({aligned.total_weight(error)}, 0)"
        sums[f"n_{slot}"] = f"count({error})"
        sums[f"rmse_{slot}"] = f"sqrt(sum({aligned.weighted(f'{error} * {error}')}) / {weight})"
        sums[f"mae_{slot}"] = f"sum({aligned.weighted(f'abs({error})')}) / {weight}"
        totals[f"n_{entity}s_{slot}"] = f"count_if(n_{slot} > 0)"
        totals[f"{entity}_rmse_{slot}"] = f"avg(rmse_{slot})"
        totals[f"{entity}_mae_{slot}"] = f"avg(mae_{slot})"
    each = rows.selectExpr("*", *aligned.errors()).groupBy("block", f"{entity}_id").agg(*named(sums))
    return each.groupBy("block").agg(*named(totals)).toPandas()
