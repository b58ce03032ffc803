"""All that the checks know about a date."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from recspark.changes.measure import Change, measure_changes
from recspark.config.job import Evaluation
from recspark.nights.history import Past


@dataclass(frozen=True)
class Evidence:
    config: Evaluation
    tables: Mapping[str, pd.DataFrame]  # metrics, models and comparisons
    past: Past

    @property
    def baseline(self) -> str:
        return str(self.past.tonight.run["baseline"])

    @cached_property
    def changes(self) -> dict[str, Change]:
        return measure_changes(self.past)
