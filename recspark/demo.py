"""Seeded synthetic ratings that tell three stories.

The model with the best overall RMSE is the worst on tail items. After two ordinary weeks, a launch brings a surge of
cold items, which raises every RMSE and passes. The next night, a release breaks one model on TVs, which fails.
"""

import datetime as dt
import json
from pathlib import Path

import numpy as np
import pandas as pd

from recspark.errors import InputError

DATES = [dt.date(2026, 2, 27) + dt.timedelta(day) for day in range(16)]
SURGE, RELEASE = DATES[-2:]
_USERS, _ITEMS, _HISTORY_ROWS, _ROWS_PER_DAY = 3_000, 4_000, 60_000, 9_000
_MARK = "# Written by `recspark demo`."
_CONFIG = """{mark}
output: {output}
truth: {ratings}
predictions: {predictions}
history: {history}
users: {users}
rating_scale: [1, 5]
segments: [country, device]
baseline: item_average
gates:
  - {{metric: rmse, against: expected}}
  - {{metric: coverage, model: neural, min: 0.99}}
"""


def write_demo(folder: Path) -> Path:
    """Writes the inputs and a config, and returns the config's path."""
    folder, rng = folder.resolve(), np.random.default_rng(14)
    config = folder / "recspark.yaml"
    is_demo = config.is_file() and config.read_text(errors="replace").startswith(_MARK)
    if folder.exists() and not is_demo and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} is in use. Give the demo a new or empty folder.")
    folder.mkdir(parents=True, exist_ok=True)
    names = {name: name for name in ("output", "history", "users")}
    names |= {name: f"{name}/dt={{date}}" for name in ("ratings", "predictions")}
    config.write_text(
        _CONFIG.format(mark=_MARK, **{key: json.dumps(f"{folder}/{name}") for key, name in names.items()})
    )

    def write(name: str, rows: pd.DataFrame) -> None:
        (folder / name).mkdir(parents=True, exist_ok=True)
        rows.to_parquet(folder / name / "data.parquet", index=False)

    users = pd.DataFrame(
        {
            "user_id": np.arange(_USERS),
            "country": rng.choice(["US", "DE", "BR", "JP", "IN"], _USERS, p=[0.35, 0.2, 0.2, 0.15, 0.1]),
            "device": rng.choice(["ios", "android", "tv"], _USERS, p=[0.5, 0.4, 0.1]),
        }
    )
    appeal = 1 / np.arange(10, _ITEMS + 10) ** 1.1
    appeal /= appeal.sum()
    history = rng.choice(_ITEMS, _HISTORY_ROWS, p=appeal)
    write("users", users)
    write("history", pd.DataFrame({"item_id": history}))

    quality, seen = rng.normal(3.4, 0.5, _ITEMS), np.bincount(history, minlength=_ITEMS)
    for date in DATES:
        launch = (seen == 0) / (seen == 0).sum() * (0.2 if date == SURGE else 0)
        pairs = pd.DataFrame(
            {
                "user_id": rng.integers(_USERS, size=_ROWS_PER_DAY),
                "item_id": rng.choice(_ITEMS, _ROWS_PER_DAY, p=appeal * (1 - launch.sum()) + launch),
            }
        )
        pairs = pairs.drop_duplicates()
        user, item = users.iloc[pairs["user_id"]], pairs["item_id"].to_numpy()
        taste = rng.normal(0, 0.55, len(pairs))
        write(
            f"ratings/dt={date}",
            pairs.assign(rating=np.clip(np.round(quality[item] + taste + rng.normal(0, 0.45, len(pairs))), 1, 5)),
        )

        # The neural model learns taste best, but only where it has data.
        noise = {
            "item_average": (0.0, 0.1 + 0.2 * (seen[item] < 12) + 0.3 * (seen[item] == 0)),
            "als": (0.35, 0.3 + 0.1 * (seen[item] < 12)),
            "neural": (0.95, 0.1 + 0.72 * (seen[item] < 12)),
        }
        scored = [
            pairs.assign(model=model, prediction=np.clip(quality[item] + learnt * taste + rng.normal(0, spread), 1, 5))
            for model, (learnt, spread) in noise.items()
        ]
        scored[1].loc[seen[item] <= 1, "prediction"] = np.nan  # ALS has no factors for items that it barely saw
        if date == RELEASE:
            scored[2].loc[(user["device"] == "tv").to_numpy(), "prediction"] = 3.4  # a fallback value
        write(f"predictions/dt={date}", pd.concat(scored))
    return config
