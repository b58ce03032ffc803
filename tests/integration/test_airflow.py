"""The DAG on real Airflow, running the real job. RECSPARK_TEST_AIRFLOW names Airflow's own environment."""

import datetime as dt
import json
import os
from pathlib import Path

import pytest

from tests import data
from tests.data import DATE
from tests.integration.conftest import BIN, PROJECT, call

AIRFLOW = Path(os.environ.get("RECSPARK_TEST_AIRFLOW", PROJECT / ".venv-airflow")).resolve() / "bin"

pytestmark = [pytest.mark.integration, pytest.mark.jvm]

DRIVER = """
import airflow, datetime, json, subprocess, sys
from airflow.models.asset import AssetActive, AssetEvent, AssetModel
from airflow.utils.session import create_session
from recspark_dag import dag

assert "recspark" not in sys.modules
if airflow.__version__.startswith("3.0."):  # there, only a scheduler activates assets
    subprocess.run([sys.executable, "-m", "airflow", "dags", "reserialize"], check=True)
    with create_session() as session:
        for asset in session.query(AssetModel):
            session.merge(AssetActive.for_asset(asset))
run = dag.test(logical_date=datetime.datetime.fromisoformat(sys.argv[1]) if sys.argv[1] else None)
with create_session() as session:
    events = session.query(AssetEvent).filter(AssetEvent.source_run_id == run.run_id).count()
tasks = {task.task_id: [task.state, task.try_number] for task in run.get_task_instances()}
print("OUTCOME", json.dumps(tasks | {"asset_events": events}))
"""


@pytest.fixture(scope="module")
def airflow(tmp_path_factory):
    variables = {
        "AIRFLOW_HOME": str(tmp_path_factory.mktemp("airflow")),
        "AIRFLOW__CORE__DAGS_FOLDER": str(PROJECT / "jobs"),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
        "AIRFLOW_CONN_SPARK_DEFAULT": json.dumps({"conn_type": "spark", "host": "local[2]"}),
        "PYTHONPATH": str(PROJECT / "jobs"),
        # As the manual sets it up: Airflow's environment is the active one.
        "PATH": os.pathsep.join([str(AIRFLOW), str(BIN), os.environ["PATH"]]),
        "PYSPARK_PYTHON": str(BIN / "python"),
        "RECSPARK_COMMAND": str(BIN / "recspark"),
        "RECSPARK_RETRY_SECONDS": "1",
    }
    assert call(AIRFLOW / "airflow", "db", "migrate", **variables).returncode == 0

    def airflow(config, logical_date, **extra):
        done = call(AIRFLOW / "python", "-c", DRIVER, logical_date, **variables | extra, RECSPARK_CONFIG=config)
        assert "OUTCOME" in done.stdout, done.stdout + done.stderr
        return json.loads(done.stdout.rpartition("OUTCOME")[2].splitlines()[0])

    return airflow


def test_a_pass_after_a_transient_failure_emits_the_asset(airflow, config, result, tmp_path):
    flaky = tmp_path / "flaky.py"
    flaky.write_text(
        f"import pathlib, runpy\nmark = pathlib.Path({str(tmp_path / 'tried')!r})\n"
        "if not mark.exists():\n    mark.touch()\n    raise SystemExit(1)\n"
        f"runpy.run_path({str(PROJECT / 'jobs/evaluate.py')!r}, run_name='__main__')"
    )
    outcome = airflow(config(), "2026-03-15T03:00:00+00:00", RECSPARK_OPERATOR=json.dumps({"application": str(flaky)}))
    assert (outcome["evaluate"], outcome["verdict"], outcome["asset_events"]) == (["success", 2], ["success", 1], 1)
    data.assert_same_tables(data.read_published(tmp_path / "output", DATE), result)


def test_a_failed_gate_reruns_nothing_and_emits_nothing(airflow, config):
    outcome = airflow(config(gates=[{"metric": "rmse", "max": 0.1}]), "2026-03-16T03:00:00+00:00")
    assert (outcome["evaluate"], outcome["verdict"], outcome["asset_events"]) == (["success", 1], ["failed", 1], 0)


def test_bad_input_is_not_retried(airflow, config):
    assert airflow(config(segments=["no_such_column"]), "2026-03-17T03:00:00+00:00")["evaluate"] == ["failed", 1]


def test_bad_input_is_not_retried_on_kubernetes(airflow, config, tmp_path):
    submit = Path(
        data.write(tmp_path / "spark-submit", "#!/bin/sh\necho '\t\t exit code: 2'")
    )  # as Spark logs a pod's end
    submit.chmod(0o755)
    connection = {"conn_type": "spark", "host": "k8s://http://127.0.0.1:9", "extra": {"deploy-mode": "cluster"}}
    variables = {
        "PATH": f"{tmp_path}{os.pathsep}{AIRFLOW}{os.pathsep}{os.environ['PATH']}",
        "AIRFLOW_CONN_SPARK_DEFAULT": json.dumps(connection),
    }
    assert airflow(config(), "2026-03-18T03:00:00+00:00", **variables)["evaluate"] == ["failed", 1]


def test_a_dateless_run_evaluates_yesterday(airflow, config, tmp_path):
    yesterdays = [dt.datetime.now(dt.UTC).date() - dt.timedelta(1)]
    assert airflow(config(), "")["verdict"] == ["success", 1]
    yesterdays.append(dt.datetime.now(dt.UTC).date() - dt.timedelta(1))  # in case midnight passed
    assert any((tmp_path / f"output/runs/run_date={day}").exists() for day in yesterdays)
