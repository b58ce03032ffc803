"""Airflow DAG: wait for a date's inputs, evaluate them on Spark, then read the verdict.

Configure it with RECSPARK_* environment variables, listed in docs/airflow.md. It imports neither recspark
nor pyspark: it calls the `recspark` command, which lives in an environment of its own.
"""

import datetime as dt
import json
import os
import re
import subprocess
from pathlib import Path
from typing import Any

import yaml
from airflow.providers.apache.spark.operators.spark_submit import SparkSubmitOperator
from airflow.sdk import DAG, Asset, Connection, Param, get_current_context, task

try:
    from airflow.sdk import CronTriggerTimetable
    from airflow.sdk.exceptions import AirflowFailException
except ImportError:  # before Airflow 3.2
    from airflow.exceptions import AirflowFailException
    from airflow.timetables.trigger import CronTriggerTimetable

OUTAGE, BAD_INPUT = 1, 2
# On Kubernetes, spark-submit itself exits 0, and the provider adds the code of the driver's pod.
REFUSED = re.compile(rf"(Error code is:|spark exit code is:|container exited with code) {BAD_INPUT}\b")


def setting(name: str, default: str) -> str:
    return os.environ.get(f"RECSPARK_{name}", default)


CONFIG = setting("CONFIG", "/etc/recspark/recspark.yaml")
CONNECTION = setting("SPARK_CONNECTION", "spark_default")
LAG = dt.timedelta(days=int(setting("LAG_DAYS", "1")))
MARKER = setting("MARKER", "")
OPERATOR_ARGUMENTS = {"application": str(Path(__file__).with_name("evaluate.py"))} | json.loads(
    setting("OPERATOR", "{}")
)


def recspark(*arguments: str) -> int:
    finished = subprocess.run([setting("COMMAND", "recspark"), *arguments], capture_output=True, text=True, check=False)
    print(finished.stdout, finished.stderr)
    return finished.returncode


class Evaluate(SparkSubmitOperator):  # type: ignore[misc]
    def execute(self, context: Any) -> None:
        Connection.get(CONNECTION)  # without one, the operator would silently submit to YARN
        try:
            super().execute(context)
        except Exception as error:
            if REFUSED.search(str(error)):
                raise AirflowFailException("recspark refused the config or the input; see the log above.") from None
            raise


with DAG(
    dag_id=setting("DAG_ID", "recspark"),
    description="How wrong the rating predictions are, and where",
    # With this timetable a run's logical date is the moment that it fires, on every Airflow version.
    schedule=CronTriggerTimetable(setting("SCHEDULE", "0 3 * * *"), timezone="UTC"),
    start_date=dt.datetime.fromisoformat(setting("START_DATE", "2020-01-01")).replace(tzinfo=dt.UTC),
    catchup=False,
    max_active_runs=4,
    params={"date": Param(None, type=["null", "string"], format="date", description="Evaluate this date instead.")},
    default_args={"retries": 2, "retry_delay": dt.timedelta(seconds=int(setting("RETRY_SECONDS", "600")))},
) as dag:

    @task
    def choose_date() -> str:
        context = get_current_context()
        fired = context.get("logical_date") or context["dag_run"].run_after  # a manual run may have no logical date
        return str(context["params"]["date"] or fired.astimezone(dt.UTC).date() - LAG)

    @task.sensor(mode="reschedule", poke_interval=300, timeout=3600 * float(setting("WAIT_HOURS", "6")))
    def wait_for_inputs(date: str) -> bool:
        code = recspark("ready", "--config", CONFIG, "--date", date, *(["--marker", MARKER] if MARKER else []))
        if code == BAD_INPUT:
            raise AirflowFailException("recspark refused the config or an input; see the log above.")
        return code == 0

    @task(outlets=[Asset(setting("ASSET", "recspark_metrics"))])
    def verdict(date: str) -> None:
        output = yaml.safe_load(Path(CONFIG).read_bytes())["output"]
        code = recspark("check", output, "--date", date)
        if code == OUTAGE:
            raise RuntimeError("The tables could not be read; see the log above.")
        if code:
            raise AirflowFailException(f"{date} did not pass; see the log above.")

    date = choose_date()
    evaluate = Evaluate(
        task_id="evaluate",
        conn_id=CONNECTION,
        name="recspark",
        # The verdict has a task of its own, so that a failed gate never reruns Spark.
        application_args=["--config", setting("DRIVER_CONFIG", CONFIG), "--date", date, "--defer-verdict"],
        **OPERATOR_ARGUMENTS,
    )
    wait_for_inputs(date) >> evaluate >> verdict(date)
