"""Looks, through the engine, into a path that only the cluster has the connector or the credentials for."""

import uuid
from contextlib import suppress
from functools import partial

from pyspark.sql import SparkSession

from recspark.config.sources import History, Source
from recspark.errors import InputError, NotReady
from recspark.folders.contents import Contents
from recspark.folders.formats import format_of
from recspark.folders.logs import SINK_LOG, possible_sinks, refuse_table_formats


def unseen_contents(spark: SparkSession, source: Source, path: str) -> Contents:
    """With no files, since the engine will list them."""
    format = format_of(source, [])
    if format == "json" and source.option("multiLine") == "true":
        raise InputError("the driver can't reach it, and with `multiLine` Spark may skip records. Write JSON Lines.")
    exists = partial(_exists, spark, source)
    if not exists(f"{path}/{uuid.uuid4().hex}"):  # or else this engine doesn't look until it reads
        refuse_table_formats(path, [], exists)
        for sink in possible_sinks(path):
            if exists(f"{sink}/{SINK_LOG}"):
                raise InputError(f"it is part of a streaming sink. Read {sink}, and choose rows with `where`.")
        if not (isinstance(source, History) or source.where) and exists(f"{path}/_temporary/*/*/*"):
            raise NotReady(f"a write is unfinished: {path}/_temporary holds data. Wait for the writer.")
    return Contents(path, format, [], is_all=True)


def _exists(spark: SparkSession, source: Source, pattern: str) -> bool:
    with suppress(Exception):  # if the storage is down, reading the path will say so
        settings = {key: value for key, value in source.options.items() if key.startswith("fs.")}
        return bool(spark.read.format("binaryFile").options(**settings).load(pattern).columns)
    return False
