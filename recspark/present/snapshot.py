"""A published date as plain rows, arranged the way the summary and the report present it."""

import datetime as dt
import json
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from recspark.names import ALERTS, ALL, COLD, listing, user_segments
from recspark.present.formats import number
from recspark.publish.store import Store
from recspark.redaction import MASK

Row = dict[str, Any]


@dataclass(frozen=True)
class Snapshot:
    date: dt.date
    tables: dict[str, pa.Table]

    @classmethod
    def read(cls, store: Store, date: dt.date) -> Snapshot:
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
        return row["segment"] in self._user_segments

    @cached_property
    def _user_segments(self) -> set[str]:
        config = json.loads(self.run["config"])
        if MASK in json.dumps(config.get("segments")):  # format 1 masked names too, so any may be an id
            return {
                *self.tables["metrics"]["segment"].to_pylist(),
                *self.tables["weak_slices"]["segment"].to_pylist(),
            } - {ALL}
        return user_segments(config)

    @property
    def is_eventful(self) -> bool:
        return any(row["status"] == "fail" or row["name"] in ALERTS for row in self.alarms)

    @property
    def tied(self) -> list[str]:
        """The other models that the data can't tell from the best."""
        return [row["model"] for row in self.leaderboard[1:] if row["tied_with_best"]]

    @property
    def rank_note(self) -> str:
        """Why the ranks don't follow the RMSEs, if they don't."""
        ranked = [row for row in self.leaderboard if row["rank"]]
        if all(ahead["rmse"] <= behind["rmse"] * (1 + 1e-9) for ahead, behind in pairwise(ranked)):
            return ""
        if self.run["format_version"] == 1:
            return "On this date, a model that scored fewer rows had to lead by more than skipping could gain."
        scores = listing([f"{row['model']} {number(row['ranking_rmse'])}" for row in ranked], 8)
        return f"Ranks count every rating, with the mean rating where a model has no prediction: {scores}."

    @property
    def explanations(self) -> dict[str, str]:
        """Why each model's RMSE moved. Those with an alarm come first, and the others by rank."""
        rows = {row["model"]: row["explanation"] for row in self.rows("changes", segment=ALL, popularity_bucket=ALL)}
        alarmed = {row["model"] for row in self.alarms if row["status"] == "fail" or row["name"] in ALERTS}
        models = sorted((row["model"] for row in self.leaderboard), key=lambda model: model not in alarmed)
        return {model: rows[model] for model in models if rows.get(model)}

    @property
    def bucket_names(self) -> list[str]:
        return [*json.loads(self.run["bucket_cutoffs"]), COLD]

    @cached_property
    def alarms(self) -> list[Row]:
        """Failed checks, then findings."""
        return self.rows("checks", status="fail") + self.rows("checks", status="warn")


def where(table: pa.Table, **wanted: str) -> list[Row]:
    for column, value in wanted.items():
        table = table.filter(pc.equal(table[column], value))
    return list(table.to_pylist())


def bucket_shares(metrics: list[Row], buckets: list[str]) -> list[float | None]:
    """Of the ratings, from rows without a segment. Over all models, since each arm of an experiment has only a part."""
    ratings = Counter[str]()
    for row in metrics:
        ratings[row["popularity_bucket"]] += row["n_truth"]
    return [ratings[bucket] / ratings[ALL] for bucket in buckets]
