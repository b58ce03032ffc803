"""Errors that are correlated within users, summed into cells as Spark would, for trials too many for Spark."""

import numpy as np
import pandas as pd

from recspark.aggregate.groupings import FOLDS, plan
from recspark.bind.roles import Dimension
from recspark.config.slicing import Attribute
from recspark.finish.rollup import roll_up

SIZES = {"country": 8, "device": 3}
USER_SPREAD, ROW_SPREAD = 0.45, 0.75


def rows(rng, users):
    user = np.repeat(np.arange(users), np.ceil(rng.lognormal(2.5, 0.9, users)).astype(int))
    labels = {name: rng.integers(size, size=users).astype(str)[user] for name, size in SIZES.items()}
    fold = rng.integers(FOLDS, size=users)[user]
    return pd.DataFrame({"user": user, "fold": fold, "bucket": rng.integers(3, size=len(user)), **labels})


def errors(rng, rows):
    return rng.normal(0, USER_SPREAD, rows["user"].max() + 1)[rows["user"]] + rng.normal(0, ROW_SPREAD, len(rows))


def slices(rows, own, baseline, in_arm=None):
    """Slot 1 holds the `own` errors. In an experiment, it has the rows `in_arm` and the baseline the others."""
    dimensions = [Dimension(name, name, "users") for name in SIZES]
    cuboids = plan([[Attribute(name=name)] for name in SIZES], dimensions, SIZES, 3)
    sums = {"n": 1, "squared": own**2, "absolute": abs(own)}
    sums |= {f"paired_{name}": values for name, values in sums.items()}
    sums |= {"baseline_squared": baseline**2, "baseline_absolute": abs(baseline)}
    cells = rows.assign(cuboid=0, all_n=1, **{f"sum_{name}_1": values for name, values in sums.items()})
    if in_arm is not None:
        for name, values in {"n": 1, "squared": baseline**2, "absolute": abs(baseline)}.items():
            cells[f"sum_{name}_0"], cells[f"sum_{name}_1"] = values * ~in_arm, sums[name] * in_arm
    return roll_up(cells, cuboids, ["head", "torso", "tail"], is_weighted=False)
