"""The Python interface."""

import datetime as dt
import os
from collections.abc import Mapping
from contextlib import nullcontext
from typing import Any

from recspark.config.dates import today
from recspark.config.job import Evaluation, Job
from recspark.config.load import load_job, parse
from recspark.config.sources import is_dataframe
from recspark.engine.session import Session, open_session
from recspark.errors import InputError
from recspark.evaluation import evaluate_date
from recspark.job import run_job, secrets_masked
from recspark.nights.history import History
from recspark.progress import silent
from recspark.result import Result


def evaluate(
    truth: Any, predictions: Any, *, columns: Mapping[str, str] | None = None, engine: str = "spark", **options: Any
) -> Result:
    """Evaluate predictions against truth and return the tables. Nothing is published.

    Each source, also `history`, `users` and `items`, is a Spark or pandas DataFrame, a path, or a mapping as in
    the config with the DataFrame under `data`. `predictions` may also be a list of sources, or a mapping from
    model names to DataFrames. Other keywords are the config's. The caller's session is left as it was.
    """
    if isinstance(predictions, Mapping) and "data" not in predictions and all(map(is_dataframe, predictions.values())):
        predictions = [{"data": frame, "model": model} for model, frame in predictions.items()]
    config = parse(Evaluation, {"truth": truth, "predictions": predictions, "columns": columns or {}, **options})

    frames = [source.data for source in config.sources.values() if hasattr(type(source.data), "sparkSession")]
    with (
        secrets_masked(config),
        nullcontext(Session(frames[0].sparkSession)) if frames else open_session(engine) as session,
    ):
        return evaluate_date(session, config, today(), History(), silent)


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
