import json
import os
import socket
import subprocess
import sys
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

import boto3
import pytest

from tests import data

PROJECT = Path(__file__).parents[2]
BIN = Path(sys.executable).parent


def environment(**extra):
    """That of a user who has activated this Python environment. The tests' own JVM and paths don't leak in."""
    inherited = {
        key: value
        for key, value in os.environ.items()
        if not key.startswith(("PYSPARK", "PYTHONPATH", "SPARK_CONNECT"))
    }
    return inherited | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"} | extra


def call(*command, cwd=None, **variables):
    command = list(map(str, command))
    return subprocess.run(command, capture_output=True, text=True, env=environment(**variables), cwd=cwd, timeout=600)


def recspark(*arguments, **variables):
    return call(sys.executable, "-m", "recspark", *arguments, cwd=PROJECT, **variables)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def server(command, port, log, **variables):
    with (
        log.open("w") as output,
        subprocess.Popen(
            command, env=environment(**variables), stdout=output, stderr=output, cwd=log.parent
        ) as process,
    ):
        try:
            for _ in range(600):
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                assert process.poll() is None, log.read_text()
                time.sleep(0.2)
            yield process
        finally:
            process.terminate()


@pytest.fixture
def config(world, tmp_path):
    """Writes the config of the shared `result`, publishing to tmp_path/output."""

    def config(**changes):
        settings = data.write_world(world, tmp_path / "inputs") | {"output": str(tmp_path / "output")} | changes
        return data.write(tmp_path / "config.yaml", json.dumps(settings))

    return config


@pytest.fixture(scope="module")
def endpoint(tmp_path_factory):
    port = free_port()
    with server(["moto_server", "-H", "127.0.0.1", "-p", str(port)], port, tmp_path_factory.mktemp("s3") / "log"):
        yield f"http://127.0.0.1:{port}"


@pytest.fixture
def bucket(endpoint, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", endpoint)
    return boto3.resource("s3", endpoint_url=endpoint).create_bucket(Bucket=uuid.uuid4().hex)
