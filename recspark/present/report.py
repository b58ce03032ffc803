"""A date's HTML report: one file, no scripts, made from the published tables alone."""

import datetime as dt
import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from jinja2 import Environment, PackageLoader, StrictUndefined

from recspark.names import ALL, describe_slice, listing
from recspark.nights.history import History
from recspark.nights.night import Night, published_nights
from recspark.present import charts, formats
from recspark.present.heatmap import heat_maps
from recspark.present.notices import notices
from recspark.present.snapshot import Row, Snapshot, bucket_shares, where
from recspark.publish.store import Store
from recspark.publish.writer import publish_report
from recspark.storage.location import Location

_TREND_DAYS = 60
_HEAT_MAP_MODELS = 3
_MOST_ROWS = 40
_LONGEST_TEXT = 600
_FEWEST_ROWS_PER_BIN = 20


def write_report(store: Store, date: dt.date, fetched: Sequence[Night] = ()) -> Location:
    """`fetched` are earlier nights that need not be read again."""
    snapshot = Snapshot.read(store, date)
    templates = Environment(
        loader=PackageLoader("recspark.present"), autoescape=True, undefined=StrictUndefined, finalize=_cut
    )
    templates.filters |= {
        format.__name__: format
        for format in (formats.number, formats.percent, formats.count, formats.interval, listing)
    }
    templates.filters["slice_name"] = lambda row: describe_slice(
        row["segment"], row["segment_value"], row["popularity_bucket"]
    )

    ranked = [row for row in snapshot.leaderboard if row["rmse"] is not None]
    leaders = [row["model"] for row in ranked[: charts.COLOURED_MODELS]]
    html = templates.get_template("report.html").render(
        date=date,
        run=snapshot.run,
        versions=json.loads(snapshot.run["versions"]),
        unit="stars" if snapshot.run["rating_max"] <= 5 and snapshot.run["rating_min"] >= 0 else "points",
        models=snapshot.leaderboard,
        ranked=ranked,
        leaders=leaders,
        most_rows=_MOST_ROWS,
        notices=notices(_without_user_id(row) if snapshot.names_users(row) else row for row in snapshot.alarms),
        tied=snapshot.tied,
        rank_note=snapshot.rank_note,
        explanations=snapshot.explanations,
        changed=_changed_slices(snapshot),
        gates=Counter(snapshot.tables["checks"]["status"].to_pylist()),
        interval_chart=charts.intervals(ranked[:_MOST_ROWS]) if ranked else "",
        heat={
            row["model"]: heat_maps(
                [cell for cell in snapshot.rows("metrics", model=row["model"]) if not snapshot.names_users(cell)],
                row["rmse"],
            )
            for row in ranked[:_HEAT_MAP_MODELS]
        },
        weak=[row for row in snapshot.weak_slices if row["rank"] <= 5 and not snapshot.names_users(row)][:_MOST_ROWS],
        calibration_chart=_calibration(snapshot, leaders),
        **_popularity(snapshot, leaders),
        **_comparisons(snapshot),
        **_trend(store, date, leaders, fetched),
    )
    return publish_report(store, date, html)


def _cut(value: object) -> object:
    """Keeps the file small whatever a label holds. Charts are Markup, and stay whole."""
    return f"{value[:_LONGEST_TEXT]}…" if type(value) is str and len(value) > _LONGEST_TEXT else value


def _without_user_id(check: Row) -> Row:
    subject = f"{check['model'] or 'The run'} {'failed' if check['status'] == 'fail' else 'raised'} {check['name']}"
    return check | {"message": f"{subject} for one user; see the checks table."}


def _changed_slices(snapshot: Snapshot) -> list[Row]:
    """Those that added most to a model's error first."""
    changes = snapshot.tables["changes"]
    is_changed = pc.or_(pc.is_in(changes["verdict"], pa.array(["regressed", "improved"])), changes["drift"].is_valid())
    rows = [row for row in changes.filter(is_changed).to_pylist() if not snapshot.names_users(row)]
    return sorted(rows, key=lambda row: -(row["error_effect"] or 0))


