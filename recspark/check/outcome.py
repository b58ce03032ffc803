"""A row of the `checks` table."""

from dataclasses import dataclass
from typing import Literal

from recspark.names import ALL


@dataclass(frozen=True)
class Outcome:
    name: str
    status: Literal["pass", "warn", "fail", "skip"]
    model: str | None
    message: str
    value: float | None = None
    threshold: float | None = None
    segment: str = ALL
    segment_value: str = ALL
    popularity_bucket: str = ALL
    gate: int | None = None
    is_new: bool | None = None
