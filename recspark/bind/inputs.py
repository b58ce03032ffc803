"""All the sources of one evaluation, read and bound to their roles."""

import datetime as dt
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace

from pyspark.sql import functions as F

from recspark.bind.binding import Binding, Input
from recspark.bind.roles import Dimension, bind_attribute, bind_key, bind_roles
from recspark.config.job import Evaluation
from recspark.config.sources import KeyedSource, Predictions, Source
from recspark.engine.failures import explained, first_line, is_bad_sql
from recspark.engine.workspace import Workspace
from recspark.errors import InputError, RunError, examples
from recspark.names import USUAL_NAMES
from recspark.read.reader import read
from recspark.read.request import Request
from recspark.read.table import Table

_MOST_PROBLEMS = 5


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
    usual_names: dict[str, dict[str, str]]  # by source and role

    def culprit(self, file: str | None) -> str:
        """The source on which the engine failed. It rarely says, so each is read again until one fails."""
        for source in filter(None, [self.truth, *self.predictions, self.history, *self.entities.values()]):
            try:
                source.frame.select(F.max(F.hash(*source.frame.columns))).collect()
            except Exception:
                return f"{source}, in {file}" if file and not file.endswith(source.origin) else str(source)
        return f"A source ({file})" if file else "A source"


def open_inputs(workspace: Workspace, config: Evaluation, date: dt.date) -> Inputs:
    """Parses text files, and reads only the schemas of others. The problems of all sources are reported together."""
    problems: list[str] = []
    bindings: list[Binding] = []
    sources = {name: source.on(date) for name, source in config.sources.items()}
    with ThreadPoolExecutor(4) as pool:
        tables = {name: pool.submit(_read, workspace, config, name, source) for name, source in sources.items()}
    for name, source in sources.items():
        with _noting(problems, f"{name} ({source.origin})"):
            bindings += _bindings(config, name, source, tables[name].result())
    problems += [] if problems else _unused_columns(config, bindings)

    keyed = [binding for binding in bindings if isinstance(binding.source, KeyedSource)]
    extra_keys = {f"key_{position}": key for position, key in enumerate(config.keys)}
    for column, key in extra_keys.items():
        fields = []
        for binding in keyed:
            with _noting(problems, binding.label):
                fields.append((binding, binding.required(key)))
        with _noting(problems, "keys"):
            bind_key(column, fields, is_only_key=len(extra_keys) == 1)

    dimensions = []
    for position, attribute in enumerate([] if problems else config.attributes):
        with _noting(problems, "segments"):
            dimensions.append(bind_attribute(attribute, f"label_{position}", bindings))

    inputs = []
    for binding in bindings:
        with _noting(problems, binding.label):
            inputs.append(binding.finish())
    if problems:
        distinct = list(dict.fromkeys(problems))
        more = [f"And {len(distinct) - _MOST_PROBLEMS} more."] * (len(distinct) > _MOST_PROBLEMS)
        raise InputError("\n".join(distinct[:_MOST_PROBLEMS] + more))

    inputs = [
        replace(bound, frame=workspace.keep(bound.frame)) if binding.table.is_slow_to_read else bound
        for bound, binding in zip(inputs, bindings, strict=True)
    ]
    named = {bound.name: bound for bound in inputs}
    keys = {"user_id": "user_id", "item_id": "item_id"} | extra_keys
    truth, *predictions = _with_common_key_types(inputs[: len(keyed)], list(keys))
    entities = {key: named[name] for key, name in (("user_id", "users"), ("item_id", "items")) if name in named}
    is_weighted = "weight" in keyed[0].source.columns
    usual_names = {binding.name: binding.usual_names for binding in bindings if binding.usual_names}
    return Inputs(keys, truth, predictions, named.get("history"), entities, dimensions, is_weighted, usual_names)


def _read(workspace: Workspace, config: Evaluation, name: str, source: Source) -> Table:
    role = source.roles[0]
    usual = [] if source.names else USUAL_NAMES[role]  # without a header, `user` may be a value
    id_names = [source.columns[role]] if role in source.columns else [config.columns.get(role, role), role, *usual]
    sql = [text for text in (source.where, *(attribute.expr for attribute in config.attributes)) if text]
    return read(Request(workspace, source, f"{name} ({source.origin})", id_names, sql))


def _bindings(config: Evaluation, name: str, source: Source, table: Table) -> list[Binding]:
    """One for each of its `model_columns`, or else one."""
    shared = {
        role: column for role, column in config.shared_columns(source).items() if table.find(column, is_mapped=True)
    }
    source = source.model_copy(update={"columns": shared | source.columns})
    models: list[str | None] = [*source.model_columns] if isinstance(source, Predictions) else []
    bindings = []
    for model in models or [None]:
        bindings.append(Binding(name, source, table))
        bind_roles(bindings[-1], config, model)
    return bindings


def _unused_columns(config: Evaluation, bindings: list[Binding]) -> Iterator[str]:
    """A top-level mapping that fits no source is a slip."""
    for role, column in config.columns.items():
        sharing = [binding for binding in bindings if role in config.shared_columns(config.sources[binding.name])]
        if sharing and not any(role in binding.source.columns for binding in sharing):
            yield f"columns: no source has {column!r}. {sharing[0].name} has {examples(sharing[0].table.names, 20)}."


@contextmanager
def _noting(problems: list[str], subject: str) -> Iterator[None]:
    try:
        with explained():
            yield
    except InputError as error:
        problems.append(f"{subject}: {error}")
    except (RunError, OSError) as error:
        raise RunError(f"{subject}: {error}") from error
    except Exception as error:
        if not is_bad_sql(error):
            raise
        problems.append(f"{subject}: check its `table`, `where`, `options` and segments. {first_line(error)}")


def _with_common_key_types(inputs: list[Input], keys: list[str]) -> list[Input]:
    """Where any source has a key as text, all do: Spark would compare them as numbers, and `007` would match 7."""
    types = [dict(bound.frame.dtypes) for bound in inputs]
    as_text = {key: F.col(key).cast("string") for key in keys if len({kinds[key] for kinds in types}) > 1}
    return [replace(bound, frame=bound.frame.withColumns(as_text)) for bound in inputs] if as_text else inputs
