"""Buckets items by popularity, and users by activity, from their numbers of interactions."""

from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction

from pyspark.sql import DataFrame

from recspark.aggregate.sums import named
from recspark.align.lookups import Lookup
from recspark.align.pivot import double
from recspark.align.survey import nothing_in
from recspark.bind.binding import Input
from recspark.config.slicing import Popularity
from recspark.engine.workspace import Workspace

BUCKET = "bucket"
ACTIVITY = Popularity(buckets={"heavy": 0.33, "regular": 0.8, "light": 1})


@dataclass(frozen=True)
class Buckets:
    lookup: Lookup
    cutoffs: dict[str, float | None]  # each bucket's fewest interactions; None if it is empty
    totals: DataFrame  # each key's `total` of interactions
    latest: Decimal | None  # the time of the last interaction, if the source has times


def item_buckets(workspace: Workspace, source: Input, rows: DataFrame, rule: Popularity) -> Buckets:
    """The lookup's `bucket` is a position in the rule's buckets; one past the last is cold."""
    labels = [str(position) for position in range(len(rule.buckets) + 1)]
    return _buckets(workspace, source, rows, "item_id", rule, BUCKET, labels)


def user_buckets(workspace: Workspace, history: Input, column: str) -> Buckets:
    labels = [f"'{name}'" for name in (*ACTIVITY.buckets, "new")]
    return _buckets(workspace, history, history.frame, "user_id", ACTIVITY, column, labels)


def cutoffs(histogram: dict[float, int], rule: Popularity) -> dict[str, float | None]:
    """`histogram` maps a number of interactions to how many items have it."""
    if rule.by == "count":
        return dict(rule.buckets)
    sizes = {count: items * (Fraction(count) if rule.by == "interactions" else 1) for count, items in histogram.items()}
    total, above = sum(sizes.values()), Fraction(0)
    # Fractions, because a share that equals its bound must not depend on rounding.
    bounds = {name: Fraction(str(bound)) * total for name, bound in rule.buckets.items()}
    fewest: dict[str, float | None] = dict.fromkeys(bounds)
    for count in sorted(sizes, reverse=True):
        fewest[next(name for name, bound in bounds.items() if bound > above)] = count
        above += sizes[count]
    return fewest


def _buckets(
    workspace: Workspace, source: Input, rows: DataFrame, key: str, rule: Popularity, column: str, labels: list[str]
) -> Buckets:
    checks = {"broken": "count(problem)", "latest": "max(time)" if "time" in rows.columns else "cast(NULL AS int)"}
    counts = rows.groupBy(key).agg(*named({"total": "sum(weight)", **checks}))
    # Whole interactions, so that the histogram grows only with the square root of their number.
    counts = workspace.keep(counts.selectExpr(key, f"if({key} IS NULL, NULL, ceil(round(total, 6))) AS total", *checks))
    found = (
        counts.groupBy("total")
        .agg(*named({"ids": "count(1)", "broken": "sum(broken)", "latest": "max(latest)"}))
        .collect()
    )
    if any(row.broken for row in found):
        source.refuse_broken_rows()
    histogram = {row.total: row.ids for row in found if row.total}
    if not histogram:
        raise nothing_in(source)

    fewest = cutoffs(histogram, rule)
    cases = [
        f"WHEN total >= {double(n)} THEN {label}"
        for n, label in zip(fewest.values(), labels, strict=False)
        if n is not None
    ]
    frame = counts.where("total > 0").selectExpr(key, f"CASE {' '.join(cases)} END AS {column}")
    lookup = Lookup(source, [key], frame, sum(histogram.values()), {column: labels[-1]})
    latest = max((row.latest for row in found if row.latest is not None), default=None)
    return Buckets(lookup, fewest, counts.select(key, "total"), latest)
