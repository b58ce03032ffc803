"""A Sail server in a process of its own. Only the end of its process stops the writes of an interrupted query."""

import importlib.util
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from recspark.errors import InputError, RunError

# It ends with its input, so that it can't outlive a driver that was killed.
_SERVER = """
import os, sys
from pysail.spark import SparkConnectServer
server = SparkConnectServer("127.0.0.1", 0)
server.start()
print(server.listening_address[1], flush=True)
os.dup2(2, 1)
sys.stdin.read()
os._exit(0)
"""


@contextmanager
def sail_server() -> Iterator[str]:
    """Its URL."""
    if not importlib.util.find_spec("pysail"):
        raise InputError("Sail is not installed. Install recspark with its `sail` extra.")
    with subprocess.Popen(
        [sys.executable, "-P", "-c", _SERVER],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={"RUST_LOG": "off", **os.environ},
        start_new_session=True,  # Ctrl-C is for the driver, whose clean-up still needs the server
        text=True,
    ) as server:
        try:
            assert server.stdout
            if not (port := server.stdout.readline().strip()):
                raise RunError("Sail did not start; see its message above.")
            yield f"sc://127.0.0.1:{port}"
        finally:
            server.kill()
            server.wait()
