"""The dates before one date: which are comparable with it, and their numbers lined up with its own."""

import datetime as dt
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from recspark.config.definition import Definition
from recspark.nights.night import Night, published_nights
from recspark.nights.roster import Roster
from recspark.nights.slices import SliceList
from recspark.publish.store import Store
from recspark.stats.arrays import Flags, Floats, Integers

REFERENCE_DATES = 28
MOST_DATES_SEARCHED = 60  # for those that are comparable


@dataclass(frozen=True)
class History:
    """Earlier results. The source called `history` is something else: past interactions."""

    nights: Sequence[Night] = ()  # oldest first

    @classmethod
    def read(cls, store: Store, date: dt.date, definition: Definition, days: int = 0) -> History:
        earlier = [day for day in reversed(store.dates()) if day < date]
        return cls.taken_from(published_nights(store, earlier), date, definition, days)

    @classmethod
    def taken_from(cls, newest_first: Iterable[Night], date: dt.date, definition: Definition, days: int) -> History:
        """Only as far back as it takes: to a full reference and, for a gate over `days`, past them to a pass."""
        nights: list[Night] = []
        comparable, has_standard = 0, not days
        for night in newest_first:
            nights.append(night)
            is_comparable = definition.is_comparable_with(night.definition)
            comparable += is_comparable
            has_standard |= is_comparable and night.passed
            if (date - night.date).days < days:
                continue
            if comparable >= REFERENCE_DATES and has_standard:
                break
            if len(nights) >= MOST_DATES_SEARCHED and (has_standard or not is_comparable):
                break
        return cls(nights[::-1])

    def default_baseline(self, models: Collection[str]) -> str:
        """The first by name, until there is one: a newcomer never takes its place."""
        usual = Roster.of(self.nights, models).usual_baseline
        return usual if usual is not None and usual in models else min(models)

    def before(self, tonight: Night) -> Past:
        return Past(tonight, self.nights, Roster.of(self.nights, tonight.models))


@dataclass(frozen=True)
class Past:
    """History as it bears on tonight."""

    tonight: Night
    nights: Sequence[Night]
    roster: Roster

    @cached_property
    def comparable(self) -> list[Night]:
        return [night for night in self.nights if self.tonight.definition.is_comparable_with(night.definition)]

    @property
    def reference(self) -> list[Night]:
        return self.comparable[-REFERENCE_DATES:]

    @property
    def standards(self) -> list[Night]:
        """For fixed limits, which a failed night must not loosen."""
        return [night for night in self.comparable if night.passed]

    def name_on(self, night: Night, model: str) -> str | None:
        """What tonight's model, or one that it replaced, was called on that night. None if it wasn't there."""
        name = model if night is self.tonight else self._names[night.date][model]
        return name if name in night.models else None

    def comparable_slices(self, night: Night, slices: SliceList) -> Flags:
        """Those that mean on that night what they mean tonight."""
        now, then = self.tonight.definition, night.definition
        changed = [name for name in now.segments | then.segments if now.segments.get(name) != then.segments.get(name)]
        is_changed = slices.in_segments(changed) if changed else np.zeros(len(slices), bool)
        return ~is_changed if now.buckets == then.buckets else ~is_changed & ~slices.has_bucket

    def timeline(self, nights: Sequence[Night], slices: SliceList) -> Timeline:
        positions = [night.slices.find_all(slices) for night in nights]
        comparable = np.array([self.comparable_slices(night, slices) for night in nights], bool)
        return Timeline(self, nights, slices, positions, comparable.reshape(len(nights), len(slices)))

    @cached_property
    def _names(self) -> dict[dt.date, dict[str, str]]:
        return {night.date: names for night, names in zip(self.nights, self.roster.earlier_names, strict=True)}


@dataclass(frozen=True)
class Timeline:
    """Arrays with a row per night and a column per slice."""

    past: Past
    nights: Sequence[Night]
    slices: SliceList
    _positions: list[Integers]
    _comparable: Flags

    def measured(self, model: str) -> Flags:
        """Where the slice would have a comparable number, if it had rows."""
        was_there = np.array([self.past.name_on(night, model) is not None for night in self.nights], bool)
        return np.asarray(self._comparable & was_there[:, None])

    def values(self, model: str, column: str) -> Floats:
        """A column of `metrics`, or NaN."""
        values = np.full(self._comparable.shape, np.nan)
        for row, (night, positions) in enumerate(zip(self.nights, self._positions, strict=True)):
            if (name := self.past.name_on(night, model)) is not None:
                values[row] = np.where(positions >= 0, night.values(name, column)[positions], np.nan)
        return np.where(self._comparable, values, np.nan)
