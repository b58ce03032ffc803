"""The command line. Commands import what they need, so that those without Spark start at once."""

import datetime as dt
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

from recspark.errors import InputError, RunError
from recspark.redaction import redact
from recspark.version import __version__

if TYPE_CHECKING:
    from recspark.publish.store import Store

UNEXPECTED, BAD_INPUT, CHECK_FAILED = 1, 2, 3
STOPPED = (128 + signal.SIGINT, 128 + signal.SIGTERM)

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)


def _date(help: str, flag: str = "--date") -> object:
    return Option(flag, parser=dt.date.fromisoformat, metavar="YYYY-MM-DD", help=help)


Config = Annotated[Path, Option(help="The YAML config.")]
RunDate = Annotated[dt.date | None, _date("The date to evaluate. Default: today in UTC.")]
PublishedDate = Annotated[dt.date | None, _date("Default: the latest published date.")]
Output = Annotated[str, Argument(help="The folder or URL of the tables.")]
Engine = Annotated[Literal["spark", "sail"], Option(help="Sail needs no Java.")]
Remote = Annotated[str | None, Option(metavar="sc://HOST", help="Run on a Spark Connect server.")]
Verbose = Annotated[bool, Option("--verbose", help="Show Spark's logs.")]


@app.callback(invoke_without_command=True)
def _about(version: Annotated[bool, Option("--version", help="Print the version.")] = False) -> None:
    """How wrong a recommender's rating predictions are, and where.

    Exit codes: 0 done, 1 worth a retry, 2 bad config or input, 3 a check failed.
    """
    if version:
        print(f"recspark {__version__}")


@app.command()
def run(
    config: Annotated[Path | None, Option(help="The YAML config. Other flags override it.")] = None,
    date: RunDate = None,
    until: Annotated[dt.date | None, _date("Evaluate every date from --date to this one.", "--until")] = None,
    truth: Annotated[str | None, Option(help="Path of the ratings.")] = None,
    predictions: Annotated[
        list[str] | None, Option(metavar="[NAME=]PATH", help="Predictions, and their model's name. Repeatable.")
    ] = None,
    output: Annotated[str | None, Option(help="Where to publish the tables.")] = None,
    history: Annotated[str | None, Option(help="Path of past interactions, for popularity.")] = None,
    users: Annotated[str | None, Option(help="Path of user attributes.")] = None,
    items: Annotated[str | None, Option(help="Path of item attributes.")] = None,
    segment: Annotated[list[str] | None, Option(help="A column to slice by. Repeatable.")] = None,
    baseline: Annotated[str | None, Option(help="The model that the others are compared with.")] = None,
    engine: Engine = "spark",
    remote: Remote = None,
    defer_verdict: Annotated[
        bool, Option("--defer-verdict", help="Exit 0 once published; `recspark check` gives the verdict.")
    ] = False,
    verbose: Verbose = False,
) -> None:
    """Evaluate a date, publish its tables and print a summary."""
    from recspark.config.dates import today
    from recspark.config.load import load_job

    paths = {"truth": truth, "predictions": predictions, "history": history, "users": users, "items": items}
    flags = paths | {"output": output, "segments": segment, "baseline": baseline}
    job = load_job(config, {key: value for key, value in flags.items() if value})

    if until and (date is None or until < date):
        raise InputError("--until needs a --date that is no later than it.")
    first = date or today()
    dates = [first + dt.timedelta(days) for days in range(((until or first) - first).days + 1)]

    from recspark.console_job import run_and_summarise

    tally = run_and_summarise(job, dates, engine, remote, verbose)
    if tally.refused:
        raise typer.Exit(BAD_INPUT)
    if tally.failed and not defer_verdict:
        raise typer.Exit(CHECK_FAILED)


@app.command()
def validate(
    config: Config, date: RunDate = None, engine: Engine = "spark", remote: Remote = None, verbose: Verbose = False
) -> None:
    """Check the config, the paths and the columns. Evaluates nothing."""
    from recspark.config.dates import today
    from recspark.config.load import load_job

    job, date = load_job(config), date or today()

    from recspark.engine.session import open_session
    from recspark.job import secrets_masked, validate_job

    with secrets_masked(job), open_session(engine, remote, verbose, is_small=True) as session:
        for note in validate_job(session, job, date):
            print(note)
    print(f"{config} is valid for {date}: {', '.join(job.sources)} and the output are in order.")


