"""Tells whether history holds tonight's ratings, without joining it by user and item."""

import datetime as dt
from decimal import Decimal

from pyspark.sql import functions as F

from recspark.aggregate.popularity import Buckets
from recspark.align.lookups import with_key_types
from recspark.align.pivot import Aligned
from recspark.align.survey import Ratings
from recspark.read.binding import Input

_CONVINCING_BITS = 10
_LATEST_EPOCH_SECONDS = 10**11


def overlap_by_time(truth: Input, ratings: Ratings, history_end: Decimal, date: dt.date) -> float:
    """The share of truth that is no later than history's last row. Without times, truth starts with the date."""
    end = history_end / _units_per_second(history_end)
    if ratings.earliest is None:
        return float(end >= dt.datetime.combine(date, dt.time(), dt.UTC).timestamp())
    end *= _units_per_second(ratings.earliest)
    if end < ratings.earliest:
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


def _units_per_second(time: Decimal) -> int:
    """One source may count seconds since 1970, and the other milliseconds or nanoseconds."""
    return next((units for units in (1, 10**3, 10**6) if abs(time) < units * _LATEST_EPOCH_SECONDS), 10**9)
