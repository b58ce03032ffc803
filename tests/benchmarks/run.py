"""Times recspark and its peers as whole processes, side by side: `make benchmark`."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pandas as pd
import psutil

from recspark.engine.settings import LOCAL_SETTINGS, QUERY_SETTINGS, partitions_for, planned
from tests.benchmarks.workloads import WORKLOADS, generate

PROJECT = Path(__file__).parents[2]
PEERS = ["plain-sql", "plain-sql-tuned", "expert-sql", "mllib", "duckdb"]
CONTENDERS = ["recspark", "recspark-sail", *PEERS]
DATE = "2026-03-14"


def command(contender, workload, data, output, arguments):
    segments = [*workload.user_segments, *workload.item_segments]
    submit = ["spark-submit", "--master", arguments.master, "--driver-memory", arguments.heap]
    if contender.startswith("recspark"):
        tables = ["truth", "predictions", "history", "users"] + ["items"] * bool(workload.item_segments)
        config = output.with_suffix(".yaml")
        config.write_text(
            json.dumps({t: str(data / t) for t in tables} | {"output": str(output), "segments": segments})
        )
        start = (
            [*submit, PROJECT / "jobs/evaluate.py"]
            if contender == "recspark"
            else [arguments.sail, "run", "--engine", "sail"]
        )
        return [*start, "--config", config, "--date", DATE]
    if contender == "expert-sql":
        submit += ["--conf", "spark.sql.shuffle.partitions=32", "--driver-java-options", "-XX:+UseParallelGC"]
    if contender == "plain-sql-tuned":
        settings = LOCAL_SETTINGS | QUERY_SETTINGS | planned(partitions_for(workload.rows * (1 + workload.models)))
        submit += [word for key, value in settings.items() for word in ("--conf", f"{key}={value}")]
    start = [sys.executable] if contender == "duckdb" else submit
    return [*start, Path(__file__).with_name("peers.py"), contender, data, output, *segments]


def measure(words, log):
    """Seconds, and peak megabytes of all processes and of Python's alone."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment, total, python = os.environ | {"PATH": path, "SPARK_LOCAL_IP": "127.0.0.1"}, 0, 0
    with log.open("w") as output:
        started = time.monotonic()
        process = psutil.Popen(list(map(str, words)), stdout=output, stderr=output, env=environment)
        while process.poll() is None:
            with suppress(psutil.Error):
                sizes = [(p.name(), p.memory_info().rss / 1e6) for p in (process, *process.children(recursive=True))]
                total = max(total, sum(size for _, size in sizes))
                python = max(python, sum(size for name, size in sizes if name != "java"))
            with suppress(subprocess.TimeoutExpired, psutil.TimeoutExpired):
                process.wait(0.25)
    assert process.returncode == 0, f"see {log}"
    return {"seconds": time.monotonic() - started, "peak_mb": total, "python_mb": python}


def answers(contender, output):
    """RMSE and MAE by model, bucket and segment value. Every value's name starts with its segment's."""
    if contender.startswith("recspark"):
        rows = pd.read_parquet(output / "metrics").rename(
            columns={"popularity_bucket": "bucket", "segment_value": "value"}
        )
    else:
        rows = pd.read_parquet(output)
        labels = [rows[column].fillna("") for column in rows.columns.difference(["model", "bucket", "rmse", "mae"])]
        rows["value"] = sum(labels[1:], labels[0]).replace("", "all") if labels else "all"
        rows["bucket"] = rows["bucket"].fillna("all") if "bucket" in rows else "all"
    return rows.set_index(["model", "bucket", "value"])[["rmse", "mae"]]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS)[:-1])
    parser.add_argument("--contenders", nargs="+", choices=CONTENDERS, default=CONTENDERS)
    parser.add_argument("--folder", type=Path, default=Path("benchmark-data"))
    parser.add_argument("--seed", type=int, default=2)
    parser.add_argument("--master", default="local[2]")
    parser.add_argument("--heap", default="8g")
    parser.add_argument("--sail", default="recspark", help="the recspark command of an environment with Sail")
    arguments = parser.parse_args()

    for name in arguments.workloads:
        data = arguments.folder.resolve() / f"{name}-{arguments.seed}"
        generate(WORKLOADS[name], data, arguments.seed)
        os.sync()
        results, expected = {}, None
        for contender in arguments.contenders:
            output = data / "results" / contender
            shutil.rmtree(output.parent, ignore_errors=True)
            output.parent.mkdir()
            words = command(contender, WORKLOADS[name], data, output, arguments)
            results[contender] = measure(words, data / f"{contender}.log")
            found = answers(contender, output)
            expected = found if expected is None else expected
            assert contender == "mllib" or len(found) == len(expected), f"{contender} has other slices"
            assert (found - expected.loc[found.index]).abs().max(axis=None) < 1e-9, f"{contender} disagrees"
        table = pd.DataFrame(results).T
        for own in table.index.intersection(CONTENDERS[:2]):
            table[f"over {own}"] = table["seconds"] / table.loc[own, "seconds"]
        print(f"\n{name} (the answers agree)\n{table.round(2).to_string()}", flush=True)


if __name__ == "__main__":
    main()
