"""A limit on a metric, which fails the run when it is broken."""

from difflib import get_close_matches
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from recspark.config.base import Section, Text, require
from recspark.names import ALL
from recspark.tables import POOLED, TABLES

METRICS = TABLES["metrics"].numeric_columns + TABLES["models"].numeric_columns
PAIRED_METRICS = ["rmse", "mae", "mse"]


class Gate(Section):
    metric: str
    name: Text | None = None
    model: Text | None = None
    segment: Text = ALL
    segment_value: str | None = None
    popularity_bucket: Text = ALL
    min_rows: int = Field(default=0, ge=0)
    min: float | None = None
    max: float | None = None
    against: Literal["baseline", "previous", "expected"] | None = None
    days: int = Field(default=1, ge=1, le=3660)
    max_increase: float | None = None
    max_decrease: float | None = None

    @field_validator("metric")
    @classmethod
    def _known_metric(cls, metric: str) -> str:
        closest = get_close_matches(metric.lower(), METRICS) or ["rmse", "mae", "coverage"]
        require(metric in METRICS, f"unknown metric {metric!r}; try {' or '.join(closest)}")
        return metric

    @model_validator(mode="after")
    def _limits_fit_the_comparison(self) -> Self:
        absolute = self.min is not None or self.max is not None
        relative = self.max_increase is not None or self.max_decrease is not None
        if self.against == "expected":
            require(self.metric == "rmse", "`against: expected` takes `metric: rmse`")
            require(not absolute and self.max_decrease is None, "`against: expected` takes no limit but `max_increase`")
        elif self.against:
            require(relative and not absolute, "with `against`, give `max_increase` or `max_decrease` only")
            allowed = [*PAIRED_METRICS, "coverage"] if self.against == "baseline" else POOLED
            require(self.metric in allowed, f"`against: {self.against}` takes one of {', '.join(allowed)}")
        else:
            require(absolute and not relative, "give `min` or `max`, or `against` with a change")
        require(self.against == "previous" or "days" not in self.model_fields_set, "`days` needs `against: previous`")
        require(self.segment != ALL or self.segment_value in (None, ALL), "`segment_value` needs `segment`")
        sliced = (self.segment, self.popularity_bucket) != (ALL, ALL)
        require(not (sliced and self.is_per_model), f"`{self.metric}` has one value per model, not per slice")
        return self

    @property
    def check_name(self) -> str:
        return self.name or self.metric + (f"_vs_{self.against}" if self.against else "")

    @property
    def is_per_model(self) -> bool:
        return self.metric in TABLES["models"].numeric_columns

    @property
    def bounds(self) -> tuple[float | None, float | None]:
        """The lowest and highest value allowed: of the metric, or with `against` of its change."""
        if not self.against:
            return self.min, self.max
        return None if self.max_decrease is None else -self.max_decrease, self.max_increase
