"""A first, narrow look at the inputs: what is needed to plan the join, and every quick refusal."""

from collections import Counter
from dataclasses import dataclass
from decimal import Decimal

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from recspark.align.limits import MAX_MODELS
from recspark.bind.binding import Input
from recspark.bind.inputs import Inputs
from recspark.errors import InputError
from recspark.read.table import stack


@dataclass(frozen=True)
class Ratings:
    rows: int
    low: float
    high: float
    centre: float  # sums of squares are taken around it, which keeps their digits
    earliest: Decimal | None


@dataclass(frozen=True)
class Distinct:
    values: int
    rows: int


def survey_ratings(truth: Input) -> Ratings:
    aggregates = "count(1)", "count(problem)", "min(value)", "max(value)", "avg(value)", "min(recency)"
    [(rows, broken, low, high, mean, earliest)] = truth.frame.selectExpr(*aggregates).collect()
    if broken:
        truth.refuse_broken_rows()
    if low is None:
        raise nothing_in(truth, "no ratings" if rows else "no rows")
    return Ratings(rows, low, high, low if low == high else mean, earliest)


def survey_models(sources: list[Input]) -> dict[str, int]:
    """Each model's number of rows."""
    rows = stack([source.frame.selectExpr(f"{i} AS source", "model", "problem") for i, source in enumerate(sources)])
    counts = rows.groupBy("source", "model").agg(F.expr("count(1) AS rows"), F.expr("count(problem) AS broken"))
    found = counts.limit(MAX_MODELS * len(sources) + 1).collect()
    models: Counter[str] = Counter()
    for row in found:
        if row.broken:
            sources[row.source].refuse_broken_rows()
        models[row.model] += row.rows
    if len(models) > MAX_MODELS:
        raise InputError(
            f"predictions: there are {counts.select('model').distinct().count():,} models; the limit is {MAX_MODELS}. "
            "Check the model column, or choose models with `where`."
        )
    for position in sorted(set(range(len(sources))) - {row.source for row in found}):
        raise nothing_in(sources[position])
    return dict(models)


def survey_labels(inputs: Inputs) -> dict[str, Distinct]:
    """The distinct values of each label column, and of the key of users and of items."""
    tables = [("", inputs.truth), *inputs.entities.items()]
    listed: list[DataFrame] = []
    for key, table in tables:
        columns = {d.column: d.is_array for d in inputs.dimensions if d.source == table.name}
        columns |= {key: False} if key else {}
        single = [f"'{name}', cast({name} AS string)" for name, is_array in columns.items() if not is_array]
        exploded = [[f"stack({len(single)}, {', '.join(single)}) AS (name, value)"]] if single else []
        exploded += [[f"'{name}' AS name", f"explode({name}) AS value"] for name in columns if columns[name]]
        listed += [table.frame.selectExpr(*pair, "problem") for pair in exploded]
    if not listed:
        return {}
    values = stack(listed).where("value IS NOT NULL").groupBy("name", "value")
    counted = values.agg(F.expr("count(1) AS rows"), F.expr("count(problem) AS broken")).groupBy("name")
    found = counted.agg(F.expr("count(1)"), F.expr("sum(rows)"), F.expr("sum(broken)")).collect()
    distinct = {name: Distinct(values, rows) for name, values, rows, _ in found}
    broken = {name for name, _, _, problems in found if problems}
    for key, table in tables:
        if broken & set(table.frame.columns) & ({d.column for d in inputs.dimensions} | {key}):
            table.refuse_broken_rows()
        if key and key not in distinct:
            raise nothing_in(table)
    return distinct


def nothing_in(source: Input, what: str = "no rows") -> InputError:
    return InputError(f"{source} has {what}. Check the path, `where` and the date.")
