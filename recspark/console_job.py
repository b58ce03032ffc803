"""The job as the command line runs it: with progress on stderr and a summary on stdout."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass, field

from recspark.config.job import Job
from recspark.engine.paths import locate_output
from recspark.engine.session import open_session
from recspark.errors import InputError
from recspark.job import run_job, secrets_masked
from recspark.names import listing
from recspark.present.news import print_briefly
from recspark.present.snapshot import Snapshot
from recspark.present.summary import print_summary
from recspark.present.terminal import say
from recspark.progress import Progress, on_stderr, stderr
from recspark.publish.store import Store
from recspark.redaction import redact
from recspark.storage.listing import list_files
from recspark.storage.location import Location, local_path

_SMALL_INPUT_BYTES = 20 * 1024**2


@dataclass
class Tally:
    """What became of the dates."""

    published: list[dt.date] = field(default_factory=list)
    failed: list[dt.date] = field(default_factory=list)
    refused: list[dt.date] = field(default_factory=list)


def run_and_summarise(job: Job, dates: Sequence[dt.date], engine: str, remote: str | None, verbose: bool) -> Tally:
    """Runs the dates in order, and summarises the last in full. One date's bad input doesn't stop the others."""
    tally, report = Tally(), None
    with secrets_masked(job), on_stderr() as progress:
        progress(f"Starting {engine.title()}")
        with open_session(engine, remote, verbose, _is_small(job, dates[-1])) as session:
            store = Store(locate_output(session, job.output))
            for date in dates:
                try:
                    result, report = run_job(session, job, date, _dated(progress, date))
                except InputError as error:
                    if len(dates) == 1:
                        raise
                    stderr.print(redact(f"Error: {date}: {error}", job.secrets))
                    tally.refused.append(date)
                else:
                    tally.published.append(date)
                    tally.failed += [] if result.passed else [date]
    if tally.published:
        _summarise(store, tally, report)
    return tally


def _summarise(store: Store, tally: Tally, report: Location | None) -> None:
    *earlier, last = tally.published
    for date in earlier:
        print_briefly(Snapshot.read(store, date))
    if earlier:
        say()
    print_summary(Snapshot.read(store, last))
    say()
    if earlier or tally.refused:
        refused = f" Not published: {listing(list(map(str, tally.refused)))}." if tally.refused else ""
        say(f"{len(tally.published)} date(s) published, of which {len(tally.failed)} failed.{refused}", "bold")
    say(f"Tables: {store.root}")
    if report:
        say(f"Report: {report}")


def _dated(progress: Progress, date: dt.date) -> Progress:
    return lambda step: progress(f"{date}: {step}")


def _is_small(job: Job, date: dt.date) -> bool:
    """Whether the inputs are known to be small before any engine has started."""
    paths = [local_path(path) if (path := source.on(date).path) else None for source in job.sources.values()]
    files = [list_files(path) if path else [] for path in paths]
    return all(files) and sum(file.size or 0 for found in files for file in found) < _SMALL_INPUT_BYTES
