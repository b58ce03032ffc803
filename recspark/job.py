"""The nightly job: evaluate a date, publish its tables, write its report."""

import datetime as dt
from collections.abc import Iterator
from contextlib import contextmanager

from recspark.config.definition import Definition
from recspark.config.job import Evaluation, Job
from recspark.engine.paths import locate_output, qualify
from recspark.engine.session import Session
from recspark.errors import InputError, RunError
from recspark.evaluation import evaluate_date, opened
from recspark.names import describe_usual_names
from recspark.nights.history import History
from recspark.present.report import write_report
from recspark.progress import Progress, stderr
from recspark.publish.store import Store
from recspark.publish.writer import check_writable, publish
from recspark.redaction import redact
from recspark.result import Result
from recspark.storage.listing import is_inside
from recspark.storage.location import Location


def run_job(session: Session, job: Job, date: dt.date, progress: Progress) -> tuple[Result, Location | None]:
    """The published tables, and the report unless it failed."""
    store = _open_output(session, job, date)
    history = History.read(store, date, Definition.of(job.as_stored, date), job.days_looked_back)
    result = evaluate_date(session, job, date, history, progress)
    progress("Publishing")
    publish(store, date, result)
    try:
        return result, write_report(store, date, history.nights)
    except Exception as error:  # the tables are safe, and they are what the exit code speaks of
        problem = redact(f"{type(error).__name__}: {error}", job.secrets)
        stderr.print(f"The tables are published, but the report failed ({problem}). Retry with `recspark report`.")
        return result, None


def validate_job(session: Session, job: Job, date: dt.date) -> list[str]:
    """What the user should know about a job that is valid."""
    _open_output(session, job, date)
    with opened(session, job, date) as (_, inputs):
        return describe_usual_names(inputs.usual_names)


@contextmanager
def secrets_masked(config: Evaluation) -> Iterator[None]:
    """Engines and drivers quote connection settings in their errors."""
    try:
        yield
    except Exception as error:
        if not config.secrets:
            raise
        if isinstance(error, InputError | RunError):
            raise type(error)(redact(str(error), config.secrets)) from None
        raise RunError(redact(f"{type(error).__name__}: {error}", config.secrets)) from None


def _open_output(session: Session, job: Job, date: dt.date) -> Store:
    store = Store(locate_output(session, job.output))
    for name, source in job.sources.items():
        if (path := source.on(date).path) and is_inside(store.root.uri, qualify(session.spark, path)):
            raise InputError(f"output: {store.root} is inside {name} ({path}), which would read it. Move it elsewhere.")
    check_writable(store, date)
    return store
