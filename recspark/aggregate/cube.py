"""Additive sums per cuboid, label combination and fold of users: the state behind every sliced table."""

from collections.abc import Iterator
from functools import reduce

import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from recspark.aggregate import sums
from recspark.aggregate.groupings import Axis, Cuboid
from recspark.align.lookups import Lookup, integer_spelled_by
from recspark.align.pivot import NO_ARM, Aligned, double
from recspark.read.table import stack

IN_AN_ARM = "in_an_arm"
_BYTES_PER_SLOT = 14 * 8
_BYTES_PER_COLLECT = 256 * 1024**2


def labelled(rows: DataFrame, lookups: list[Lookup]) -> DataFrame:
    # Joins by user come first, while the rows are still partitioned that way.
    in_order = sorted(lookups, key=lambda lookup: (lookup.keys[0] != "user_id", len(lookup.keys)))
    return reduce(lambda frame, lookup: lookup.join(frame), in_order, rows)


def cells(
    aligned: Aligned, lookups: list[Lookup], cuboids: list[Cuboid], centre: float, n_truth: int
) -> Iterator[pd.DataFrame]:
    """The cells of every block, in as many parts as it takes to keep each part small."""
    axes = sorted(set().union(*(cuboid.axes for cuboid in cuboids)), key=lambda axis: axis.column)
    rows = labelled(aligned.rows.where("rating IS NOT NULL"), lookups)
    rows = _with_frequent_values(rows, [axis for axis in axes if axis.frequent_of])
    rows = rows.selectExpr(
        "*", f"{_user_hash(rows)} AS user_hash", f"rating - {double(centre)} AS offset", *aligned.errors()
    )
    rows = rows.withColumn("scorers", F.expr(sums.scorers(aligned)))
    cell = ["block", "cuboid", "fold", *(axis.column for axis in axes)]
    markers = [lookup.marker for lookup in lookups]
    if aligned.has_owners:
        rows = rows.withColumn(IN_AN_ARM, F.when(~F.array_contains("owners", NO_ARM), True))
        markers.append(IN_AN_ARM)
    row_sums = sums.named(sums.row_sums(aligned) | {marker: f"count({marker})" for marker in markers})
    cell_sums = sums.named(sums.cell_sums(aligned) | {marker: f"sum({marker})" for marker in markers})

    block_bytes = sum(min(cuboid.cells(), n_truth) for cuboid in cuboids) * len(aligned.blocks.slots) * _BYTES_PER_SLOT
    step = max(_BYTES_PER_COLLECT // block_bytes, 1)
    for first in range(0, aligned.blocks.count, step):
        part = _per_cuboid(rows.where(f"block >= {first} AND block < {first + step}"), cuboids, axes)
        yield part.groupBy(*cell, "scorers").agg(*row_sums).groupBy(*cell).agg(*cell_sums).toPandas()


def _user_hash(rows: DataFrame) -> str:
    """The same for 7 and "7". It is also the hash that partitioned the rows, so a partition holds few folds."""
    if dict(rows.dtypes)["user_id"] != "string":
        return "hash(user_id)"
    integer = integer_spelled_by("user_id")
    return f"if({integer} IS NULL, hash(user_id), hash({integer}))"


def _per_cuboid(rows: DataFrame, cuboids: list[Cuboid], axes: list[Axis]) -> DataFrame:
    """Repeat each row for every cuboid, with the labels that the cuboid doesn't use set to null."""
    positions = ", ".join(map(str, range(len(cuboids))))
    rows = rows.withColumn("cuboid", F.expr(f"explode(array({positions}))" if len(cuboids) > 1 else "0"))
    folds = " ".join(f"WHEN {position} THEN {cuboid.folds}" for position, cuboid in enumerate(cuboids))
    columns = {"fold": F.expr(f"pmod(user_hash, CASE cuboid {folds} END)")}
    for axis in axes:
        users = ", ".join(str(position) for position, cuboid in enumerate(cuboids) if axis in cuboid.axes)
        columns[axis.column] = F.expr(f"CASE WHEN cuboid IN ({users}) THEN {axis.column} END")
    rows = rows.withColumns(columns)
    for axis in axes:
        if axis.is_array:
            rows = rows.withColumn(axis.column, F.explode_outer(axis.column))
    return rows


def _with_frequent_values(rows: DataFrame, axes: list[Axis]) -> DataFrame:
    if not axes:
        return rows
    tops = []
    for axis in axes:
        source = str(axis.frequent_of)
        values = rows.where("block = 0").select((F.explode if axis.is_array else F.col)(source).alias("value"))
        top = values.groupBy("value").count().orderBy(F.desc("count"), "value").limit(axis.size)
        tops.append(top.select(F.lit(axis.column).alias("axis"), "value"))
    found = stack(tops).collect()
    for axis in axes:
        label, frequent = F.col(str(axis.frequent_of)), [row.value for row in found if row.axis == axis.column]
        kept = (
            F.array_intersect(label, F.array(*map(F.lit, frequent)))
            if axis.is_array
            else F.when(label.isin(frequent), label)
        )
        rows = rows.withColumn(axis.column, kept)
    return rows
