"""One evaluation, from a config to tables in memory. Every interface goes through here."""

import datetime as dt
import json
import platform
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pandas as pd

from recspark.aggregate.state import State, gather
from recspark.bind.inputs import Inputs, open_inputs
from recspark.changes.table import changes_table
from recspark.check.evidence import Evidence
from recspark.check.verdict import all_checks
from recspark.config.job import Evaluation
from recspark.engine.failures import explained
from recspark.engine.session import Session
from recspark.engine.workspace import Workspace, open_workspace
from recspark.finish.tables import finish
from recspark.nights.history import History
from recspark.nights.night import Night
from recspark.progress import Progress
from recspark.result import Result, conform, to_arrow
from recspark.tables import FORMAT_VERSION, TABLES
from recspark.version import __version__


@contextmanager
def opened(session: Session, config: Evaluation, date: dt.date) -> Iterator[tuple[Workspace, Inputs]]:
    with explained(), open_workspace(session, config.scratch) as workspace:
        inputs = open_inputs(workspace, config, date)
        with explained(inputs.culprit):
            yield workspace, inputs


def evaluate_date(session: Session, config: Evaluation, date: dt.date, history: History, progress: Progress) -> Result:
    started = dt.datetime.now(dt.UTC)
    run_id = f"{started:%Y%m%dT%H%M%S}-{uuid.uuid4().hex[:12]}"
    progress("Opening the sources")
    with opened(session, config, date) as (workspace, inputs):
        state = gather(workspace, inputs, config, date, history.default_baseline, progress)

    progress("Computing intervals, comparisons and checks")
    measured = finish(state)
    tables = {name: conform(name, measured.get(name, pd.DataFrame()), run_id) for name in TABLES}
    run = {"run_id": run_id, "started_at": started, **_describe_run(session, config, state)}
    run["usual_names"] = json.dumps(inputs.usual_names)
    return judged(tables, run, config, date, history)


def judged(
    tables: dict[str, pd.DataFrame], run: dict[str, Any], config: Evaluation, date: dt.date, history: History
) -> Result:
    """The measured tables, and those that follow from them and from earlier dates."""
    tonight = Night.in_memory(date, run, {"metrics": to_arrow("metrics", tables["metrics"])})
    evidence = Evidence(config, tables, history.before(tonight))
    checks = all_checks(evidence)
    status = "fail" if any(check.status == "fail" for check in checks) else "pass"
    verdicts = {
        "changes": changes_table(evidence.changes),
        "checks": pd.DataFrame(map(vars, checks)),
        "runs": pd.DataFrame([run | {"status": status, "finished_at": dt.datetime.now(dt.UTC)}]),
    }
    return Result(**tables | {name: conform(name, rows, run["run_id"]) for name, rows in verdicts.items()})


def _describe_run(session: Session, config: Evaluation, state: State) -> dict[str, Any]:
    versions = {"recspark": __version__, "engine": session.engine, "spark": session.spark.version}
    return {
        "format_version": FORMAT_VERSION,
        "versions": json.dumps(versions | {"python": platform.python_version()}),
        "config": json.dumps(config.as_stored),
        "config_hash": config.fingerprint,
        "baseline": state.blocks.models[0],
        **state.truth_counts,
        "rating_min": state.ratings.low,
        "rating_max": state.ratings.high,
        "popularity_source": "history" if config.history else "truth",
        "bucket_cutoffs": json.dumps(state.bucket_cutoffs),
        "activity_cutoffs": state.activity_cutoffs and json.dumps(state.activity_cutoffs),
    }
