"""Seeded inputs that the tests share."""

import datetime as dt
import uuid
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from recspark.publish.writer import publish
from recspark.result import Result, overall
from recspark.tables import FORMULAS

DATE = dt.date(2026, 3, 14)
PAIR = ["user_id", "item_id"]
TRUTH = pd.DataFrame({"user_id": [1, 2, 3, 4, 5], "item_id": [10, 20, 30, 40, 50], "rating": [5.0, 3, 4, 2, 1]})
PREDICTIONS = TRUTH[PAIR].assign(prediction=[4.5, 3.2, 4.1, 2.3, 1.5])
SEGMENTS = [
    "country",
    "device",
    ["country", "device"],
    {"name": "age_band", "expr": "age", "bins": [18, 35]},
    {"name": "genre", "expr": "split(genres, '[|]')"},
    "user_activity",
]


def write(path, content):
    """Writes text, bytes, a DataFrame or an Arrow table, and returns the path as text."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, str | bytes):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    else:
        pq.write_table(
            content if isinstance(content, pa.Table) else pa.Table.from_pandas(content, preserve_index=False), path
        )
    return str(path)


def ratings(rng, users=300, items=120, rows=5_000):
    pairs = pd.DataFrame({"user_id": rng.integers(users, size=rows), "item_id": popular_items(rng, items, rows)})
    pairs = pairs.drop_duplicates(ignore_index=True)
    return pairs.assign(rating=rng.integers(1, 6, len(pairs)).astype(float))


def popular_items(rng, items, rows):
    appeal = 1 / np.arange(3, items + 3)
    return rng.choice(items, rows, p=appeal / appeal.sum())


def predict(truth, model, errors):
    return truth[PAIR].assign(model=model, prediction=truth["rating"] + errors)


def world(seed=1):
    """Three models with gaps, NaNs and unmatched rows; weights; cold items; attributes with holes."""
    rng = np.random.default_rng(seed)
    truth = ratings(rng)
    truth = truth.assign(
        w=rng.choice([0.5, 1, 3], len(truth)), device=rng.choice(["ios", "tv", "a/b", None], len(truth))
    )
    predictions = pd.concat(
        [
            predict(truth, "als", np.where(rng.random(len(truth)) < 0.03, np.nan, rng.normal(0.1, 0.7, len(truth)))),
            predict(truth, "bias", rng.normal(0, 0.9, len(truth))),
            predict(truth, "神经", rng.normal(0, np.where(truth["item_id"] > 50, 1.5, 0.5))).sample(
                frac=0.9, random_state=1
            ),
            pd.DataFrame({"user_id": [9_000, 9_001], "item_id": 1, "model": "als", "prediction": 3.0}),
        ]
    )
    return SimpleNamespace(
        truth=truth,
        predictions=predictions,
        history=pd.DataFrame({"user_id": rng.geometric(0.01, 4_000), "item_id": popular_items(rng, 100, 4_000)}),
        users=pd.DataFrame(
            {
                "user_id": range(290),
                "country": rng.choice(["US", "NA", "NO", None], 290),
                "age": rng.choice([12, 18, 30, 35, 60, np.nan], 290),
            }
        ),
        items=pd.DataFrame({"item_id": range(115), "genres": rng.choice(["a|b", "b", "c|a|a", None], 115)}),
    )


def write_world(world, folder):
    """The config that evaluates `world`."""
    config = {name: write(folder / name / "data.parquet", frame) for name, frame in vars(world).items()}
    config["truth"] = {"path": config["truth"], "columns": {"weight": "w"}}
    return config | {"segments": SEGMENTS, "rating_scale": [1, 5], "baseline": "bias", "worst_errors": 7}


def totals(result):
    return overall(result.metrics).set_index("model")


def as_new_run(result, **tables):
    run_id = uuid.uuid4().hex
    return Result(**{name: rows.assign(run_id=run_id) for name, rows in vars(replace(result, **tables)).items()})


def scaled(metrics, error_scale=1.0, row_scale=1):
    """As if there were `row_scale` times the rows and `error_scale` times the errors. Either may vary by row."""
    powers = {"n_truth": 0, "n": 0, "sum_weight": 0, "sum_error": 1, "sum_absolute_error": 1, "sum_squared_error": 2}
    metrics = metrics.assign(**{c: metrics[c] * row_scale * error_scale**p for c, p in powers.items()})
    metrics = metrics.assign(**{name: metrics.eval(formula) for name, formula in FORMULAS.items()})
    return metrics.assign(**{c: metrics[c] * error_scale for c in ("rmse_low", "rmse_high", "mae_low", "mae_high")})


def publish_copy(store, date, result, error_scale=1.0, row_scale=1, status="pass"):
    metrics = scaled(result.metrics, error_scale, row_scale)
    copy = as_new_run(result, metrics=metrics, runs=result.runs.assign(status=status))
    publish(store, date, copy)
    return copy


def assert_same_tables(
    actual, expected, tables=("metrics", "models", "comparisons", "weak_slices", "worst_errors", "calibration")
):
    for table in tables:
        one, other = (getattr(result, table).drop(columns="run_id") for result in (actual, expected))
        pd.testing.assert_frame_equal(one, other, rtol=1e-7, atol=1e-9, check_dtype=False, obj=table)


def read_published(output, date=DATE):
    folders = {name: f"{output}/{name}/run_date={date}/part-0.parquet" for name in Result.__annotations__}
    return Result(**{name: pq.ParquetFile(path).read().to_pandas() for name, path in folders.items()})
