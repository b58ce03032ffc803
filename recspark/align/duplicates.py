"""Applies the duplicates policy to the keys that have more than one row in a source."""

from dataclasses import replace

from pyspark.sql import DataFrame, Row, Window
from pyspark.sql import functions as F

from recspark.align.pivot import TRUTH, Aligned, pivot, stacked_sources
from recspark.bind.binding import Input
from recspark.bind.inputs import Inputs
from recspark.bind.roles import DEFAULT_MODEL
from recspark.engine.workspace import Workspace
from recspark.errors import InputError


def resolve_duplicates(workspace: Workspace, inputs: Inputs, aligned: Aligned) -> tuple[Aligned, dict[int, int]]:
    """The repaired rows, and how many rows collapsed per model position (or TRUTH)."""
    keys = list(inputs.keys)
    contested = workspace.keep(aligned.rows.where("has_duplicates").select(*keys).distinct())
    contested.count()  # once its size is known, Spark broadcasts it if it is small
    rows = stacked_sources(inputs, aligned.blocks).join(contested, keys, "left_semi")
    resolved = workspace.keep(_resolved(rows.repartition(aligned.partitions, "user_id"), [*keys, "model"]))

    totals = resolved.groupBy("model").agg(F.expr("sum(copies - 1)"), F.expr("count_if(conflict)")).collect()
    for model, _, conflicts in sorted(totals):
        if conflicts:
            shown = resolved.where(f"conflict AND model = {model}").orderBy(*keys).limit(3).collect()
            raise _conflict(inputs, None if model == TRUTH else aligned.blocks.models[model], conflicts, shown)

    repaired = pivot(resolved, inputs, aligned.blocks, aligned.partitions)
    merged = aligned.rows.join(contested, keys, "left_anti").unionByName(repaired)
    return replace(aligned, rows=workspace.keep(merged)), {model: collapsed for model, collapsed, _ in totals}


def unique_labels(source: Input, rows: DataFrame, keys: dict[str, str], labels: dict[str, str]) -> DataFrame:
    """A row per key. `keys` and `labels` map columns to the names that users know."""
    distinct = rows.dropna(subset=list(keys)).select(*keys, *labels).distinct()
    if shown := distinct.groupBy(*keys).count().where("count > 1").orderBy(*keys).limit(3).collect():
        raise InputError(
            f"{source}: rows with the same key disagree about {' or '.join(labels.values())}: "
            f"{'; '.join(_key(keys, row) for row in shown)}. Keep one row per key, with `where` or at the source."
        )
    return distinct


def latest_rows(rows: DataFrame, groups: list[str]) -> DataFrame:
    """Adds `is_latest`. Where there are no timestamps, every row is."""
    return rows.withColumn("is_latest", F.col("recency").eqNullSafe(F.max("recency").over(Window.partitionBy(*groups))))


def _resolved(rows: DataFrame, groups: list[str]) -> DataFrame:
    # Identical rows collapse first, so that loading a file twice doesn't move a mean.
    distinct = rows.groupBy(*groups, "value", "weight", "recency", "strict").agg(F.expr("count(1) AS copies"))
    aggregates = [
        # A row that weighs nothing counts only if there is no other.
        "coalesce(avg(if(is_latest AND weight > 0, value, NULL)), avg(if(is_latest, value, NULL))) AS value",
        "coalesce(avg(if(is_latest AND weight > 0, weight, NULL)), 0) AS weight",
        "sum(copies) AS copies",
        "min(value) AS low",
        "max(value) AS high",
        "bool_or(strict) AND (min(value) < max(value) OR min(weight) < max(weight)) AS conflict",
    ]
    return latest_rows(distinct, groups).groupBy(*groups).agg(*map(F.expr, aggregates))


def _conflict(inputs: Inputs, model: str | None, count: int, shown: list[Row]) -> InputError:
    subject = str(inputs.truth) if model is None else f"predictions of model {model!r}"
    found = "; ".join(
        f"{_key(inputs.keys, row)} has " + (f"{row.low} and {row.high}" if row.low < row.high else "two weights")
        for row in shown
    )
    if model == DEFAULT_MODEL and len(inputs.predictions) > 1:
        found += ". If the sources are different models, give each a `model` in the config"
    return InputError(
        f"{subject}: conflicting duplicates for {count:,} key(s): {found}. Set `duplicates: mean`, "
        "map a `timestamp` column to keep the latest, or list what tells the rows apart under `keys`."
    )


def _key(keys: dict[str, str], row: Row) -> str:
    return ", ".join(f"{name} {row[column]!r}" for column, name in keys.items())
