import json
import os

import pyarrow.parquet as pq
import pytest

from recspark import InputError, RunError
from recspark.publish.store import Store
from recspark.publish.writer import publish
from recspark.storage.location import Location
from recspark.tables import TABLES
from tests.conftest import ENGINE
from tests.data import DATE, PREDICTIONS, TRUTH
from tests.engine.test_session import user_settings
from tests.integration.conftest import free_port
from tests.publish.test_writer import STEPS, fail_at, smaller

pytestmark = pytest.mark.integration


@pytest.fixture
def run(run, spark):
    """Spark 4 copies AWS_ENDPOINT_URL when it starts, so the shared session must be told of each change."""

    def run_at_endpoint(**config):
        with user_settings(spark, {"fs.s3a.endpoint": os.environ["AWS_ENDPOINT_URL"]}):
            return run(**config)

    return run_at_endpoint


@pytest.mark.parametrize("scheme", ["s3", "s3a"])
def test_run_rerun_and_read(run, cli, bucket, scheme):
    output = f"{scheme}://{bucket.name}/rec eval"
    for prediction in (3.0, PREDICTIONS["prediction"]):
        run(output=output, truth=TRUTH, predictions=PREDICTIONS.assign(prediction=prediction))
    keys = {stored.key for stored in bucket.objects.all() if stored.size or "run_date" in stored.key}
    assert keys == {f"rec eval/{table}/run_date={DATE}/part-0.parquet" for table in TABLES} | {
        f"rec eval/reports/{DATE}.html"
    }
    assert cli("check", output, "--date", DATE)[0] == cli("report", output)[0] == 0
    assert "0.358" in cli("show", output, "--days", 7)[1]
    assert json.loads(cli("query", output, "SELECT max(n) AS n FROM metrics", "--format", "json")[1]) == [{"n": 5}]


@pytest.mark.parametrize("step", [0, STEPS - 7, STEPS - 1])
def test_a_fault_leaves_each_table_old_or_new(bucket, result, monkeypatch, step):
    def failure():
        raise OSError("the network is gone")

    store, rerun = Store(Location.of(f"s3://{bucket.name}/out")), smaller(result)
    publish(store, DATE, result)
    fail_at(step, failure, monkeypatch.setattr)
    with pytest.raises(RunError):
        publish(store, DATE, rerun)
    assert bool(store.open(TABLES, [DATE])) == (step == 0)
    for table in TABLES:
        file = store.folder(table, DATE) / "part-0.parquet"
        assert pq.read_table(file.filesystem.open_input_file(file.path))["run_id"].to_pylist() in [
            list(getattr(run, table)["run_id"]) for run in (result, rerun)
        ]


def test_a_missing_bucket_is_bad_config_and_an_outage_is_not(run, bucket, monkeypatch):
    with pytest.raises(InputError, match="can't write"):
        run(output="s3://no-such-bucket/out", truth=TRUTH, predictions=PREDICTIONS)
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{free_port()}")
    with pytest.raises(RunError, match="can't write"):
        run(output=f"s3://{bucket.name}/out", truth=TRUTH, predictions=PREDICTIONS)


def test_keys_in_the_output_url_are_never_shown(spark, cli, bucket, tmp_path):
    TRUTH.merge(PREDICTIONS).to_parquet(both := tmp_path / "both.parquet")
    output = f"s3://me:hunter2@{bucket.name}/out"
    printed = (
        cli("run", "--truth", both, "--predictions", both, "--output", output),
        cli("query", output, "FROM runs"),
        cli("ddl", output),
    )
    assert [code for code, _, _ in printed] == [0, 0, 0]
    assert "hunter2" not in str(printed)


def test_the_driver_uses_the_endpoint_that_spark_is_given(spark, run, bucket, endpoint, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{free_port()}")
    bucket.put_object(Key="truth.csv", Body=TRUTH.to_csv())
    settings = {"endpoint": endpoint.removeprefix("http://"), "connection.ssl.enabled": "false"}
    prefix = "fs.s3a" if ENGINE == "spark" else "spark.hadoop.fs.s3a"
    with user_settings(spark, {f"{prefix}.bucket.{bucket.name}.{key}": value for key, value in settings.items()}):
        run(output=f"s3a://{bucket.name}/out", truth=f"s3a://{bucket.name}/truth.csv", predictions=PREDICTIONS)
    assert f"out/reports/{DATE}.html" in {stored.key for stored in bucket.objects.all()}
