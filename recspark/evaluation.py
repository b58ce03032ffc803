"""One evaluation, from a config to tables in memory. Every interface goes through here."""

import datetime as dt
import hashlib
import json
import platform
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pandas as pd

from recspark.aggregate.state import State, gather
from recspark.check.findings import model_findings
from recspark.check.gates import Earlier, apply_gate
from recspark.check.inputs import input_findings
from recspark.check.standings import standing_findings
from recspark.config.job import Evaluation
from recspark.engine.failures import explained
from recspark.engine.session import Session, qualify
from recspark.engine.workspace import Workspace, open_workspace
from recspark.finish.tables import finish
from recspark.progress import Progress
from recspark.read.inputs import Inputs, open_inputs
from recspark.redaction import redact_config
from recspark.result import Result, conform
from recspark.tables import FORMAT_VERSION, TABLES
from recspark.version import __version__

_SEVERITY = ["fail", "warn", "skip", "pass"]


@contextmanager
def opened(session: Session, config: Evaluation, date: dt.date) -> Iterator[tuple[Workspace, Inputs]]:
    paths = source_paths(session, config, date)
    with explained(paths), open_workspace(session.spark, config.scratch or session.scratch) as workspace:
        yield workspace, open_inputs(workspace, config, date)


def source_paths(session: Session, config: Evaluation, date: dt.date) -> dict[str, str]:
    """The path of each source that has one, by name."""
    paths = {name: source.on(date).path for name, source in config.sources.items()}
    return {name: qualify(session.spark, path) for name, path in paths.items() if path}


def evaluate_date(session: Session, config: Evaluation, date: dt.date, earlier: Earlier, progress: Progress) -> Result:
    started = dt.datetime.now(dt.UTC)
    run_id = f"{started:%Y%m%dT%H%M%S}-{uuid.uuid4().hex[:12]}"
    progress("Opening the sources")
    with opened(session, config, date) as (workspace, inputs):
        state = gather(workspace, inputs, config, date, progress)

    progress("Computing intervals, comparisons and checks")
    measured = finish(state)
    tables = {name: conform(name, measured.get(name, pd.DataFrame()), run_id) for name in TABLES}
    run = _describe_run(session, config, state)
    outcomes = [*input_findings(run), *model_findings(tables["metrics"], tables["models"], run)]
    outcomes += standing_findings(tables["metrics"], tables["models"], tables["comparisons"])
    outcomes += [outcome for gate in config.gates for outcome in apply_gate(gate, tables, run["baseline"], earlier)]
    outcomes.sort(key=lambda outcome: _SEVERITY.index(outcome.status))
    status = "fail" if any(outcome.status == "fail" for outcome in outcomes) else "pass"
    run |= {"status": status, "started_at": started, "finished_at": dt.datetime.now(dt.UTC)}
    tables["checks"] = conform("checks", pd.DataFrame(map(vars, outcomes)), run_id)
    tables["runs"] = conform("runs", pd.DataFrame([run]), run_id)
    return Result(**tables)


def _describe_run(session: Session, config: Evaluation, state: State) -> dict[str, Any]:
    settings = json.dumps(redact_config(config.model_dump(mode="json", exclude_defaults=True), config.secrets))
    versions = {"recspark": __version__, "engine": session.engine, "spark": session.spark.version}
    return {
        "format_version": FORMAT_VERSION,
        "versions": json.dumps(versions | {"python": platform.python_version()}),
        "config": settings,
        "config_hash": hashlib.sha256(settings.encode()).hexdigest()[:16],
        "baseline": state.blocks.models[0],
        **state.truth_counts,
        "rating_min": state.ratings.low,
        "rating_max": state.ratings.high,
        "popularity_source": "history" if config.history else "truth",
        "bucket_cutoffs": json.dumps(state.bucket_cutoffs),
        "activity_cutoffs": state.activity_cutoffs and json.dumps(state.activity_cutoffs),
    }
