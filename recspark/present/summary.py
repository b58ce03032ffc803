"""The summary that `run` and `show` print."""

import datetime as dt
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from itertools import pairwise

from recspark.config.definition import Mismatch
from recspark.names import ALL, describe_slice, listing
from recspark.present.formats import NOTHING, count, interval, number, percent
from recspark.present.notices import Notice, notices
from recspark.present.snapshot import Row, Snapshot, bucket_shares
from recspark.present.terminal import print_table, say
from recspark.progress import stderr
from recspark.publish.store import Store

_MOST_NOTICES, _MOST_WEAK_SLICES, _MOST_EXPLANATIONS = 20, 8, 4
# Format 1 ranked by another rule, so its dates order the models only if there are no others.
_LEADERBOARD = """
    SELECT * FROM pooled($days) LEFT JOIN (
        SELECT model, weighted_avg(ranking_rmse ** 2, n_truth) AS ranking, count(ranking_rmse) AS ranked_dates
        FROM models JOIN runs USING (run_date)
        WHERE (format_version > 1) = (SELECT max(format_version) > 1 FROM runs) GROUP BY model) USING (model)
    WHERE segment = 'all' ORDER BY ranked_dates DESC, round(ranking, 12), n DESC, model
"""


def print_summary(snapshot: Snapshot) -> None:
    run = snapshot.run
    say(f"{snapshot.date}: {run['n_truth']:,} ratings, baseline {run['baseline']}", "bold")
    say()
    if _print_news(snapshot):
        say()
    header = ["model", "rank", "RMSE", "95% interval", "MAE", "coverage", "vs baseline"]
    print_table(header, map(_standing, snapshot.leaderboard), text_columns=(0, 6))
    _print_ties(snapshot)
    _print_buckets([row["model"] for row in snapshot.leaderboard], snapshot.rows("metrics", segment=ALL), snapshot)
    weak = sorted(snapshot.weak_slices, key=lambda row: row["rank"])[:_MOST_WEAK_SLICES]
    if weak:
        say()
        rows = [
            (row["model"], _slice(row), number(row["rmse"]), number(row["rest_rmse"]), percent(row["error_share"]))
            for row in weak
        ]
        print_table(["model", "weak slice", "RMSE", "elsewhere", "share of error"], rows, text_columns=(0, 1))
    say()
    _print_standing_findings(snapshot)
    print_status(snapshot)


def print_pooled(store: Store, snapshot: Snapshot, days: int) -> None:
    from recspark.publish.views import connect, incomparable_dates  # loads DuckDB

    dates = [date for date in store.dates() if 0 <= (snapshot.date - date).days < days]
    files = store.open(["metrics", "models"], dates)
    warn_of_left_out(dates, list(files))
    mismatches = incomparable_dates(files)
    files = {date: tables for date, tables in files.items() if not (date in mismatches and mismatches[date].settings)}
    with connect(files, ["metrics", "models", "runs"], mismatches) as connection:
        rows = connection.sql(_LEADERBOARD, params={"days": days}).to_arrow_table().to_pylist()
    totals = [row for row in rows if row["popularity_bucket"] == ALL]
    say(f"{min(files)} to {snapshot.date}: {len(files)} published date(s), pooled from their sums", "bold")
    for line in describe_incomparable(mismatches):
        say(line, "yellow")
    say()
    standings = [
        (
            row["model"],
            row["n_dates"],
            count(row["n"]),
            number(row["rmse"]),
            number(row["mae"]),
            percent(row["coverage"]),
        )
        for row in totals
    ]
    print_table(["model", "dates", "rows", "RMSE", "MAE", "coverage"], standings)
    _print_buckets([row["model"] for row in totals], rows, snapshot)
    say()
    print_verdict(snapshot)


def print_verdict(snapshot: Snapshot) -> None:
    _print_news(snapshot)
    _print_standing_findings(snapshot)
    print_status(snapshot)


def print_briefly(snapshot: Snapshot) -> None:
    """For a date among many."""
    print_status(snapshot)
    if snapshot.is_eventful:
        _print_news(snapshot)


