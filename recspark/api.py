"""The Python interface."""

import datetime as dt
import os
from collections.abc import Mapping
from contextlib import nullcontext
from typing import Any

from recspark.config.dates import today
from recspark.config.job import Evaluation, Job
from recspark.config.load import load_job, parse
from recspark.config.sources import History, Items, Predictions, Source, Truth, Users, is_dataframe
from recspark.engine.session import Session, open_session
from recspark.errors import InputError
from recspark.evaluation import evaluate_date
from recspark.job import run_job, secrets_masked
from recspark.nights import history as nights
from recspark.progress import silent
from recspark.result import Result

_KINDS: dict[str, type[Source]] = {
    "truth": Truth,
    "predictions": Predictions,
    "history": History,
    "users": Users,
    "items": Items,
}


def evaluate(
    truth: Any, predictions: Any, *, columns: Mapping[str, str] | None = None, engine: str = "spark", **options: Any
) -> Result:
    """Evaluate predictions against truth and return the tables. Nothing is published.

    Each source, also `history`, `users` and `items`, is a Spark or pandas DataFrame, a path, or a mapping as in
    the config with the DataFrame under `data`. `predictions` may also be a list of sources, or a mapping from
    model names to DataFrames. `columns` maps roles to columns in every source that has the role.
    Other keywords are the config's. The caller's session is left as it was.
    """
    if isinstance(predictions, Mapping) and "data" not in predictions and all(map(is_dataframe, predictions.values())):
        predictions = [{"data": frame, "model": model} for model, frame in predictions.items()]
    settings = {"truth": truth, "predictions": predictions, **options}
    config = parse(Evaluation, _with_columns(settings, columns or {}))

    frames = [source.data for source in config.sources.values() if hasattr(type(source.data), "sparkSession")]
    with (
        secrets_masked(config),
        nullcontext(Session(frames[0].sparkSession)) if frames else open_session(engine) as session,
    ):
        return evaluate_date(session, config, today(), nights.History(), silent)


def run(
    config: str | os.PathLike[str] | Mapping[str, Any],
    date: dt.date | str | None = None,
    *,
    engine: str = "spark",
    remote: str | None = None,
) -> Result:
    """Run the whole job for a config file or mapping. A failed check doesn't raise: see `Result.passed`."""
    job = parse(Job, config) if isinstance(config, Mapping) else load_job(config)
    try:
        day = dt.date.fromisoformat(str(date)[:10]) if date else today()
    except ValueError:
        raise InputError(f"date: {date!r} is not a date like 2026-03-14.") from None
    with secrets_masked(job), open_session(engine, remote) as session:
        return run_job(session, job, day, silent)[0]


def _with_columns(settings: dict[str, Any], columns: Mapping[str, str]) -> dict[str, Any]:
    roles = {role for kind in _KINDS.values() for role in kind.roles}
    if unknown := sorted(set(columns) - roles):
        raise InputError(f"columns: unknown role {unknown[0]!r}; the roles are {', '.join(sorted(roles))}.")

    def mapped(source: Any, kind: type[Source]) -> Any:
        if isinstance(source, list | tuple):
            return [mapped(each, kind) for each in source]
        if not isinstance(source, Mapping):
            source = {"path" if isinstance(source, str | os.PathLike) else "data": source}
        # Predictions and history often have no timestamp, so it is asked of them only by their own `columns`.
        shared = {r: c for r, c in columns.items() if r in kind.roles and (r != "timestamp" or kind is Truth)}
        return {**source, "columns": shared | dict(source.get("columns", {}))}

    return settings | {
        name: mapped(settings[name], kind) for name, kind in _KINDS.items() if settings.get(name) is not None
    }
