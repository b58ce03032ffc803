"""The job as the command line runs it: with progress on stderr and a summary on stdout."""

import datetime as dt
from collections.abc import Sequence

from recspark.config.job import Job
from recspark.engine.session import open_session, qualify_output
from recspark.job import run_job, secrets_masked
from recspark.present.snapshot import Snapshot
from recspark.present.summary import print_summary
from recspark.present.terminal import say
from recspark.progress import Progress, on_stderr
from recspark.publish.store import Store
from recspark.storage.listing import data_files
from recspark.storage.location import Location, local_path

_SMALL_INPUT_BYTES = 20 * 1024**2


def run_and_summarise(job: Job, dates: Sequence[dt.date], engine: str, remote: str | None, verbose: bool) -> bool:
    """Runs the dates in order, summarises the last, and returns whether it passed."""
    with secrets_masked(job), on_stderr() as progress:
        progress(f"Starting {engine.title()}")
        with open_session(engine, remote, verbose, _is_small(job, dates[-1])) as session:
            for date in dates:
                result, report = run_job(session, job, date, _dated(progress, date))
            store = Store(Location.of(qualify_output(session, job.output)))
    print_summary(Snapshot.read(store, dates[-1]))
    say()
    say(f"Tables: {store.root}")
    if report:
        say(f"Report: {report}")
    return result.passed


def _dated(progress: Progress, date: dt.date) -> Progress:
    return lambda step: progress(f"{date}: {step}")


def _is_small(job: Job, date: dt.date) -> bool:
    """Whether the inputs are known to be small before any engine has started."""
    paths = [local_path(path) if (path := source.on(date).path) else None for source in job.sources.values()]
    files = [data_files(path) if path else [] for path in paths]
    return all(files) and sum(file.size for found in files for file in found) < _SMALL_INPUT_BYTES
