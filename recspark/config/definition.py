"""What a date measured, by its stored config. Only dates that measured the same thing are comparable."""

import datetime as dt
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from recspark.config.dates import expand
from recspark.names import USER_ACTIVITY, cross_label, listing, simplified

_QUOTED_OR_NOT = re.compile(r"""('[^']*'|"[^"]*"|\{[^}]*\})|([^'"{]+)""")
_TIME = re.compile(r"\b((?:19|20)\d\d-?\d\d-?\d\d(?!\d)|[12]\d{9}(?:000)?\b)")  # a date, or seconds since 1970


@dataclass(frozen=True, eq=False)
class Sql:
    """A `where` or an `expr`. A scheduler may write each night's date into it, which leaves it the same."""

    text: str
    date: dt.date

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Sql):
            return NotImplemented
        if _plain(self.text) == _plain(other.text):
            return True
        own, others = (_TIME.split(expand(sql.text, sql.date)) for sql in (self, other))
        times = zip(own[1::2], others[1::2], strict=True)
        return (
            _plain("0".join(own[::2])) == _plain("0".join(others[::2]))
            and len(own) == len(others)
            and all(a == b or _seconds(a) - _seconds(b) == (self.date - other.date).total_seconds() for a, b in times)
        )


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
    def of(cls, config: Mapping[str, Any], date: dt.date) -> Definition:
        """`config` is as in the `runs` table: plain data without defaults."""
        truth, history = config.get("truth", {}), config.get("history")
        population = {
            "truth's `where`": Sql(truth.get("where", ""), date),
            "the weights": _column(config, truth, "weight"),
            "`rating_scale`": config.get("rating_scale"),
            "`clip`": config.get("clip", False),
        }
        counted = None if history is None else (Sql(history.get("where", ""), date), _column(config, history, "count"))

        def meaning(part: Mapping[str, Any]) -> tuple[Any, ...]:
            source = counted if part == {"name": USER_ACTIVITY} else part.get("source")
            return Sql(part.get("expr", part["name"]), date), part.get("bins"), source

        segments = {
            cross_label([part["name"] for part in parts]): list(map(meaning, parts))
            for parts in config.get("segments", [])
        }
        return cls(population, (config.get("popularity"), counted), segments)

    def is_comparable_with(self, other: Definition) -> bool:
        return self.population == other.population

    def mismatch(self, other: Definition) -> Mismatch | None:
        """A segment that only one of them has is none."""
        settings = [name for name, setting in self.population.items() if setting != other.population[name]]
        segments = [name for name, parts in self.segments.items() if other.segments.get(name, parts) != parts]
        found = Mismatch(settings, self.buckets != other.buckets, segments)
        return found if settings or found.buckets or segments else None


def _column(config: Mapping[str, Any], source: Mapping[str, Any], role: str) -> str:
    return simplified((config.get("columns", {}) | source.get("columns", {})).get(role, ""))


def _seconds(time: str) -> float:
    if len(time) >= 10 and time.isdigit():
        return int(time[:10])
    try:
        return dt.datetime.fromisoformat(time).replace(tzinfo=dt.UTC).timestamp()
    except ValueError:  # a number that only looks like a date
        return float("nan")


def _plain(sql: str) -> str:
    """Without the spaces and capitals that mean nothing."""
    return _QUOTED_OR_NOT.sub(lambda part: part[1] or "".join(part[2].lower().split()), sql)