def print_status(snapshot: Snapshot) -> None:
    tally = Counter(snapshot.tables["checks"]["status"].to_pylist())
    counts = ", ".join(f"{number:,} {status}" for status, number in tally.items()) or "no gates, no findings"
    passed = snapshot.run["status"] == "pass"
    say(f"{snapshot.date} {'passed' if passed else 'FAILED'} ({counts}).", "bold green" if passed else "bold red")


def warn_of_left_out(published: list[dt.date], whole: list[dt.date]) -> None:
    for date in sorted(set(published) - set(whole)):
        stderr.print(f"{date} is left out: its tables are incomplete or mixed from different runs. Rerun that date.")


def describe_incomparable(mismatches: Mapping[dt.date, Mismatch]) -> Iterator[str]:
    dates = defaultdict(list)
    for date, mismatch in sorted(mismatches.items()):
        dates[mismatch.what, bool(mismatch.settings)].append(date)
    for (what, is_whole), days in dates.items():
        where = "are not pooled" if is_whole else "are not pooled in those slices"
        yield f"The config changed {what}, so {len(days)} date(s) from {days[0]} to {days[-1]} {where}."


def _print_news(snapshot: Snapshot) -> bool:
    """Failures, new findings, and why the RMSE moved. Returns whether there was any."""
    news = [notice for notice in notices(snapshot.alarms) if notice.is_news]
    _print_notices(news)
    explanations = list(snapshot.explanations.items())[:_MOST_EXPLANATIONS]
    for model, why in explanations:
        if not any(model in notice.message and why in notice.message for notice in news):
            say(f"{model}: {why}")
    return bool(news or explanations)


def _print_standing_findings(snapshot: Snapshot) -> None:
    if standing := [notice for notice in notices(snapshot.alarms) if not notice.is_news]:
        say("As on earlier dates:", "bold")
        _print_notices(standing)


def _print_notices(lines: list[Notice]) -> None:
    for notice in lines[:_MOST_NOTICES]:
        style = "red" if notice.status == "fail" else "yellow" if notice.is_new else "dim"
        say(f"{notice.status.upper()}  {notice.message}", style)
    if len(lines) > _MOST_NOTICES:
        say(f"... and {len(lines) - _MOST_NOTICES:,} more in the checks table.")


def _print_ties(snapshot: Snapshot) -> None:
    best, *others = snapshot.leaderboard
    if snapshot.tied:
        say(f"Tied with the best, {best['model']}: {listing(snapshot.tied, 20)}. The data can't tell them apart.")
    elif best["tied_with_best"] and any(row["rank"] for row in others):
        say(f"{best['model']} is the best by more than chance: no model is tied with it.")
    ranked = [row for row in snapshot.leaderboard if row["rank"] and row["tied_with_best"] is not None]
    if any(ahead["rmse"] > behind["rmse"] * (1 + 1e-9) for ahead, behind in pairwise(ranked)):
        scores = listing([f"{row['model']} {number(row['ranking_rmse'])}" for row in ranked], 8)
        say(f"Ranks count every rating, with the mean rating where a model has no prediction: {scores}.")


def _standing(row: Row) -> list[str]:
    paired = row["comparison"]
    method = " (unpaired)" if paired and paired["method"] == "unpaired" else ""
    return [
        row["model"],
        count(row["rank"]),
        number(row["rmse"]),
        interval(row["rmse_low"], row["rmse_high"]),
        number(row["mae"]),
        percent(row["coverage"]),
        f"{number(paired['rmse_diff'], '+')} {paired['verdict']}{method}" if paired else NOTHING,
    ]


def _print_buckets(models: list[str], metrics: list[Row], snapshot: Snapshot) -> None:
    cells = {(row["model"], row["popularity_bucket"]): row for row in metrics}
    present = {bucket for _, bucket in cells} - {ALL}
    buckets = [name for name in snapshot.bucket_names if name in present] + sorted(present - {*snapshot.bucket_names})

    def cell(model: str, bucket: str, column: str) -> float | None:
        return cells[model, bucket][column] if (model, bucket) in cells else None

    rows = [[model, *(number(cell(model, bucket, "rmse")) for bucket in buckets)] for model in models]
    shares = map(percent, bucket_shares(metrics, buckets))
    say()
    print_table(["RMSE by popularity", *buckets], [*rows, ["(share of ratings)", *shares]])


def _slice(row: Row) -> str:
    return describe_slice(row["segment"], row["segment_value"], row["popularity_bucket"])
