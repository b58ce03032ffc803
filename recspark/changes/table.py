"""The `changes` table."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from recspark.changes.explanation import explain
from recspark.changes.measure import Change


def changes_table(changes: Mapping[str, Change]) -> pd.DataFrame:
    labels: pd.DataFrame = next(iter(changes.values())).slices.labels.to_pandas()
    return pd.concat([_rows(labels, change).assign(model=model) for model, change in changes.items()])


def _rows(labels: pd.DataFrame, change: Change) -> pd.DataFrame:
    verdicts = {"regressed": change.is_regressed, "improved": change.is_improved, "unknown": change.is_unknown}
    explanations = np.full(len(labels), None)
    explanations[change.slices.total] = explain(change, change.slices.total)
    rows = labels.assign(
        n_reference_dates=change.n_dates,
        rmse=np.sqrt(change.now.mse),
        reference_rmse=np.sqrt(change.before.mse),
        share=change.now.share,
        reference_share=change.before.share,
        mix_effect=change.effects.mix,
        error_effect=change.effects.error,
        adjusted_rmse=change.adjusted_rmse,
        expected_rmse=change.expected_rmse,
        drift=change.drift,
        q_value=np.minimum(change.odds.worse, change.odds.better),
        verdict=np.select(list(verdicts.values()), list(verdicts), "steady"),
        explanation=explanations,
    )
    return rows[change.is_listed]
