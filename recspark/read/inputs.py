"""All the sources of one evaluation, read and bound to their roles."""

import datetime as dt
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from pyspark.sql import functions as F

from recspark.config.job import Evaluation
from recspark.config.sources import Predictions
from recspark.engine.failures import BAD_SQL, explained, first_line
from recspark.engine.workspace import Workspace
from recspark.errors import InputError
from recspark.read.binding import Binding, Input
from recspark.read.reader import is_slow_to_read, read
from recspark.read.roles import Dimension, bind_attribute, bind_roles


@dataclass(frozen=True)
class Inputs:
    """Truth and predictions have the `keys`, `value`, `weight`, `recency` and `strict`; predictions also `model`."""

    keys: dict[str, str]  # column: the name that users know it by
    truth: Input
    predictions: list[Input]
    history: Input | None
    entities: dict[str, Input]  # users and items, by their key column
    dimensions: list[Dimension]
    is_weighted: bool


def open_inputs(workspace: Workspace, config: Evaluation, date: dt.date) -> Inputs:
    """Reads schemas only. The problems of all sources are reported together."""
    keys = {"user_id": "user_id", "item_id": "item_id"} | {f"key_{i}": key for i, key in enumerate(config.keys)}
    problems: list[str] = []

    bindings: list[Binding] = []
    for name, undated in config.sources.items():
        source = undated.on(date)
        with _noting(problems, f"{name} ({source.origin})"):
            table = read(workspace.spark, name, source)
            models: list[str | None] = [*source.model_columns] if isinstance(source, Predictions) else []
            for model in models or [None]:
                binding = Binding(name, source, table)
                bind_roles(binding, config, keys, model)
                bindings.append(binding)

    dimensions = []
    for position, attribute in enumerate([] if problems else config.attributes):
        with _noting(problems, "segments"):
            dimensions.append(bind_attribute(attribute, f"label_{position}", bindings))

    inputs = []
    for binding in bindings:
        with _noting(problems, f"{binding.name} ({binding.source.origin})"):
            inputs.append(binding.finish())
    if problems:
        raise InputError("\n".join(dict.fromkeys(problems)))

    inputs = [
        replace(bound, frame=workspace.keep(bound.frame)) if is_slow_to_read(binding.source) else bound
        for bound, binding in zip(inputs, bindings, strict=True)
    ]
    named = {bound.name: bound for bound in inputs}
    truth, *predictions = _with_common_key_types(inputs[: sum("recency" in b.columns for b in bindings)], list(keys))
    entities = {key: named[name] for key, name in (("user_id", "users"), ("item_id", "items")) if name in named}
    return Inputs(
        keys, truth, predictions, named.get("history"), entities, dimensions, "weight" in config.truth.columns
    )


@contextmanager
def _noting(problems: list[str], subject: str) -> Iterator[None]:
    try:
        with explained({}):
            yield
    except InputError as error:
        problems.append(f"{subject}: {error}")
    except BAD_SQL as error:
        if "MetaException" in str(error) or "HiveException" in str(error):
            raise  # the catalog is down, which Spark reports as a failed analysis
        problems.append(f"{subject}: check its `table`, `where`, `options` and segments. {first_line(error)}")


def _with_common_key_types(inputs: list[Input], keys: list[str]) -> list[Input]:
    """Where any source has a key as text, all do: Spark would compare them as numbers, and `007` would match 7."""
    types = [dict(bound.frame.dtypes) for bound in inputs]
    as_text = {key: F.col(key).cast("string") for key in keys if len({kinds[key] for kinds in types}) > 1}
    return [replace(bound, frame=bound.frame.withColumns(as_text)) for bound in inputs] if as_text else inputs
