"""The join: one shuffle that puts a key's rating and all its predictions into one row."""

from dataclasses import dataclass

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from recspark.align.blocks import Blocks
from recspark.bind.inputs import Inputs
from recspark.read.table import stack

TRUTH = -1
NO_ARM = -1  # among a row's `owners`


@dataclass(frozen=True)
class Aligned:
    """A row per key and block: the keys, `block`, `rating`, `weight`, `prediction_<slot>` and `has_duplicates`.

    A rating or a prediction is null where its source has no valid row for the key.
    """

    rows: DataFrame
    blocks: Blocks
    partitions: int
    is_weighted: bool
    clip: tuple[float, float] | None
    has_owners: bool = False  # see arms.py

    def weighted(self, value: str) -> str:
        return f"weight * ({value})" if self.is_weighted else value

    def total_weight(self, value: str) -> str:
        """SQL for the weight of the rows where `value` is not null."""
        return f"sum(if({value} IS NULL, NULL, weight))" if self.is_weighted else f"count({value})"

    def clipped(self, prediction: str) -> str:
        if not self.clip:
            return prediction
        low, high = map(double, self.clip)
        return f"CASE WHEN {prediction} < {low} THEN {low} WHEN {prediction} > {high} THEN {high} ELSE {prediction} END"

    def errors(self) -> list[str]:
        return [f"{self.clipped(f'prediction_{slot}')} - rating AS error_{slot}" for slot in self.blocks.slots]

    def owns(self, slot: int) -> str:
        """SQL for whether the row is one of the slot's own, in an experiment."""
        return f"array_contains(owners, {f'block * {self.blocks.challengers} + {slot}' if slot else 0})"

    def by_model(self, rows: DataFrame, *columns: str) -> DataFrame:
        """A row per prediction: `model` (its position in the blocks), `raw`, `prediction` and `columns`."""
        slots = self.blocks.slots
        challengers = " ".join(f"WHEN {slot} THEN prediction_{slot}" for slot in slots[1:])
        # Unlike stack(), exploding a constant allocates nothing per row.
        stacked = rows.selectExpr("*", f"explode(array({', '.join(map(str, slots))})) AS slot").selectExpr(
            f"if(slot = 0, 0, block * {self.blocks.challengers} + slot) AS model",
            f"CASE slot WHEN 0 THEN if(block = 0, prediction_0, NULL) {challengers} END AS raw",
            *columns,
        )
        return stacked.where("raw IS NOT NULL").withColumn("prediction", F.expr(self.clipped("raw")))


def double(value: float) -> str:
    """A SQL literal that Spark won't read as a decimal."""
    return f"cast('{float(value)!r}' AS double)"


def valid_rows(frame: DataFrame, keys: list[str]) -> DataFrame:
    return frame.where(" AND ".join(f"{name} IS NOT NULL" for name in (*keys, "value", "weight")))


def stacked_sources(inputs: Inputs, blocks: Blocks) -> DataFrame:
    """The valid rows of truth and predictions. `model` is the model's position in the blocks, or TRUTH."""
    keys = list(inputs.keys)
    columns = [*keys, "value", "weight", "recency", "strict"]
    predictions = stack([valid_rows(source.frame, keys).select(*columns, "model") for source in inputs.predictions])
    truth = valid_rows(inputs.truth.frame, keys).select(*columns, F.lit(TRUTH).alias("model"))
    return truth.union(predictions.select(*columns, position_of(blocks.models).alias("model")))


def pivot(rows: DataFrame, inputs: Inputs, blocks: Blocks, partitions: int) -> DataFrame:
    """Duplicates are only counted here. They are rare, so `duplicates` repairs the keys that have any."""
    keys = list(inputs.keys)
    # By user alone, so that per-user sums and the join with users need no shuffle of their own.
    shuffled = rows.select(*keys, "model", "value", *["weight"] * inputs.is_weighted).repartition(partitions, "user_id")
    slot, groups = "model", keys
    if blocks.count > 1:
        own_block = f"array(cast((model - 1) div {blocks.challengers} AS int))"
        every_block = f"array({', '.join(map(str, range(blocks.count)))})"
        shuffled = shuffled.selectExpr(
            "*",
            f"if(model > 0, (model - 1) % {blocks.challengers} + 1, model) AS slot",
            f"explode(if(model > 0, {own_block}, {every_block})) AS block",
        )
        slot, groups = "slot", [*keys, "block"]

    values = {"rating": TRUTH} | {f"prediction_{position}": position for position in blocks.slots}
    aggregates = [f"max(if({slot} = {position}, value, NULL)) AS {name}" for name, position in values.items()]
    aggregates += [f"max(if({slot} = {TRUTH}, weight, NULL)) AS weight"] * inputs.is_weighted
    filled = " + ".join(f"cast({name} IS NOT NULL AS int)" for name in values)
    return (
        shuffled.groupBy(*groups)
        .agg(*map(F.expr, aggregates), F.expr("count(1) AS rows"))
        .selectExpr(
            *keys,
            "block" if blocks.count > 1 else "0 AS block",
            *values,
            *["weight"] * inputs.is_weighted,
            f"rows > {filled} AS has_duplicates",
        )
    )


def position_of(models: list[str], first: int = 0) -> Column:
    """A binary search, so that a row's cost barely grows with the models."""
    if len(models) <= 4:
        position = F.when(F.col("model") == models[0], first)
        for offset, model in enumerate(models[1:], 1):
            position = position.when(F.col("model") == model, first + offset)
        return position
    # The baseline is out of order. The rest are sorted by code point, as Spark compares text.
    half = max(len(models) // 2, 1) if first else 1
    below = F.col("model") < models[half] if first else F.col("model") == models[0]
    return F.when(below, position_of(models[:half], first)).otherwise(position_of(models[half:], first + half))
