"""A date's verdict on the terminal: what failed, what is new, and why the error moved."""

from collections import Counter

from recspark.present.notices import Notice, notices
from recspark.present.snapshot import Snapshot
from recspark.present.terminal import say

_MOST_NOTICES, _MOST_EXPLANATIONS = 20, 4


def print_verdict(snapshot: Snapshot) -> None:
    print_news(snapshot)
    print_standing_findings(snapshot)
    print_status(snapshot)


def print_briefly(snapshot: Snapshot) -> None:
    """For a date among many."""
    print_status(snapshot)
    if snapshot.is_eventful:
        print_news(snapshot)


def print_status(snapshot: Snapshot) -> None:
    tally = Counter(snapshot.tables["checks"]["status"].to_pylist())
    counts = ", ".join(f"{number:,} {status}" for status, number in tally.items()) or "no gates, no findings"
    passed = snapshot.run["status"] == "pass"
    say(f"{snapshot.date} {'passed' if passed else 'FAILED'} ({counts}).", "bold green" if passed else "bold red")


def print_news(snapshot: Snapshot) -> bool:
    """Failures, new findings, and why the RMSE moved. Returns whether there was any."""
    news = [notice for notice in notices(snapshot.alarms) if notice.is_news]
    _print_notices(news)
    explanations = list(snapshot.explanations.items())[:_MOST_EXPLANATIONS]
    for model, why in explanations:
        if not any(model in notice.message and why in notice.message for notice in news):
            say(f"{model}: {why}")
    return bool(news or explanations)


def print_standing_findings(snapshot: Snapshot) -> None:
    if standing := [notice for notice in notices(snapshot.alarms) if not notice.is_news]:
        say("As on earlier dates:", "bold")
        _print_notices(standing)


def _print_notices(lines: list[Notice]) -> None:
    for notice in lines[:_MOST_NOTICES]:
        style = "red" if notice.status == "fail" else "yellow" if notice.is_new else "dim"
        say(f"{notice.status.upper()}  {notice.message}", style)
    if len(lines) > _MOST_NOTICES:
        say(f"... and {len(lines) - _MOST_NOTICES:,} more in the checks table.")
