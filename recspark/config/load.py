"""Reads a config and reports all its problems in one message."""

import glob
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.reader import ReaderError

from recspark.config.job import Evaluation, Job
from recspark.errors import InputError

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
        if key == "predictions":
            current = current[0] if isinstance(current, list) and len(current) == 1 else current
            value = [_replaced(current, _model_and_path(flag)) for flag in value]
        elif key in ("truth", "history", "users", "items"):
            value = _replaced(current, {"path": value})
        settings[key] = value
    return parse(Job, settings)


def _replaced(source: object, changes: dict[str, str]) -> dict[str, Any]:
    kept = source if isinstance(source, dict) else {}
    return {key: setting for key, setting in kept.items() if key != "table"} | changes


def _model_and_path(flag: str) -> dict[str, str]:
    """`als=scores.csv` names a model, but `dt={date}` is a path where the working directory has such partitions."""
    name, _, path = flag.partition("=")
    if name and path and "/" not in name and not glob.glob(f"{glob.escape(name)}=*"):
        return {"model": name, "path": path}
    return {"path": flag}


def parse[ConfigT: Evaluation](kind: type[ConfigT], settings: Mapping[str, Any]) -> ConfigT:
    try:
        return kind.model_validate(settings)
    except ValidationError as error:
        problems = []
        for problem in error.errors():
            where = _place(problem["loc"])
            what = _PLAIN_WORDS.get(problem["type"], problem["msg"].removeprefix("Value error, "))
            problems.append(f"{where}: {what}" if where else what)
        raise InputError("\n  ".join(["The config has problems:", *problems])) from None


def _place(steps: tuple[int | str, ...]) -> str:
    """A slip such as `{password:hunter2}` turns a secret into a key, so keys are quoted only as far as is safe."""
    if "options" in steps:
        steps = steps[: steps.index("options") + 1]
    keys = (f"[{step}]" if isinstance(step, int) else "." + re.sub(r"(?s)([:= ]).+", r"\1...", step) for step in steps)
    return "".join(keys).removeprefix(".")


def _read_yaml(file: Path) -> dict[str, Any]:
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = _AsWritten
    yaml.composer.warn_double_anchors = False  # the warning quotes the lines
    try:
        content = file.read_bytes()
        settings = yaml.load(content)
    except MarkedYAMLError as error:
        if ":\u00a0".encode() in content:
            raise InputError(f"{file} has a no-break space after a key. Type a plain space there.") from None
        raise InputError(f"{file}, line {error.problem_mark.line + 1}: {_without_values(str(error.problem))}") from None
    except RecursionError:
        raise InputError(f"{file} is nested too deeply to be a config.") from None
    except OSError as error:
        raise InputError(f"Can't read the config {file}: {error}") from None
    except ReaderError as error:
        raise InputError(f"{file} is not UTF-8 text, from position {error.position}. Save it as UTF-8.") from None
    except YAMLError, TypeError, ValueError, OverflowError, AssertionError:
        raise InputError(f"{file} is not valid YAML. Check its keys, tags and directives.") from None
    if not isinstance(settings, dict):
        raise InputError(f"{file} should hold keys such as `output`, `truth` and `predictions`.")
    return {key: value for key, value in settings.items() if value is not None}


def _without_values(problem: str) -> str:
    """The library quotes what it stumbled on, which may be a password."""
    if problem.startswith("found duplicate key"):
        return problem.split(" with value")[0]
    if "'\\t'" in problem:
        return "found a tab. Indent with spaces."
    words = re.split(r"""(?:, but (?:got|found))? ['"](?![,:}\]]'|<)""", problem)[0]
    return f"{words}. Check the indentation, and put quotes around a value that has one of ! & * % @ : #"
