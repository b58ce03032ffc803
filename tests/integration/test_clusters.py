"""Real Spark daemons on loopback give the tables of local mode."""

import subprocess
import time
from contextlib import ExitStack, suppress

import psutil
import pytest

from tests import data
from tests.data import DATE
from tests.integration.conftest import PROJECT, environment, free_port, recspark, server

pytestmark = [pytest.mark.integration, pytest.mark.jvm]

LOOPBACK = [
    "--conf",
    "spark.driver.host=127.0.0.1",
    "--conf",
    "spark.driver.bindAddress=127.0.0.1",
    "--conf",
    "spark.ui.enabled=false",
]


@pytest.fixture
def cluster(tmp_path):
    """A standalone master and two workers. Their Python can't start, let alone import recspark."""

    def daemon(kind, *arguments):
        port = free_port()
        command = ["spark-class", f"org.apache.spark.deploy.{kind}", "--host", "127.0.0.1", "--port", str(port)]
        command += ["--webui-port", str(free_port()), *arguments]
        options = "-Dspark.master.rest.enabled=false"
        return port, stack.enter_context(
            server(command, port, tmp_path / f"{port}.log", SPARK_DAEMON_MEMORY="256m", SPARK_MASTER_OPTS=options)
        )

    with ExitStack() as stack:
        master = f"spark://127.0.0.1:{daemon('master.Master')[0]}"
        workers = [
            daemon("worker.Worker", "--cores", "1", "--memory", "1g", "--work-dir", str(tmp_path / f"w{n}"), master)[1]
            for n in range(2)
        ]
        yield master, workers


def executors(worker):
    found = []
    for child in psutil.Process(worker.pid).children(recursive=True):
        with suppress(psutil.Error):
            found += [child] * ("CoarseGrainedExecutorBackend" in " ".join(child.cmdline()))
    return found


def test_a_cluster_that_loses_an_executor_gives_the_same_tables(cluster, config, result, tmp_path):
    master, workers = cluster
    command = ["spark-submit", "--master", master, *LOOPBACK, "--conf", "spark.pyspark.python=/no/python"]
    command += [
        "--conf",
        "spark.pyspark.driver.python=python",
        str(PROJECT / "jobs/evaluate.py"),
        "--config",
        config(),
        "--date",
        str(DATE),
    ]
    log = tmp_path / "driver.log"
    with (
        log.open("w") as output,
        subprocess.Popen(command, env=environment(), stdout=output, stderr=output, cwd=tmp_path) as driver,
    ):
        while "Aggregating" not in log.read_text(errors="replace"):
            assert driver.poll() is None, log.read_text()
            time.sleep(0.1)
        executors(workers[0])[0].kill()  # it holds cached rows and shuffle files by now
    assert driver.returncode == 0, log.read_text()
    assert "Lost executor" in log.read_text()
    data.assert_same_tables(data.read_published(tmp_path / "output"), result)


def test_spark_connect(config, world, result, tmp_path):
    truth = {"path": data.write(tmp_path / "t.csv", world.truth.to_csv().encode("utf-16")), "columns": {"weight": "w"}}
    port = free_port()
    command = [
        "spark-submit",
        "--master",
        "local[2]",
        *LOOPBACK,
        "--class",
        "org.apache.spark.sql.connect.service.SparkConnectServer",
    ]
    command += [
        "--conf",
        "spark.connect.grpc.binding.address=127.0.0.1",
        "--conf",
        f"spark.connect.grpc.binding.port={port}",
        "spark-internal",
    ]
    with server(command, port, tmp_path / "server.log"):
        done = recspark(
            "run",
            "--config",
            config(truth=truth),
            "--date",
            DATE,
            "--remote",
            f"sc://127.0.0.1:{port}",
            JAVA_HOME="/no/java",
        )
    assert done.returncode == 0, done.stderr
    data.assert_same_tables(data.read_published(tmp_path / "output"), result)


def test_a_connect_server_that_is_down_is_worth_a_retry(config):
    assert recspark("run", "--config", config(), "--remote", f"sc://127.0.0.1:{free_port()}").returncode == 1
