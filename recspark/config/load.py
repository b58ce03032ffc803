"""Reads a config and reports all its problems in one message."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from recspark.config.job import Evaluation, Job
from recspark.errors import InputError

ConfigT = TypeVar("ConfigT", bound=Evaluation)

_PLAIN_WORDS = {"extra_forbidden": "unknown key", "missing": "is required", "model_type": "should be a mapping"}


class _AsWritten(SafeConstructor):
    """Leaves scalars as text for the config's types to convert, so that `model: 1.10` stays 1.10."""


for _tag in ("bool", "float", "int", "timestamp"):
    _AsWritten.add_constructor(f"tag:yaml.org,2002:{_tag}", SafeConstructor.construct_scalar)


def load_job(file: str | os.PathLike[str] | None, overrides: Mapping[str, Any] | None = None) -> Job:
    """The config in `file`. An override of a source replaces its path and keeps its other settings."""
    settings = _read_yaml(Path(file)) if file else {}
    for key, value in (overrides or {}).items():
        current = settings.get(key)
        if isinstance(current, list) and len(current) == 1 and key == "predictions":
            current = current[0]
        if isinstance(current, dict):
            kept = {name: setting for name, setting in current.items() if name != "table"}
            value = [kept | {"path": path} for path in value] if isinstance(value, list) else kept | {"path": value}
        settings[key] = value
    return parse(Job, settings)


def parse(kind: type[ConfigT], settings: Mapping[str, Any]) -> ConfigT:
    try:
        return kind.model_validate(settings)
    except ValidationError as error:
        problems = []
        for problem in error.errors():
            where = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in problem["loc"])
            what = _PLAIN_WORDS.get(problem["type"], problem["msg"].removeprefix("Value error, "))
            problems.append(f"{where[1:]}: {what}" if where else what)
        raise InputError("\n  ".join(["The config has problems:", *problems])) from None


def _read_yaml(file: Path) -> dict[str, Any]:
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = _AsWritten
    try:
        settings = yaml.load(file.read_bytes())
    except MarkedYAMLError as error:
        # The library's own text quotes lines and values, which may hold a password.
        problem = str(error.problem).split(" with value")[0]
        raise InputError(f"{file}, line {error.problem_mark.line + 1}: {problem}") from None
    except (OSError, YAMLError) as error:
        raise InputError(f"Can't read the config {file}: {error}") from None
    if not isinstance(settings, dict):
        raise InputError(f"{file} should hold keys such as `output`, `truth` and `predictions`.")
    return {key: value for key, value in settings.items() if value is not None}
