"""Refuses too many slices from truth alone, before any prediction is shuffled."""

from collections.abc import Mapping
from math import prod

from pyspark.sql import functions as F

from recspark.aggregate.cube import labelled
from recspark.align.limits import MAX_SLICES, check_slices
from recspark.align.lookups import Lookup
from recspark.align.pivot import valid_rows
from recspark.bind.inputs import Inputs
from recspark.config.slicing import Attribute, segment_name
from recspark.read.table import stack

_FEWEST_SLICES_PER_VALUE = 2  # over all buckets, and in one of them


def refuse_too_many_slices(
    inputs: Inputs, segments: list[list[Attribute]], lookups: list[Lookup], sizes: Mapping[str, int]
) -> None:
    dimensions = {dimension.name: dimension for dimension in inputs.dimensions}
    parts = [[dimensions[attribute.name] for attribute in segment] for segment in segments]
    if sum(prod(sizes[part.column] for part in segment) for segment in parts) * _FEWEST_SLICES_PER_VALUE <= MAX_SLICES:
        return
    rows = labelled(valid_rows(inputs.truth.frame, list(inputs.keys)), lookups)
    values = []
    for position, segment in enumerate(parts):
        labels = rows.select(*(part.column for part in segment))
        for part in segment:
            labels = labels.withColumn(part.column, F.explode(part.column)) if part.is_array else labels
        values.append(labels.distinct().select(F.lit(position).alias("segment")))
    found = {
        segment_name(segments[position]): count
        for position, count in stack(values).groupBy("segment").count().collect()
    }
    check_slices(found, sum(found.values()) * _FEWEST_SLICES_PER_VALUE)
