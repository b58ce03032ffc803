"""How rows are divided: popularity buckets and segments."""

import re
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from recspark.config.base import Section, SqlText, Text, as_list, require
from recspark.names import ALL, COLD, USER_ACTIVITY, cross_label


class Popularity(Section):
    by: Literal["interactions", "items", "count"] = "interactions"
    buckets: dict[Text, float] = Field(default={"head": 0.33, "torso": 0.8, "tail": 1}, min_length=1)

    @model_validator(mode="after")
    def _bounds_cover_every_item(self) -> Self:
        require(not {ALL, COLD} & set(self.buckets), f"`{ALL}` and `{COLD}` are reserved bucket names")
        bounds = list(self.buckets.values())
        if self.by == "count":
            require(
                _rising(bounds[::-1]) and 0 <= bounds[-1] <= 1,
                "minimum counts must fall and end at 1, as in {head: 100, torso: 10, tail: 1}",
            )
        else:
            require(
                _rising([0, *bounds]) and bounds[-1] == 1,
                "shares must rise and end at 1, as in {head: 0.33, torso: 0.8, tail: 1}",
            )
        return self


class Attribute(Section):
    """A column or an expression whose values label rows."""

    name: Text
    expr: SqlText | None = None
    bins: list[float] = []
    source: Literal["truth", "users", "items"] | None = None

    @model_validator(mode="before")
    @classmethod
    def _shorthand(cls, value: Any) -> Any:
        return {"name": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _usable(self) -> Self:
        require(self.name != ALL, f"`{ALL}` is reserved; rename it with {{name: ..., expr: {ALL}}}")
        generator = re.search(r"(?i)\b((pos)?explode|inline|stack)(_outer)?\s*\(", self.expr or "")
        require(not generator, "`expr` must not multiply rows; return an array, and each element is counted")
        require(_rising(self.bins), "`bins` must rise")
        return self

    @property
    def is_bare_name(self) -> bool:
        return not (self.expr or self.bins or self.source)

    @property
    def is_user_activity(self) -> bool:
        return self.name == USER_ACTIVITY and self.is_bare_name


Segment = Annotated[list[Attribute], BeforeValidator(as_list), Field(min_length=1)]


def segment_name(segment: list[Attribute]) -> str:
    return cross_label([attribute.name for attribute in segment])


def _rising(values: list[float]) -> bool:
    return all(low < high for low, high in pairwise(values))
