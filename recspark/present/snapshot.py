"""A published date as plain rows, arranged the way the summary and the report present it."""

import datetime as dt
import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from recspark.names import ALL, COLD, cross_label, user_attributes
from recspark.publish.store import Store

Row = dict[str, Any]


@dataclass(frozen=True)
class Snapshot:
    date: dt.date
    tables: dict[str, pa.Table]

    @classmethod
    def read(cls, store: Store, date: dt.date) -> "Snapshot":
        return cls(date, {name: file.read() for name, file in store.open_date(date).items()})

    def rows(self, table: str, **wanted: str) -> list[Row]:
        return where(self.tables[table], **wanted)

    @cached_property
    def run(self) -> Row:
        return self.rows("runs")[0]

    @cached_property
    def leaderboard(self) -> list[Row]:
        """Each model's `models` row and overall metrics, best first, with its overall `comparison`."""
        totals = {row["model"]: row for row in self.rows("metrics", segment=ALL, popularity_bucket=ALL)}
        compared = {row["model"]: row for row in self.rows("comparisons", segment=ALL, popularity_bucket=ALL)}
        return [row | totals[row["model"]] | {"comparison": compared.get(row["model"])} for row in self.rows("models")]

    @property
    def weak_slices(self) -> list[Row]:
        """Those of the best model first."""
        place = {row["model"]: position for position, row in enumerate(self.leaderboard)}
        return sorted(self.rows("weak_slices"), key=lambda row: (place[row["model"]], row["rank"]))

    def names_users(self, row: Row) -> bool:
        """Whether the row's segment value is a user id, or has one as a part."""
        return any(f"/{name}/" in f"/{row['segment']}/" for name in self._user_attributes)

    @cached_property
    def _user_attributes(self) -> set[str]:
        names = user_attributes(json.loads(self.run["config"]))
        return names | {cross_label([name, ""])[:-1] for name in names}

    @property
    def bucket_names(self) -> list[str]:
        return [*json.loads(self.run["bucket_cutoffs"]), COLD]

    @property
    def notices(self) -> list[Row]:
        """Failed checks, then findings."""
        return self.rows("checks", status="fail") + self.rows("checks", status="warn")


def where(table: pa.Table, **wanted: str) -> list[Row]:
    for column, value in wanted.items():
        table = table.filter(pc.equal(table[column], value))
    return list(table.to_pylist())
