"""What all config sections share."""

import os
import re
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, StringConstraints


class Section(BaseModel):
    # Years and version numbers are common model names and segment values.
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)


def _path_as_text(value: Any) -> Any:
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _with_plain_spaces(sql: str) -> str:
    """SQL that was copied from a web page has no-break ones. Those within quotes are meant."""
    return re.sub(r"""('[^']*'|"[^"]*"|`[^`]*`)|\u00a0""", lambda found: found[1] or " ", sql)


Text = Annotated[str, StringConstraints(min_length=1)]
SqlText = Annotated[Text, AfterValidator(_with_plain_spaces)]
PathText = Annotated[Text, BeforeValidator(_path_as_text)]


def as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def require(condition: object, problem: str) -> None:
    if not condition:
        raise ValueError(problem)
