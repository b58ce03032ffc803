"""Starts a session on Spark, Spark Connect or Sail. Nothing else knows which it is."""

import logging
import os
import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from tempfile import TemporaryDirectory

from pyspark import SparkConf, SparkContext
from pyspark.errors import PySparkRuntimeError
from pyspark.logger import PySparkLogger
from pyspark.sql import SparkSession

from recspark.engine.environment import environment
from recspark.engine.jvm import launch_jvm, user_configured_logging
from recspark.engine.sail import sail_server
from recspark.engine.settings import LOCAL_SETTINGS, STARTUP_SETTINGS
from recspark.errors import InputError

_CONNECT_RETRIES = 6
_starting = threading.Lock()
_calls_on_own_spark: list[SparkSession] = []


@dataclass(frozen=True)
class Session:
    spark: SparkSession
    engine: str = "spark"
    remote: str | None = None
    temporary: str | None = None  # a private folder that outlasts the engine

    @property
    def is_local(self) -> bool:
        """Whether the engine runs on this machine alone, as this user."""
        context = context_of(self.spark)
        return self.engine == "sail" or (context is not None and is_local(context.master))


@contextmanager
def open_session(
    engine: str = "spark", remote: str | None = None, verbose: bool = False, is_small: bool = False
) -> Iterator[Session]:
    """The caller's session, left running, or else a new one that stops on exit."""
    if engine not in ("spark", "sail") or (remote and engine == "sail"):
        raise InputError("The engine is `spark` or `sail`, and only `spark` can be remote.")
    with _quiet_python(verbose), ExitStack() as stack:
        if engine == "sail":
            yield stack.enter_context(_own_sail())
        elif remote := remote or (None if _running_session() else os.environ.get("SPARK_REMOTE")):
            yield Session(stack.enter_context(_connected(remote)), remote=remote)
        else:
            yield Session(stack.enter_context(_shared_spark(verbose, is_small)))


def is_local(master: str | None) -> bool:
    return bool(re.fullmatch(r"local(\[.*\])?", master or ""))


def context_of(spark: SparkSession) -> SparkContext | None:
    """Spark Connect has none."""
    return vars(spark).get("_sc")


def _running_session() -> SparkSession | None:
    """A thread has no active session of its own, so the process's counts too."""
    try:
        return SparkSession.active()
    except PySparkRuntimeError:
        return SparkSession.builder.getOrCreate() if SparkContext._active_spark_context else None


@contextmanager
def _shared_spark(verbose: bool, is_small: bool) -> Iterator[SparkSession]:
    """A process has one Spark. If recspark started it, the last of its concurrent calls stops it."""
    with _starting:
        running = _running_session()
        is_ours = running is None or bool(_calls_on_own_spark)
        spark = _start_spark(verbose, is_small) if running is None else running
        if is_ours:
            _calls_on_own_spark.append(spark)
    try:
        yield spark
    finally:
        with _starting:
            if is_ours:
                _calls_on_own_spark.remove(spark)
                if not _calls_on_own_spark:
                    spark.stop()


def _start_spark(verbose: bool, is_small: bool) -> SparkSession:
    launch_jvm(verbose, is_small)
    conf = SparkConf()
    local = is_local(conf.get("spark.master", "local"))
    defaults = STARTUP_SETTINGS | (LOCAL_SETTINGS if local else {})
    if local and not verbose and not user_configured_logging(conf):
        defaults["spark.log.level"] = "OFF"
    for key, value in defaults.items():
        conf.setIfMissing(key, value)
    return SparkSession.builder.config(conf=conf).getOrCreate()


@contextmanager
def _connected(url: str) -> Iterator[SparkSession]:
    # PySpark sets this variable and never clears it, which would break Spark for the rest of the process.
    with environment({"SPARK_CONNECT_MODE_ENABLED": "1"}):
        try:
            spark = SparkSession.builder.remote(url).create()
        except ImportError as error:
            raise InputError(f"Spark Connect needs recspark's `connect` extra: {error}") from None
        # The client's own policy waits ten minutes for a server that is down.
        from pyspark.sql.connect.client.retries import DefaultPolicy

        spark.client.set_retry_policies([DefaultPolicy(max_retries=_CONNECT_RETRIES, max_backoff=5_000)])
        try:
            yield spark
        finally:
            spark.stop()


@contextmanager
def _own_sail() -> Iterator[Session]:
    # An interrupted write makes a deleted folder again, for all to read, so this one goes only after Sail has.
    with (
        TemporaryDirectory(prefix="recspark-", ignore_cleanup_errors=True) as temporary,
        sail_server() as url,
        _connected(url) as spark,
    ):
        spark.conf.set("spark.sql.session.timeZone", "UTC")
        spark.conf.set("spark.sql.shuffle.partitions", str(os.cpu_count()))
        yield Session(spark, "sail", temporary=temporary)


@contextmanager
def _quiet_python(verbose: bool) -> Iterator[None]:
    """PySpark warns about its dependencies, and logs each failed analysis that recspark goes on to explain."""
    silence = logging.Filter("recspark")
    loggers = [] if verbose else _query_loggers()
    with warnings.catch_warnings():
        if not verbose:
            warnings.filterwarnings("ignore", module="pyspark")
            warnings.filterwarnings("ignore", message=".*(PySpark|pandas).*")
        for logger in loggers:
            logger.addFilter(silence)
        try:
            yield
        finally:
            for logger in loggers:
                logger.removeFilter(silence)


def _query_loggers() -> list[logging.Logger]:
    return [PySparkLogger.getLogger(name) for name in ("SQLQueryContextLogger", "DataFrameQueryContextLogger")]
