"""Nights of ratings, summed as Spark would, for trials too many for Spark.

Errors are correlated within users, some users rate far more than others, and each night has 1% of noise of its own.
On weekends there are more ratings, more of them on TVs, and errors are 4% larger.
"""

import datetime as dt
import json
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from recspark.changes.measure import measure_changes
from recspark.nights.history import History
from recspark.nights.night import Night
from recspark.stats.inference import jackknife, root_mean
from tests.finish.simulation import ROW_SPREAD, USER_SPREAD

BUCKETS, HARDNESS = ["head", "torso", "tail", "cold"], np.array([0.9, 1, 1.1, 1.7])
DEVICES = ["ios", "android", "web", "tv"]
FIRST_DATE = dt.date(2026, 1, 1)


@dataclass
class Nights:
    seed: int
    countries: int = 12
    users: int = 620
    rows_per_user: float = 19.3
    models: tuple = ("m",)
    weekend: float = 1.04
    published: list = field(default_factory=list)

    def __post_init__(self):
        self.rng = np.random.default_rng(self.seed)

    def run(self, count=1, **changes):
        """Publishes nights, and returns the last one's changes by model."""
        for _ in range(count):
            self.published.append(self.night(**changes))
        return measure_changes(History(self.published[-29:-1]).before(self.published[-1]))

    def night(self, scale=1.0, web_scale=1.0, cold=0.03, hard_country=None):
        """The next night. Web has 8% of the traffic, and errors in country 0 are half as large again."""
        rng, date = self.rng, FIRST_DATE + dt.timedelta(self.seed % 7 + len(self.published))
        is_weekend = date.weekday() >= 5
        users = int(self.users * (1.1 if is_weekend else 0.96))
        activity = rng.lognormal(-(0.9**2) / 2, 0.9, users) * (self.rows_per_user - 0.5)
        user = np.repeat(np.arange(users), np.ceil(activity).astype(int))
        tv = 0.22 if is_weekend else 0.12
        device = rng.choice(4, users, p=[0.55 - tv, 0.37, 0.08, tv])[user]
        appeal = 1 / np.sqrt(np.arange(self.countries, 0, -1))
        appeal[0] = appeal[1:].sum() * hard_country / (1 - hard_country) if hard_country else appeal[0]
        country = rng.choice(self.countries, users, p=appeal / appeal.sum())[user]
        bucket = rng.choice(4, len(user), p=[*(np.array([0.35, 0.45, 0.2]) * (1 - cold)), cold])
        fold = rng.integers(64, size=users)[user]

        size = scale * rng.lognormal(0, 0.01) * (self.weekend if is_weekend else 1) * HARDNESS[bucket]
        size *= np.where(device == 2, web_scale, 1) * np.where(country == 0, 1.5, 1)
        shared = rng.normal(0, USER_SPREAD, users)[user]
        segments = {"all": (0 * user, ["all"]), "device": (device, DEVICES)}
        segments["country"] = country, [f"c{k}" for k in range(self.countries)]
        tables = []
        for model in self.models:
            squared = (size * (shared + rng.normal(0, ROW_SPREAD, len(user)))) ** 2
            for segment, (code, values) in segments.items():
                tables.append(_metrics(model, segment, values, (code * 4 + bucket) * 64 + fold, squared))
        config = {"segments": [[{"name": "device"}], [{"name": "country"}]]}
        run = {"config": json.dumps(config), "baseline": self.models[0], "status": "pass"}
        return Night.in_memory(date, run, {"metrics": pa.concat_tables(tables)})


@np.errstate(all="ignore")
def _metrics(model, segment, values, cell, squared):
    def by_fold(amounts):
        sums = np.bincount(cell, amounts, len(values) * 4 * 64).reshape(-1, 4, 64).astype(float)
        return np.concatenate([sums.sum(axis=1, keepdims=True), sums], axis=1).reshape(-1, 64)

    weight, squared = by_fold(None), by_fold(squared)
    n = weight.sum(axis=1)
    columns = {
        "model": [model] * len(n),
        "segment": [segment] * len(n),
        "segment_value": np.repeat(values, 5),
        "popularity_bucket": ["all", *BUCKETS] * len(values),
        **dict.fromkeys(["n_truth", "n", "sum_weight"], n),
        "sum_squared_error": squared.sum(axis=1),
        **jackknife(root_mean, weight, squared).interval("rmse"),
    }
    return pa.table(columns).filter(n > 0)
