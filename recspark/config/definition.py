"""What a date measured, by its stored config. Only dates that measured the same thing are comparable."""

import datetime as dt
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from recspark.config.dates import expand
from recspark.names import USER_ACTIVITY, cross_label, listing, simplified

_QUOTED_OR_NOT = re.compile(r"""('[^']*'|"[^"]*"|\{[^}]*\})|([^'"{]+)""")
_DAY = re.compile(r"\b(?P<calendar>(?:19|20)\d\d-?\d\d-?\d\d)(?!\d)|\b(?P<epoch>[12]\d{9})(?:000)?\b")


@dataclass(frozen=True, eq=False)
class Filter:
    """A `where`. A scheduler may write each night's date into it, which still makes it the same filter."""

    text: str
    date: dt.date

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Filter):
            return NotImplemented
        return _plain(self.text) == _plain(other.text) or self._in_days_ago() == other._in_days_ago()

    def _in_days_ago(self) -> str:
        def days_ago(day: re.Match[str]) -> str:
            try:
                if day["epoch"]:
                    return f"<{int(day['epoch']) / 86_400 - (self.date - dt.date(1970, 1, 1)).days:.5f}>"
                return f"<{(dt.date.fromisoformat(day['calendar']) - self.date).days}>"
            except ValueError:  # a number that only looks like a date
                return day[0]

        return _plain(_DAY.sub(days_ago, expand(self.text, self.date)))


@dataclass(frozen=True)
class Mismatch:
    """What keeps two dates from being compared. With `settings` that is all of their numbers."""

    settings: list[str]
    buckets: bool
    segments: list[str]

    @property
    def what(self) -> str:
        slices = ["the popularity buckets"] * self.buckets + [f"the segment {name}" for name in self.segments]
        return listing(self.settings or slices)

    @property
    def affected(self) -> str:
        return "any number" if self.settings else "those slices"


@dataclass(frozen=True)
class Definition:
    population: dict[str, Any]  # by the name that a message calls each setting
    buckets: tuple[Any, ...]
    segments: dict[str, list[Any]]

    @classmethod
    def of(cls, config: Mapping[str, Any], date: dt.date) -> "Definition":
        """`config` is as in the `runs` table: plain data without defaults."""
        truth, history = config.get("truth", {}), config.get("history")
        population = {
            "truth's `where`": Filter(truth.get("where", ""), date),
            "the weights": _column(truth, "weight"),
            "`rating_scale`": config.get("rating_scale"),
            "`clip`": config.get("clip", False),
        }
        counted = None if history is None else (Filter(history.get("where", ""), date), _column(history, "count"))

        def meaning(part: Mapping[str, Any]) -> tuple[Any, ...]:
            source = counted if part == {"name": USER_ACTIVITY} else part.get("source")
            return _plain(part.get("expr", part["name"])), part.get("bins"), source

        segments = {
            cross_label([part["name"] for part in parts]): list(map(meaning, parts))
            for parts in config.get("segments", [])
        }
        return cls(population, (config.get("popularity"), counted), segments)

    def is_comparable_with(self, other: "Definition") -> bool:
        return self.population == other.population

    def mismatch(self, other: "Definition") -> Mismatch | None:
        """A segment that only one of them has is none."""
        settings = [name for name, setting in self.population.items() if setting != other.population[name]]
        segments = [name for name, parts in self.segments.items() if other.segments.get(name, parts) != parts]
        found = Mismatch(settings, self.buckets != other.buckets, segments)
        return found if settings or found.buckets or segments else None


def _column(source: Mapping[str, Any], role: str) -> str:
    return simplified(source.get("columns", {}).get(role, ""))


def _plain(sql: str) -> str:
    """Without the spaces and capitals that mean nothing."""
    return _QUOTED_OR_NOT.sub(lambda part: part[1] or "".join(part[2].lower().split()), sql)
