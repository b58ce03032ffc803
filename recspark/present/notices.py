"""Failed checks and findings as a reader gets them: a line for each matter, however many rows it has."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from recspark.names import listing

_MOST_OF_ONE_FINDING = 3


@dataclass(frozen=True)
class Notice:
    status: str
    is_new: bool
    message: str

    @property
    def is_news(self) -> bool:
        return self.is_new or self.status == "fail"


def notices(checks: Iterable[Mapping[str, Any]]) -> list[Notice]:
    """`checks` are rows that failed or warned. Failures come first, and then what is new."""
    groups = defaultdict(list)
    for check in checks:
        is_new = check["is_new"] is not False  # format 1 doesn't say
        groups[check["name"], check["status"], check["gate"], check["status"] == "fail" or is_new].append(check)

    found: list[Notice] = []
    for (_, status, gate, _), rows in sorted(groups.items(), key=lambda group: (group[0][1], not group[0][3])):
        if status == "warn":  # a finding that a failed gate has quoted is told already
            rows = [row for row in rows if not any(row["message"] in notice.message for notice in found)]
        is_gate = gate is not None or (status == "fail" and any(row["value"] is not None for row in rows))
        if len(rows) > (1 if is_gate else _MOST_OF_ONE_FINDING):
            found.append(Notice(status, any(row["is_new"] is not False for row in rows), _one_line(rows, is_gate)))
        else:
            found += [Notice(status, row["is_new"] is not False, row["message"]) for row in rows]
    return found


def _one_line(rows: list[Mapping[str, Any]], is_gate: bool) -> str:
    worst = max(
        rows, key=lambda row: float("inf") if row["value"] is None else abs(row["value"] - (row["threshold"] or 0))
    )
    if is_gate:
        return f"{worst['name']} failed {len(rows):,} times. The worst: {worst['message']}"
    others = list(dict.fromkeys(row["model"] for row in rows if row["model"] not in (None, worst["model"])))
    return f"{worst['message']} ({len(rows) - 1:,} more like it{f', for {listing(others)}' if others else ''}.)"
