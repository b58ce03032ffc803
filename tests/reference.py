"""The documented rules in plain pandas, sharing no code with recspark."""

import numpy as np
import pandas as pd

from tests.data import PAIR


def buckets(ids, names):
    counts = ids.value_counts()
    share_above = counts.map(lambda count: counts[counts > count].sum() / counts.sum())
    return share_above.map(lambda share: names[0] if share < 0.33 else names[1] if share < 0.8 else names[2])


def scored_rows(world):
    """A row per model and truth row, with its labels."""
    rows = world.truth.merge(world.users, how="left").merge(world.items, how="left")
    rows["bucket"] = rows["item_id"].map(buckets(world.history["item_id"], ["head", "torso", "tail"])).fillna("cold")
    rows["user_activity"] = (
        rows["user_id"].map(buckets(world.history["user_id"], ["heavy", "regular", "light"])).fillna("new")
    )
    rows["age_band"] = pd.cut(rows["age"], [-np.inf, 18, 35, np.inf], right=False, labels=["<18", "18 to <35", ">=35"])
    for column in ("country", "device", "age_band", "genres"):
        rows[column] = rows[column].astype(object).where(rows[column].notna(), "(missing)")
    rows["genre"] = rows["genres"].map(lambda genres: sorted(set(genres.split("|"))))
    rows["country/device"] = rows["country"] + "/" + rows["device"].str.replace("/", r"\/")
    rows = rows.merge(world.predictions[["model"]].drop_duplicates(), how="cross")
    rows = rows.merge(world.predictions, on=[*PAIR, "model"], how="left")
    return rows.assign(error=rows["prediction"] - rows["rating"], all="all")


def slices(rows):
    """Yields (model, segment, value, bucket) and its rows."""
    for segment in ("all", "country", "device", "country/device", "age_band", "genre", "user_activity"):
        for bucket in ("all", "bucket"):
            exploded = rows.explode(segment).assign(by_bucket=lambda frame, bucket=bucket: frame[bucket])
            for (model, value, bucket_name), group in exploded.groupby(["model", segment, "by_bucket"]):
                yield (model, segment, value, bucket_name), group


def metrics(group):
    scored = group.dropna(subset="error")
    counts = {"n_truth": len(group), "n": len(scored), "coverage": len(scored) / len(group)}
    if scored.empty:
        return counts
    weight, error, rating = (scored[column].to_numpy(float) for column in ("w", "error", "rating"))

    def mean(values):
        return np.average(values, weights=weight)

    spread = mean((rating - mean(rating)) ** 2) if len(set(rating)) > 1 else np.nan
    return counts | {
        "sum_weight": weight.sum(),
        "sum_error": weight @ error,
        "sum_squared_error": weight @ error**2,
        "sum_absolute_error": weight @ abs(error),
        "rmse": mean(error**2) ** 0.5,
        "mae": mean(abs(error)),
        "mse": mean(error**2),
        "bias": mean(error),
        "r2": 1 - mean(error**2) / spread,
        "explained_variance": 1 - mean((error - mean(error)) ** 2) / spread,
        "max_error": abs(error).max(),
        "rmse_mae_ratio": mean(error**2) ** 0.5 / mean(abs(error)),
    }