@app.command()
def ready(
    config: Config,
    date: RunDate = None,
    marker: Annotated[str | None, Option(help="A file that each dated folder must hold, such as _SUCCESS.")] = None,
) -> None:
    """Exit 0 if a date's input files have arrived, 1 if not yet."""
    from recspark.config.dates import today
    from recspark.config.load import load_job
    from recspark.readiness import readiness

    found = readiness(load_job(config), date or today(), marker)
    print(redact("\n".join(found.unchecked + (found.awaited or ["No input is awaited."]))))
    raise typer.Exit(UNEXPECTED if found.awaited else 0)


@app.command()
def demo(
    folder: Annotated[Path, Argument(metavar="[DIR]", help="Where to put the data and results.")] = Path(
        "recspark-demo"
    ),
    engine: Engine = "spark",
    verbose: Verbose = False,
) -> None:
    """Generate 16 days of data and evaluate it."""
    from recspark.config.load import load_job
    from recspark.console_job import run_and_summarise
    from recspark.demo import DATES, write_demo

    config = write_demo(folder)
    run_and_summarise(load_job(config), DATES, engine, None, verbose)
    print(f"Config: {config}")


@app.command()
def show(
    output: Output,
    date: PublishedDate = None,
    days: Annotated[int, Option(min=1, max=36_600, help="Pool this many days, ending at the date.")] = 1,
) -> None:
    """Print the leaderboard, the popularity buckets and the findings."""
    from recspark.present.snapshot import Snapshot
    from recspark.present.summary import print_summary

    store = _store(output)
    snapshot = Snapshot.read(store, date or store.latest())
    if days > 1:
        from recspark.present.pooled import print_pooled  # loads DuckDB

        print_pooled(store, snapshot, days)
    else:
        print_summary(snapshot)


@app.command()
def query(
    output: Output,
    sql: Annotated[str, Argument(help="DuckDB SQL.")],
    format: Annotated[Literal["table", "csv", "json"], Option()] = "table",
) -> None:
    """Run SQL on the tables.

    Each table is a view with run_date. latest_metrics and the like hold the latest date,
    and pooled(7) pools the last seven days of metrics.
    """
    from recspark.present.query import print_query

    print_query(_store(output), sql, format)


@app.command()
def report(output: Output, date: PublishedDate = None) -> None:
    """Rebuild a date's HTML report from the tables."""
    from recspark.present.report import write_report

    store = _store(output)
    print(write_report(store, date or store.latest()))


@app.command()
def check(output: Output, date: Annotated[dt.date, _date("The date to judge.")]) -> None:
    """Exit with a date's verdict: 0 passed, 3 failed, 2 not published or mixed."""
    from recspark.present.news import print_verdict
    from recspark.present.snapshot import Snapshot

    snapshot = Snapshot.read(_store(output), date)
    print_verdict(snapshot)
    raise typer.Exit(0 if snapshot.run["status"] == "pass" else CHECK_FAILED)


@app.command()
def backtest(output: Output, config: Config, format: Annotated[Literal["table", "json"], Option()] = "table") -> None:
    """Replay the config's gates on the published dates. Changes nothing."""
    from recspark.check.replay import backtest
    from recspark.config.load import load_job
    from recspark.present.replays import print_replays

    print_replays(list(backtest(_store(output), load_job(config, {"output": output}))), format)


@app.command()
def ddl(
    output: Output,
    dialect: Annotated[Literal["spark", "trino", "athena"], Option()] = "spark",
    schema: Annotated[str, Option(help="The database to create the tables in.")] = "recspark",
) -> None:
    """Print the statements that register the tables in a catalog."""
    from recspark.publish.ddl import ddl

    print(ddl(_store(output).root, dialect, schema))


def _store(output: str) -> Store:
    from recspark.publish.store import Store
    from recspark.storage.location import Location

    return Store(Location.of(output))


@contextmanager
def _cleaning_up_on_sigterm() -> Iterator[None]:
    """Schedulers stop a job this way. Left alone, Python would skip the clean-up and leave users' rows behind."""
    with ExitStack() as restore:
        if threading.current_thread() is threading.main_thread():
            before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
            restore.callback(signal.signal, signal.SIGTERM, before or signal.SIG_DFL)
        yield


def main(arguments: list[str] | None = None) -> None:
    try:
        with _cleaning_up_on_sigterm():
            app(arguments, prog_name="recspark")
    except (InputError, RunError, OSError) as error:
        print(redact(f"Error: {error}"), file=sys.stderr)
        sys.exit(BAD_INPUT if isinstance(error, InputError) else UNEXPECTED)
    except SystemExit as exit:
        if exit.code in STOPPED:
            # The clean-up is done. Python would wait for gRPC's threads, which a signal can leave stuck on a lock.
            os._exit(exit.code)
        raise
