"""The summary that `run` and `show` print."""

import datetime as dt
from collections import Counter

from recspark.names import ALL, describe_slice
from recspark.present.formats import NOTHING, count, interval, number, percent
from recspark.present.snapshot import Row, Snapshot
from recspark.present.terminal import print_table, say
from recspark.progress import stderr
from recspark.publish.store import Store

_MOST_NOTICES, _MOST_WEAK_SLICES = 20, 8
_LEADERBOARD = """
    SELECT * FROM pooled($days) JOIN (
        SELECT model, weighted_avg(ranking_rmse ** 2, n_truth) AS ranking, count(ranking_rmse) AS ranked_dates
        FROM models JOIN runs USING (run_date) GROUP BY model) USING (model)
    WHERE segment = 'all' ORDER BY ranked_dates DESC, round(ranking, 12), n DESC, model
"""


def print_summary(snapshot: Snapshot) -> None:
    run = snapshot.run
    say(f"{snapshot.date}: {run['n_truth']:,} ratings, baseline {run['baseline']}", "bold")
    say()
    header = ["model", "rank", "RMSE", "95% interval", "MAE", "coverage", "vs baseline"]
    print_table(header, map(_standing, snapshot.leaderboard), text_columns=(0, 6))
    if any(row["rank"] and row["ranking_rmse"] > row["rmse"] * (1 + 1e-6) for row in snapshot.leaderboard):
        say("A model that scores fewer rows ranks higher only if it leads by more than skipping hard ones could gain.")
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
    print_verdict(snapshot)


def print_pooled(store: Store, snapshot: Snapshot, days: int) -> None:
    from recspark.publish.views import connect  # loads DuckDB

    dates = [date for date in store.dates() if 0 <= (snapshot.date - date).days < days]
    files = store.open(["metrics", "models"], dates)
    warn_of_left_out(dates, list(files))
    with connect(files, ["metrics", "models", "runs"]) as connection:
        rows = connection.sql(_LEADERBOARD, params={"days": days}).to_arrow_table().to_pylist()
    totals = [row for row in rows if row["popularity_bucket"] == ALL]
    say(f"{min(files)} to {snapshot.date}: {len(files)} published date(s), pooled from their sums", "bold")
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
    notices = snapshot.notices
    for notice in notices[:_MOST_NOTICES]:
        say(f"{notice['status'].upper()}  {notice['message']}", "red" if notice["status"] == "fail" else "yellow")
    if len(notices) > _MOST_NOTICES:
        say(f"... and {len(notices) - _MOST_NOTICES:,} more in the checks table.")
    tally = Counter(snapshot.tables["checks"]["status"].to_pylist())
    counts = ", ".join(f"{number:,} {status}" for status, number in tally.items()) or "no gates, no findings"
    passed = snapshot.run["status"] == "pass"
    say(f"{snapshot.date} {'passed' if passed else 'FAILED'} ({counts}).", "bold green" if passed else "bold red")


def warn_of_left_out(published: list[dt.date], whole: list[dt.date]) -> None:
    for date in sorted(set(published) - set(whole)):
        stderr.print(f"{date} is left out: its tables are incomplete or mixed from different runs. Rerun that date.")


def _standing(row: Row) -> list[str]:
    paired = row["comparison"]
    return [
        row["model"],
        count(row["rank"]),
        number(row["rmse"]),
        interval(row["rmse_low"], row["rmse_high"]),
        number(row["mae"]),
        percent(row["coverage"]),
        f"{number(paired['rmse_diff'], '+')} {paired['verdict']}" if paired else NOTHING,
    ]


def _print_buckets(models: list[str], metrics: list[Row], snapshot: Snapshot) -> None:
    cells = {(row["model"], row["popularity_bucket"]): row for row in metrics}
    present = {bucket for _, bucket in cells} - {ALL}
    buckets = [name for name in snapshot.bucket_names if name in present] + sorted(present - {*snapshot.bucket_names})

    def cell(model: str, bucket: str, column: str) -> float | None:
        return cells[model, bucket][column] if (model, bucket) in cells else None

    rows = [[model, *(number(cell(model, bucket, "rmse")) for bucket in buckets)] for model in models]
    shares = [
        percent((cell(models[0], bucket, "n_truth") or 0) / cells[models[0], ALL]["n_truth"]) for bucket in buckets
    ]
    say()
    print_table(["RMSE by popularity", *buckets], [*rows, ["(share of ratings)", *shares]])


def _slice(row: Row) -> str:
    return describe_slice(row["segment"], row["segment_value"], row["popularity_bucket"])
