"""Launches the JVM for runs that spark-submit did not start."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import psutil
from pyspark import SparkConf, SparkContext
from pyspark.errors import PySparkRuntimeError
from pyspark.find_spark_home import _find_spark_home

from recspark.engine.environment import environment
from recspark.errors import InputError, RunError

_CONTAINER_LIMITS = [Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes")]
# A small job is over before Java's optimising compiler has earned its cost.
_QUICK_COMPILER = " -XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=240m"
_JAVA_OPTIONS = ("PYSPARK_SUBMIT_ARGS", "SPARK_SUBMIT_OPTS", "JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS")


def launch_jvm(verbose: bool, is_small: bool) -> None:
    """Afterwards, `SparkConf()` holds every setting that the user and the cluster have made."""
    if "PYSPARK_GATEWAY_PORT" in os.environ:
        SparkContext._ensure_initialized()
        return
    java_home = os.environ.get("JAVA_HOME")
    if not shutil.which("java", path=f"{java_home}/bin" if java_home else None):
        raise InputError(
            "Spark needs Java 17 or newer: install it (apt install openjdk-17-jre-headless, "
            "brew install openjdk@17) and check JAVA_HOME."
        )
    with environment(_launch_defaults(is_small)), nullcontext() if verbose else _hidden_stderr():
        SparkContext._ensure_initialized()


def user_configured_logging(conf: SparkConf) -> bool:
    return "log4j" in conf.get("spark.driver.extraJavaOptions", "") or any(_conf_folder().glob("log4j*.properties"))


def _launch_defaults(is_small: bool) -> dict[str, str]:
    """As environment variables, which Spark ranks below spark-defaults.conf and --conf."""
    limits = [int(text) for file in _CONTAINER_LIMITS if file.exists() and (text := file.read_text().strip()).isdigit()]
    megabytes = min([psutil.virtual_memory().total, *limits]) // 2**20
    defaults = {"SPARK_DRIVER_MEMORY": f"{max(megabytes // 2, 512)}m", "PYSPARK_PYTHON": sys.executable}
    if not any(map(os.environ.get, _JAVA_OPTIONS)) and not any(_conf_folder().glob("spark-*.conf")):
        defaults["SPARK_SUBMIT_OPTS"] = "-XX:+UseParallelGC" + _QUICK_COMPILER * is_small
    return defaults


def _conf_folder() -> Path:
    return Path(os.environ.get("SPARK_CONF_DIR") or f"{_find_spark_home()}/conf")


@contextmanager
def _hidden_stderr() -> Iterator[None]:
    """A JVM launched here keeps a nameless file as its stderr, which is read only if the launch fails."""
    terminal = os.dup(2)
    with tempfile.TemporaryFile() as log:
        os.dup2(log.fileno(), 2)
        try:
            yield
        except PySparkRuntimeError:
            log.seek(0)
            said = log.read().decode(errors="replace").strip()
            raise RunError(f"Spark did not start. It needs Java 17 or newer. Java said:\n{said[-1000:]}") from None
        finally:
            os.dup2(terminal, 2)
            os.close(terminal)
