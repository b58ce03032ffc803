"""Tells whether history holds tonight's ratings, without joining it by user and item."""

import datetime as dt
from decimal import Decimal

from pyspark.sql import functions as F

from recspark.aggregate.popularity import Buckets
from recspark.align.lookups import with_key_types
from recspark.align.pivot import Aligned
from recspark.align.survey import Ratings
from recspark.bind.binding import Input

_CONVINCING_BITS = 10
_EARLIEST_REAL_TIME = 10**17  # nanoseconds: 1973


def overlap_by_time(truth: Input, ratings: Ratings, end: Decimal, date: dt.date) -> float:
    """The share of truth that is no later than history's last row. Without times, truth starts with the date."""
    if ratings.earliest is None:
        return float(end >= dt.datetime.combine(date, dt.time(), dt.UTC).timestamp() * 1e9)
    # A number such as 20260314 or a version says nothing about a real time.
    if end < ratings.earliest or ratings.earliest < _EARLIEST_REAL_TIME < end:
        return 0
    return truth.frame.where(F.expr(f"recency <= cast('{end:f}' AS decimal(38,9))")).count() / ratings.rows


def overlap_by_counts(aligned: Aligned, popularity: Buckets) -> float | None:
    """1 if the items' counts show that history holds all of truth. Otherwise they can't tell.

    If it does, no item has more rows in truth than in history, and those that were new have exactly as many.
    By chance, "exactly as many" is about as common as "more", and less likely the more rows an item has.
    """
    rated = aligned.rows.where("block = 0 AND rating IS NOT NULL").groupBy("item_id").count()
    both = rated.join(with_key_types(popularity.totals, ["item_id"], rated), "item_id")
    [found] = both.selectExpr(
        "count_if(count > total) AS above", "sum(if(count = total, log2(1 + count), 0)) AS bits"
    ).collect()
    return 1 if not found.above and (found.bits or 0) >= _CONVINCING_BITS else None
