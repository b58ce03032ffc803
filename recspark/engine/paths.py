"""What a path means to Spark, so that the driver opens the same place."""

import os
import re
from collections.abc import Mapping
from typing import Any

from pyspark.sql import SparkSession

from recspark.engine.session import Session, context_of
from recspark.engine.settings import setting
from recspark.errors import InputError
from recspark.storage.location import HadoopSettings, Location, local_path, scheme_of


def hadoop_settings(spark: SparkSession, options: Mapping[str, str] | None = None) -> HadoopSettings:
    """As a reader with these options sees them."""
    context: Any = context_of(spark)

    def find(key: str) -> str | None:
        of_cluster = context._jsc.hadoopConfiguration().get(key) if context else setting(spark, f"spark.hadoop.{key}")
        return (options or {}).get(key) or setting(spark, key) or of_cluster

    return find


def qualify(spark: SparkSession, path: str) -> str:
    """The place that Spark takes `path` to mean: without a scheme, that is on `fs.defaultFS`."""
    if scheme_of(path):
        return path
    default = hadoop_settings(spark)("fs.defaultFS")
    if not default or scheme_of(default) == "file":
        return local_path(path) or path
    context = context_of(spark)
    home = "" if path.startswith("/") else f"/user/{context.sparkUser() if context else os.environ.get('USER')}/"
    return f"{default.rstrip('/')}{home}{path}"


def locate(spark: SparkSession, path: str) -> Location:
    return Location.of(qualify(spark, path), hadoop_settings(spark))


def locate_output(session: Session, output: str) -> Location:
    """As `locate`, but never a disk that vanishes with the driver or that the server can't see."""
    spark = session.spark
    is_far = session.remote and not re.match(r"sc://(localhost|127\.|\[::1\])", session.remote)
    # Inside its pod, a Kubernetes driver runs in client mode.
    is_in_pod = setting(spark, "spark.kubernetes.submitInDriver") == "true"
    if not scheme_of(qualify(spark, output)) and (
        is_far or is_in_pod or setting(spark, "spark.submit.deployMode") == "cluster"
    ):
        raise InputError(
            f"output: {output} would be on the Spark driver's own disk. Give a URL such as s3://... or hdfs://..., "
            "or file://... for a volume that is mounted and lasts."
        )
    return locate(spark, output)
