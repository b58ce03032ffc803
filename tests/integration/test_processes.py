"""The job as people start it."""

import json
import sys

import numpy as np
import pandas as pd
import pytest

from tests import data
from tests.data import DATE
from tests.integration.conftest import BIN, PROJECT, call, recspark

pytestmark = [pytest.mark.integration, pytest.mark.jvm]


def test_spark_submit_in_another_locale_publishes_and_then_exits_3(config, result, tmp_path):
    java = "-Duser.language=tr -Duser.country=TR -Duser.timezone=Pacific/Chatham"
    path = config(gates=[{"metric": "rmse", "max": 0.1}])
    submit = ["spark-submit", "--master", "local[2]", "--driver-java-options", java, PROJECT / "jobs/evaluate.py"]
    done = call(*submit, "--config", path, "--date", DATE, cwd=tmp_path, TZ="Pacific/Chatham", LC_ALL="C")
    assert (done.returncode, "FAILED" in done.stdout) == (3, True), done.stderr
    data.assert_same_tables(data.read_published(tmp_path / "output"), result)


def test_the_terminal_is_quiet(config):
    done = recspark("run", "--config", config())
    assert done.returncode == 0
    assert all(line.startswith("[") for line in done.stderr.splitlines()), done.stderr


def test_bad_input_is_one_message(config, tmp_path):
    ragged = data.write(tmp_path / "ragged.csv", "user_id,item_id,rating\n1,2,3\n1,2,3,4\n")
    done = recspark("run", "--config", config(truth=ragged, segments=[]))
    [message] = [line for line in done.stderr.splitlines() if not line.startswith("[")]
    assert (done.returncode, done.stdout, "1,2,3,4" in message) == (2, "", True)


def test_a_missing_java_gets_one_line(config, tmp_path):
    done = recspark("run", "--config", config(), JAVA_HOME=str(tmp_path))
    assert (done.returncode, "openjdk-17" in done.stderr.splitlines()[-1]) == (2, True)


@pytest.mark.parametrize(
    ("setting", "message"), [("segments", "'user_id' has 2,000,000 values"), ("model", "2,000,000 models")]
)
def test_limits_are_refused_within_a_small_heap(tmp_path, setting, message):
    rows = pd.DataFrame(
        {"user_id": np.arange(4_000_000) // 2, "item_id": np.arange(4_000_000), "rating": 3.0, "prediction": 3.0}
    )
    both = data.write(tmp_path / "both.parquet", rows)
    predictions = {"path": both, "columns": {"model": "user_id"} if setting == "model" else {}}
    config = {"output": str(tmp_path / "out"), "truth": both, "predictions": predictions}
    config["segments"] = ["user_id"] * (setting == "segments")
    done = recspark("run", "--config", data.write(tmp_path / "c.yaml", json.dumps(config)), SPARK_DRIVER_MEMORY="600m")
    assert (done.returncode, message in done.stderr, "Joining" in done.stderr) == (2, True, False), done.stderr


def test_the_demo_runs_from_a_wheel_and_tells_its_story(tmp_path):
    built = call(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, PROJECT)
    assert built.returncode == 0, built.stderr
    [wheel] = tmp_path.glob("*.whl")
    site = tmp_path / "site"
    assert call(BIN / "python", "-m", "zipfile", "--extract", wheel, site).returncode == 0
    done = call(sys.executable, "-m", "recspark", "demo", cwd=tmp_path, PYTHONPATH=str(site))
    assert (done.returncode, "2026-03-14.html" in done.stdout) == (0, True), done.stderr
    metrics = data.read_published(tmp_path / "recspark-demo/output").metrics.query("segment == 'all'")
    rmse = metrics.pivot(index="model", columns="popularity_bucket", values="rmse")
    assert rmse["all"].idxmin() == rmse["tail"].idxmax()
    surge, release = done.stdout.partition("2026-03-13 passed")[2].split("2026-03-14: ")
    assert "of ratings; the model itself is steady" in surge
    assert "FAIL  neural regressed on device = tv:" in release
    assert "16 date(s) published, of which 1 failed." in release


def test_a_job_that_succeeds_does_not_exit_and_needs_no_file_name():
    script = "import sys; sys.argv = ['jobs/evaluate.py', '--help']; exec(open(sys.argv[0]).read()); print('returned')"
    assert call(sys.executable, "-c", script, cwd=PROJECT).stdout.endswith("returned\n")