def _popularity(snapshot: Snapshot, leaders: list[str]) -> dict[str, Any]:
    rows = snapshot.rows("metrics", segment=ALL)
    cells = {(row["model"], row["popularity_bucket"]): row for row in rows}
    buckets = [name for name in snapshot.bucket_names if name in {bucket for _, bucket in cells}]
    models = [row["model"] for row in snapshot.leaderboard]
    # An arm of an experiment may have no rows in a bucket.
    cells = {(model, name): {"rmse": None, "coverage": None} for model in models for name in buckets} | cells
    shares = bucket_shares(rows, buckets)
    return {
        "buckets": buckets,
        "bucket_cells": cells,
        "cutoffs": json.loads(snapshot.run["bucket_cutoffs"]),
        "bucket_chart": charts.bars(
            buckets, ([cells[model, name]["rmse"] for name in buckets] for model in leaders), "RMSE"
        ),
        "share_chart": charts.bars(buckets, [shares], "Share of ratings", as_percent=True),
    }


def _comparisons(snapshot: Snapshot) -> dict[str, Any]:
    """Verdicts over the slices, and the slices that go against a model's overall verdict."""
    tallies: dict[str, Counter[str]] = defaultdict(Counter)
    overall = {row["model"]: row["comparison"]["verdict"] for row in snapshot.leaderboard if row["comparison"]}
    for group in (
        snapshot.tables["comparisons"].group_by(["model", "verdict"]).aggregate([([], "count_all")]).to_pylist()
    ):
        tallies[group["model"]][group["verdict"]] = group["count_all"] - (group["verdict"] == overall[group["model"]])
    exceptions = [
        row
        for model, verdict in overall.items()
        for other in {"better", "worse"} - {verdict}
        for row in snapshot.rows("comparisons", model=model, verdict=other)
        if not snapshot.names_users(row)
    ]
    # If a model is worse on all tail items, that it is worse on each country's is no news.
    told = {(row["model"], row["verdict"], row["popularity_bucket"]) for row in exceptions if row["segment"] == ALL}
    exceptions = [
        row
        for row in exceptions
        if row["segment"] == ALL or (row["model"], row["verdict"], row["popularity_bucket"]) not in told
    ]
    exceptions.sort(key=lambda row: -abs(row["mse_diff"] or 0) * row["n"])
    return {"tallies": tallies, "exceptions": exceptions[:8]}


def _calibration(snapshot: Snapshot, leaders: list[str]) -> str:
    low, high = snapshot.run["rating_min"], snapshot.run["rating_max"]
    series = []
    for model in leaders:
        bins = [row for row in snapshot.rows("calibration", model=model) if row["mean_prediction"] is not None]
        # Sparse bins and wild predictions would only squeeze the rest into a corner.
        solid = [
            r
            for r in bins
            if r["n"] >= _FEWEST_ROWS_PER_BIN and 2 * low - high <= r["mean_prediction"] <= 2 * high - low
        ]
        series.append([(row["mean_prediction"], row["mean_rating"]) for row in solid or bins])
    return charts.calibration(series, low, high)


def _trend(store: Store, date: dt.date, leaders: list[str], fetched: Sequence[Night]) -> dict[str, Any]:
    """Over the comparable dates. A model's line goes on into those of the models that it replaced."""
    dates = [day for day in store.dates() if 0 <= (date - day).days < _TREND_DAYS]
    nights = {night.date: night for night in fetched}
    nights |= {night.date: night for night in published_nights(store, [day for day in dates if day not in nights])}
    *earlier, tonight = (nights[day] for day in dates if day in nights)
    past = History(earlier).before(tonight)
    columns = ["model", "segment", "popularity_bucket", "rmse", "coverage"]
    totals: dict[dt.date, dict[str, Row]] = {}
    for night in [*past.comparable, tonight]:
        rows = {row["model"]: row for row in where(night.read("metrics", columns), segment=ALL, popularity_bucket=ALL)}
        totals[night.date] = {model: rows[name] for model in leaders if (name := past.name_on(night, model))}

    def chart(column: str, title: str) -> str:
        series = [{day: rows[model][column] for day, rows in totals.items() if model in rows} for model in leaders]
        return charts.trend(series, sorted(totals), title, as_percent=column == "coverage")

    return {
        "trend_charts": [chart("rmse", "RMSE"), chart("coverage", "Coverage")] if len(totals) > 1 else [],
        "incomparable_dates": len(earlier) - len(past.comparable),
    }
