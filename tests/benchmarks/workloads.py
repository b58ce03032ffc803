"""Seeded benchmark inputs, written as Parquet in chunks so that memory stays flat."""

import shutil
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

CHUNK_ROWS = 2_500_000
COVERAGE = 0.99


@dataclass(frozen=True)
class Workload:
    rows: int
    models: int = 4
    string_ids: bool = False
    skewed: bool = False
    user_segments: dict = field(default_factory=lambda: {"country": 20, "device": 4, "plan": 3})
    item_segments: dict = field(default_factory=dict)

    @property
    def users(self):
        # An item with a fifth of the rows needs at least that many users.
        return self.rows // (4 if self.skewed else 20)

    @property
    def items(self):
        return max(self.rows // 100, 2_000)


WORKLOADS = {
    "nightly": Workload(10_000_000),
    "many-models": Workload(2_000_000, models=16),
    "string-ids": Workload(2_500_000, string_ids=True),
    "small": Workload(100_000),
    "skewed": Workload(5_000_000, skewed=True),
    "high-cardinality": Workload(5_000_000, item_segments={"brand": 5_000, "genre": 18, "decade": 8}),
    "nightly-x10": Workload(100_000_000),
}


def generate(workload: Workload, folder: Path, seed: int) -> None:
    """Write the workload's tables into `folder`, unless a finished copy is there."""
    if (folder / "_SUCCESS").exists():
        return
    shutil.rmtree(folder, ignore_errors=True)
    rng = np.random.default_rng(seed)
    user_ids = _ids(rng, workload.users, workload.string_ids)
    item_ids = _ids(rng, workload.items, workload.string_ids)
    popularity = _shares(1 / np.arange(1, workload.items + 1))
    quality = rng.normal(3.5, 0.5, workload.items)

    def write(table, part, **columns):
        (folder / table).mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table(columns), folder / table / f"{part}.parquet")

    write("users", 0, user_id=user_ids, **_attributes(rng, workload.users, workload.user_segments))
    write("items", 0, item_id=item_ids, **_attributes(rng, workload.items, workload.item_segments))
    chunks = -(-workload.rows // CHUNK_ROWS)
    for chunk, users in enumerate(np.array_split(rng.permutation(workload.users), chunks)):
        rows = workload.rows // chunks
        activity = _shares(rng.lognormal(0, 1, len(users)))
        user, item = _pairs(rng, workload, rows, users, activity, popularity, first_chunk=chunk == 0)
        rating = np.clip(np.round(2 * (quality[item] + rng.normal(0, 0.8, rows))) / 2, 1, 5)
        write("truth", chunk, user_id=user_ids.take(user), item_id=item_ids.take(item), rating=rating)
        write(
            "history",
            chunk,
            user_id=user_ids.take(rng.choice(users, 2 * rows, p=activity)),
            item_id=item_ids.take(rng.choice(workload.items, 2 * rows, p=popularity)),
        )
        for model in range(workload.models):
            scored = rng.permutation(rows)[: int(rows * COVERAGE)]
            write(
                "predictions",
                f"{model}-{chunk}",
                user_id=user_ids.take(user[scored]),
                item_id=item_ids.take(item[scored]),
                model=pa.repeat(f"model_{model:02}", len(scored)),
                prediction=quality[item[scored]] + rng.normal(0, 0.2 + 0.02 * model, len(scored)),
            )
    (folder / "_SUCCESS").touch()


def _pairs(rng, workload, rows, users, activity, popularity, first_chunk):
    """`rows` distinct (user, item) pairs in random order."""
    forced = np.empty(0, np.int64)
    if workload.skewed:
        forced = users[: rows // 5] * workload.items
        if first_chunk:
            forced = np.union1d(forced, users[0] * workload.items + np.arange(workload.items))
    drawn = rng.choice(users, 2 * rows, p=activity) * workload.items
    drawn += rng.choice(workload.items, 2 * rows, p=popularity)
    if workload.skewed:
        drawn = drawn[drawn % workload.items > 0]
    pairs = np.concatenate([forced, rng.permutation(np.setdiff1d(drawn, forced))])[:rows]
    return np.divmod(rng.permutation(pairs), workload.items)


def _ids(rng, count, as_text):
    return pa.array([rng.bytes(16).hex() for _ in range(count)] if as_text else rng.permutation(count))


def _attributes(rng, count, segments):
    return {
        name: pa.array([f"{name}_{value}" for value in range(values)]).take(rng.integers(values, size=count))
        for name, values in segments.items()
    }


def _shares(weights):
    return weights / weights.sum()
