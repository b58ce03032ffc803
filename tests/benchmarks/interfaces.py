"""Times recspark's other interfaces: `python -m tests.benchmarks.interfaces`."""

import datetime as dt
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

import duckdb
import pandas as pd

import recspark
from recspark.engine.session import open_session
from recspark.publish.store import Store
from recspark.storage.location import Location
from tests import conftest, data  # noqa: F401 - conftest points S3 clients at loopback
from tests.benchmarks.workloads import WORKLOADS, Workload, generate
from tests.integration.conftest import BIN, free_port, server

POOLED = "SELECT model, rmse FROM pooled(365) WHERE segment = 'all' AND popularity_bucket = 'all'"
GATES = [
    {"metric": "rmse", "against": "expected"},
    {"metric": "rmse", "against": "previous", "days": 7, "max_increase": 1},
]


def timed(name, action, repeats=3):
    seconds = []
    for _ in range(repeats):
        started = time.monotonic()
        outcome = action()
        seconds.append(time.monotonic() - started)
    print(f"{name:48} {sorted(seconds)[repeats // 2]:6.2f} s", flush=True)
    return outcome


def command(name, *arguments):
    timed(name, lambda: subprocess.run([BIN / "recspark", *arguments], check=True, capture_output=True))


def sources(workload, folder):
    generate(workload, folder, seed=2)
    paths = {table: str(folder / table) for table in ("truth", "predictions", "history", "users")}
    return paths | {"segments": list(workload.user_segments)}


def warm_session(folder):
    small, medium = sources(WORKLOADS["small"], folder / "small"), sources(Workload(1_000_000), folder / "medium")
    frames = {table: pd.read_parquet(small[table]) for table in ("truth", "predictions")}
    as_csv = {table: f"{medium[table]}.csv" for table in frames}
    for table, path in as_csv.items():
        duckdb.read_parquet(f"{medium[table]}/*.parquet").write_csv(path)
    with open_session():
        recspark.evaluate(**medium)
        result = timed("evaluate, 100 k ratings, Parquet", lambda: recspark.evaluate(**small))
        timed("evaluate, 100 k ratings, pandas", lambda: recspark.evaluate(**small | frames))
        timed("evaluate, 1 M ratings, Parquet", lambda: recspark.evaluate(**medium))
        timed("evaluate, 1 M ratings, overfit_check", lambda: recspark.evaluate(**medium, overfit_check=True))
        timed("evaluate, 1 M ratings, CSV", lambda: recspark.evaluate(**medium | as_csv))
    return result


def a_year(place, output, result, folder):
    for day in range(1, 366):
        data.publish_copy(Store(Location.of(output)), data.DATE - dt.timedelta(day), result)
    config = sources(WORKLOADS["small"], folder / "small") | {"gates": GATES}
    with open_session():
        for name, path in (("warming up", f"{output}-0"), ("no earlier dates", f"{output}-0"), ("365", output)):
            timed(f"{place}: run, {name}", lambda path=path: recspark.run(config | {"output": path}, data.DATE), 5)
    command(f"{place}: backtest", "backtest", output, "--config", data.write(folder / "c.yaml", json.dumps(config)))
    command(f"{place}: show", "show", output)
    command(f"{place}: show --days 365", "show", output, "--days", "365")
    command(f"{place}: query, latest date", "query", output, "SELECT model, rank FROM latest_models")
    command(f"{place}: query, 365 dates pooled", "query", output, POOLED)
    command(f"{place}: report", "report", output)


def main():
    command("--help", "--help")
    with tempfile.TemporaryDirectory() as temporary:
        folder, port = Path(temporary), free_port()
        result = warm_session(folder)
        a_year("disk", str(folder / "year"), result, folder)
        os.environ["AWS_ENDPOINT_URL"] = f"http://127.0.0.1:{port}"
        with server(["moto_server", "-H", "127.0.0.1", "-p", str(port)], port, folder / "s3.log"):
            Location.of("s3://bucket?allow_bucket_creation=true").filesystem.create_dir("bucket")
            a_year("S3", "s3://bucket/year", result, folder)


if __name__ == "__main__":
    main()
