"""Several dates pooled, and the dates that are left out of them."""

import datetime as dt
from collections import defaultdict
from collections.abc import Iterator, Mapping

from recspark.config.definition import Mismatch
from recspark.names import ALL
from recspark.present.formats import count, number, percent
from recspark.present.news import print_verdict
from recspark.present.snapshot import Snapshot
from recspark.present.summary import print_buckets
from recspark.present.terminal import print_table, say
from recspark.progress import stderr
from recspark.publish.store import Store
from recspark.publish.views import connect, incomparable_dates

# Format 1 ranked by another rule, so its dates order the models only if there are no others.
_LEADERBOARD = """
    SELECT * FROM pooled($days) LEFT JOIN (
        SELECT model, weighted_avg(ranking_rmse ** 2, n_truth) AS ranking, count(ranking_rmse) AS ranked_dates
        FROM models JOIN runs USING (run_date)
        WHERE (format_version > 1) = (SELECT max(format_version) > 1 FROM runs) GROUP BY model) USING (model)
    WHERE segment = 'all' ORDER BY ranked_dates DESC, round(ranking, 12), n DESC, model
"""


def print_pooled(store: Store, snapshot: Snapshot, days: int) -> None:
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
    print_buckets([row["model"] for row in totals], rows, snapshot)
    say()
    print_verdict(snapshot)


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
