"""Gives a row to each element where roles lie in arrays, as in the recommendations that Spark's ALS returns."""

from collections.abc import Iterable
from dataclasses import replace

from pyspark.sql import functions as F
from pyspark.sql import types as T

from recspark.engine.failures import refusal
from recspark.read.table import Field, Table, column

_POSITION, _ELEMENT = "__recspark_position", "__recspark_element"


def unnested(label: str, table: Table, roles: Iterable[Field]) -> Table:
    """Several arrays are read side by side."""
    arrays = [field.name for field in table.frame.schema if isinstance(field.dataType, T.ArrayType)]
    used = [name for name in arrays if any(role.name == name or role.name.startswith(f"{name}.") for role in roles)]
    if not used:
        return table
    first, *others = used
    frame = table.frame
    for name in others:
        lengths = [F.when(column(each).isNotNull(), F.size(column(each))).otherwise(0) for each in (first, name)]
        uneven = refusal(f"{label}: the arrays {first!r} and {name!r} differ in length in some rows.")
        frame = frame.where(F.when(lengths[0] != lengths[1], uneven.cast("boolean")).otherwise(True))
    frame = frame.select("*", F.posexplode(column(first)).alias(_POSITION, _ELEMENT))
    elements = {first: F.col(_ELEMENT)} | {name: F.get(column(name), F.col(_POSITION)) for name in others}
    return replace(table, frame=frame.withColumns(elements).drop(_POSITION, _ELEMENT))
