"""The summary that `run` and `show` print."""

import json

from recspark.names import ALL, describe_slice, describe_usual_names, listing
from recspark.present.formats import NOTHING, count, interval, number, percent
from recspark.present.news import print_news, print_standing_findings, print_status
from recspark.present.snapshot import Row, Snapshot, bucket_shares
from recspark.present.terminal import print_table, say

_MOST_WEAK_SLICES = 8


def print_summary(snapshot: Snapshot) -> None:
    run = snapshot.run
    say(f"{snapshot.date}: {run['n_truth']:,} ratings, baseline {run['baseline']}", "bold")
    for line in describe_usual_names(json.loads(run["usual_names"] or "{}")):
        say(line)
    say()
    if print_news(snapshot):
        say()
    header = ["model", "rank", "RMSE", "95% interval", "MAE", "coverage", "vs baseline"]
    print_table(header, map(_standing, snapshot.leaderboard), text_columns=(0, 6))
    _print_ties(snapshot)
    print_buckets([row["model"] for row in snapshot.leaderboard], snapshot.rows("metrics", segment=ALL), snapshot)
    weak = sorted(snapshot.weak_slices, key=lambda row: row["rank"])[:_MOST_WEAK_SLICES]
    if weak:
        say()
        rows = [
            (row["model"], _slice(row), number(row["rmse"]), number(row["rest_rmse"]), percent(row["error_share"]))
            for row in weak
        ]
        print_table(["model", "weak slice", "RMSE", "elsewhere", "share of error"], rows, text_columns=(0, 1))
    say()
    print_standing_findings(snapshot)
    print_status(snapshot)


def _print_ties(snapshot: Snapshot) -> None:
    best, *others = snapshot.leaderboard
    if snapshot.tied:
        say(f"Tied with the best, {best['model']}: {listing(snapshot.tied, 20)}. The data can't tell them apart.")
    elif best["tied_with_best"] and any(row["rank"] for row in others):
        say(f"{best['model']} is the best by more than chance: no model is tied with it.")
    if snapshot.rank_note:
        say(snapshot.rank_note)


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


def print_buckets(models: list[str], metrics: list[Row], snapshot: Snapshot) -> None:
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
