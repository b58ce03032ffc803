"""What a gate `against: previous` compares with: the passing dates in its window, pooled."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from recspark.config.gates import Gate
from recspark.nights.history import Past, Timeline
from recspark.nights.slices import SliceList
from recspark.stats.arrays import Flags, Floats
from recspark.stats.robust import spread
from recspark.tables import ADDITIVE, FORMULAS

_FEWEST_DATES_FOR_A_SPREAD = 5


@dataclass(frozen=True)
class Standard:
    """With an entry per slice. `value` is NaN where no earlier date has the model and the slice."""

    value: Floats
    n_dates: Floats
    deviation: Floats  # of one date's value, on the reference's dates


@np.errstate(all="ignore")
def standards(gate: Gate, past: Past, slices: SliceList, models: list[str]) -> dict[str, Standard]:
    recent = [night for night in past.standards if (past.tonight.date - night.date).days <= gate.days]
    window, reference = past.timeline(recent, slices), past.timeline(past.reference, slices)
    older = past.timeline(past.standards, slices)
    found = {}
    for model in models:
        has_rows = np.isfinite(window.values(model, "n_truth"))
        value = _pooled(gate.metric, window, model, has_rows)
        n_dates = np.where(np.isfinite(value), has_rows.sum(axis=0), 1)
        if not np.isfinite(value).all():
            for earlier in older.values(model, gate.metric)[::-1]:
                value = np.where(np.isfinite(value), value, earlier)
        nightly = reference.values(model, gate.metric)
        has_spread = np.isfinite(nightly).sum(axis=0) >= _FEWEST_DATES_FOR_A_SPREAD
        found[model] = Standard(value, n_dates, np.where(has_spread, spread(nightly), np.nan))
    return found


def _pooled(metric: str, window: Timeline, model: str, has_rows: Flags) -> Floats:
    def total(values: Floats) -> Floats:
        return np.asarray(np.where(has_rows, values, 0).sum(axis=0))

    if metric in ADDITIVE:  # one night is held against an average night, not against their sum
        return np.asarray(total(window.values(model, metric)) / has_rows.sum(axis=0))
    if metric == "max_error":
        return np.asarray(np.fmax.reduce(window.values(model, metric), axis=0, initial=np.nan))

    sums = pd.DataFrame({name: total(window.values(model, name)) for name in ADDITIVE})
    if "rating_variance" in FORMULAS[metric]:
        share = window.values(model, "sum_weight") / sums["sum_weight"].to_numpy()
        means, variances = window.values(model, "mean_rating"), window.values(model, "rating_variance")
        mean = np.nansum(share * means, axis=0)
        sums["rating_variance"] = np.nansum(share * (variances + (means - mean) ** 2), axis=0)
    return np.asarray(sums.eval(FORMULAS[metric], engine="python"), float)
