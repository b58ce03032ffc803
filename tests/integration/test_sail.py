"""What only Sail does: reading Delta, Iceberg and S3 without a connector, and starting and stopping with a run."""

import json
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from recspark import InputError, RunError
from tests import data
from tests.conftest import ENGINE
from tests.data import TRUTH
from tests.integration.conftest import BIN, PROJECT, call, environment, recspark

pytestmark = [pytest.mark.integration, pytest.mark.sail, pytest.mark.skipif(ENGINE != "sail", reason="needs Sail")]

RATINGS = pa.Table.from_pandas(TRUTH.assign(dt="a"), preserve_index=False)
LIVE = [(str(user), str(item), rating) for user, item, rating in TRUTH[2:].itertuples(index=False)]


def test_a_delta_table_has_only_its_live_rows(read_truth, tmp_path):
    from deltalake import DeltaTable, write_deltalake

    write_deltalake(tmp_path / "t", RATINGS, partition_by="dt")
    DeltaTable(tmp_path / "t").delete("user_id < 3")
    assert read_truth({"path": tmp_path / "t", "format": "delta", "where": "dt = 'a'"}) == LIVE
    for path in ("t", "t/dt=a"):
        with pytest.raises(InputError, match="format: delta"):
            read_truth({"path": tmp_path / path, "format": "parquet"})


def test_an_iceberg_table_has_only_its_live_rows(read_truth, tmp_path):
    from pyiceberg.catalog.sql import SqlCatalog

    catalog = SqlCatalog("c", uri=f"sqlite:///{tmp_path}/catalog.db", warehouse=f"file://{tmp_path}")
    catalog.create_namespace("db")
    table = catalog.create_table("db.t", RATINGS.schema)
    table.update_spec().add_identity("dt").commit()
    table.append(RATINGS)
    table.delete("user_id < 3")
    assert read_truth({"path": table.location(), "format": "iceberg"}) == LIVE
    for path in ("", "/data", "/data/dt=a"):
        with pytest.raises(InputError, match="format: iceberg"):
            read_truth(table.location() + path)


def test_inputs_on_s3(bucket, endpoint, tmp_path):
    from deltalake import DeltaTable, write_deltalake

    root, variables = f"s3://{bucket.name}", {"AWS_ENDPOINT_URL": endpoint, "AWS_ALLOW_HTTP": "true"}
    write_deltalake(f"{root}/truth", RATINGS, storage_options=variables)
    DeltaTable(f"{root}/truth", storage_options=variables).delete("user_id < 3")
    bucket.put_object(Key="p/model=a/part.parquet", Body=data.PREDICTIONS.to_parquet())
    bucket.put_object(Key="p/model=a_$folder$", Body=b"")
    bucket.put_object(Key="b.csv", Body=data.PREDICTIONS.to_csv().encode("utf-16"))

    def run(truth, **changes):
        config = {"output": str(tmp_path / "out"), "truth": truth, "predictions": [f"{root}/p", f"{root}/b.csv"]}
        path = data.write(tmp_path / "c.yaml", json.dumps(config))
        return recspark("run", "--engine", "sail", "--config", path, "--date", data.DATE, **variables | changes)

    done = run({"path": f"{root}/truth", "format": "delta"})
    assert done.returncode == 0, done.stderr
    assert list(data.totals(data.read_published(tmp_path / "out"))["mae"]) == pytest.approx([0.3, 0.3])
    bucket.put_object(Key="p/_temporary/0/task/model=b/part.parquet", Body=b"rows")
    refused = run(f"{root}/truth")
    assert (refused.returncode, "format: delta" in refused.stderr, "_temporary" in refused.stderr) == (2, True, True)


@pytest.mark.parametrize("format", [None, "delta"])
def test_an_outage_is_no_bad_input(read_truth, format):
    """Nothing listens at the tests' default endpoint."""
    with pytest.raises(RunError, match="truth"):
        read_truth({"path": "s3://down/ratings", "format": format})


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_no_rows_behind(tmp_path, number):
    rows = pd.DataFrame({"user_id": np.arange(3_000_000), "item_id": 1, "rating": 3.0, "prediction": 3.0})
    both, temporary = data.write(tmp_path / "both.parquet", rows), tmp_path / "tmp"
    temporary.mkdir()
    command = [
        BIN / "recspark",
        "run",
        "--engine",
        "sail",
        "--truth",
        both,
        "--predictions",
        both,
        "--output",
        tmp_path / "out",
    ]
    with subprocess.Popen(
        command, env=environment(TMPDIR=str(temporary)), preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as run:
        while not list(temporary.glob("*/*/*")):
            assert run.poll() is None
            time.sleep(0.02)
        assert [folder.stat().st_mode & 0o077 for folder in temporary.iterdir()] == [0]
        run.send_signal(number)
    assert (run.returncode, list(temporary.iterdir())) == (128 + number, [])


def test_spark_still_works_after_sail():
    script = (
        "import recspark; from tests.data import *; from pyspark.sql import SparkSession\n"
        "recspark.evaluate(TRUTH, PREDICTIONS, engine='sail')\n"
        "print(SparkSession.builder.config('spark.ui.enabled', 'false').getOrCreate().sparkContext.master)"
    )
    done = call(sys.executable, "-c", script, cwd=PROJECT)
    assert done.stdout.startswith("local"), done.stderr
