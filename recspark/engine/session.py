"""Starts a session on Spark, Spark Connect or Sail. Nothing else knows which it is."""

import logging
import os
import re
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from pyspark import SparkConf
from pyspark.sql import SparkSession

from recspark.engine.jvm import launch_jvm, user_configured_logging
from recspark.engine.settings import LOCAL_SETTINGS, STARTUP_SETTINGS
from recspark.errors import InputError
from recspark.storage.location import local_path, scheme_of

_CONNECT_RETRIES = 6


@dataclass(frozen=True)
class Session:
    spark: SparkSession
    engine: str = "spark"
    scratch: str | None = None
    remote: str | None = None


@contextmanager
def open_session(
    engine: str = "spark", remote: str | None = None, verbose: bool = False, is_small: bool = False
) -> Iterator[Session]:
    """The caller's active session, left running, or else a new one that stops on exit."""
    if engine not in ("spark", "sail") or (remote and engine == "sail"):
        raise InputError("The engine is `spark` or `sail`, and only `spark` can be remote.")
    with _quiet_python(verbose):
        if engine == "sail":
            with _embedded_sail() as session:
                yield session
        elif not remote and (active := SparkSession.getActiveSession()):
            yield Session(active)
        else:
            remote = remote or os.environ.get("SPARK_REMOTE")
            spark = _connect(remote) if remote else _start_spark(verbose, is_small)
            try:
                yield Session(spark, remote=remote)
            finally:
                spark.stop()


def is_local(master: str | None) -> bool:
    return bool(re.fullmatch(r"local(\[.*\])?", master or ""))


def qualify(spark: SparkSession, path: str) -> str:
    """The place that Spark takes `path` to mean: without a scheme, that is on `fs.defaultFS`."""
    if scheme_of(path):
        return path
    context: Any = vars(spark).get("_sc")  # Spark Connect has none
    hadoop = context._jsc.hadoopConfiguration() if context else None
    default = hadoop.get("fs.defaultFS") if hadoop else spark.conf.get("spark.hadoop.fs.defaultFS", None)
    if not default or scheme_of(default) == "file":
        return local_path(path) or path
    home = "" if path.startswith("/") else f"/user/{context.sparkUser() if context else os.environ.get('USER')}/"
    return f"{default.rstrip('/')}{home}{path}"


def qualify_output(session: Session, output: str) -> str:
    """As `qualify`, but never a disk that vanishes with the driver or that the server can't see."""
    qualified = qualify(session.spark, output)
    far_server = session.remote and not re.match(r"sc://(localhost|127\.|\[::1\])", session.remote)
    if not scheme_of(qualified) and (
        far_server or session.spark.conf.get("spark.submit.deployMode", None) == "cluster"
    ):
        raise InputError(
            f"output: {output} would be on the Spark driver's own disk. Give a URL such as s3://... or hdfs://..., "
            "or file://... for a volume that is mounted and lasts."
        )
    return qualified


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


def _connect(url: str) -> SparkSession:
    try:
        spark = SparkSession.builder.remote(url).create()
    except ImportError as error:
        raise InputError(f"Spark Connect needs recspark's `connect` extra: {error}") from None
    # The client's own policy waits ten minutes for a server that is down.
    client: Any = spark.client
    if hasattr(client, "set_retry_policies"):
        from pyspark.sql.connect.client.retries import DefaultPolicy

        client.set_retry_policies([DefaultPolicy(max_retries=_CONNECT_RETRIES, max_backoff=5_000)])
    return spark


@contextmanager
def _embedded_sail() -> Iterator[Session]:
    os.environ.setdefault("RUST_LOG", "off")
    try:
        from pysail.spark import SparkConnectServer
    except ImportError:
        raise InputError("Sail is not installed. Install recspark with its `sail` extra.") from None
    server = SparkConnectServer("127.0.0.1", 0)
    server.start()
    try:
        host, port = server.listening_address
        spark = _connect(f"sc://{host}:{port}")
        try:
            spark.conf.set("spark.sql.session.timeZone", "UTC")
            spark.conf.set("spark.sql.shuffle.partitions", str(os.cpu_count()))
            yield Session(spark, "sail", scratch=tempfile.gettempdir())  # Sail has no cache
        finally:
            spark.stop()
    finally:
        server.stop()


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
    try:
        from pyspark.logger import PySparkLogger
    except ImportError:  # before PySpark 4
        return []
    return [PySparkLogger.getLogger(name) for name in ("SQLQueryContextLogger", "DataFrameQueryContextLogger")]
