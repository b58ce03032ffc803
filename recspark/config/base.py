"""What all config sections share."""

import os
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, StringConstraints


class Section(BaseModel):
    # Years and version numbers are common model names and segment values.
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)


def _path_as_text(value: Any) -> Any:
    return os.fspath(value) if isinstance(value, os.PathLike) else value


Text = Annotated[str, StringConstraints(min_length=1)]
PathText = Annotated[Text, BeforeValidator(_path_as_text)]


def as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def require(condition: object, problem: str) -> None:
    if not condition:
        raise ValueError(problem)
