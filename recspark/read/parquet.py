"""Reads Parquet from any writer. Left alone, Spark would assume one file's schema for all of them."""

from collections.abc import Mapping

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from recspark.engine.failures import refusal
from recspark.errors import InputError
from recspark.read.layouts import Batch, batches, for_each_file
from recspark.read.table import VERBATIM, Table, column, combine
from recspark.read.values import nanoseconds_as_timestamp
from recspark.storage.listing import DataFile
from recspark.storage.location import Location

_PLAIN_TYPES = {
    pa.bool_(): T.BooleanType(),
    pa.int8(): T.ByteType(),
    pa.int16(): T.ShortType(),
    pa.int32(): T.IntegerType(),
    pa.int64(): T.LongType(),
    pa.uint64(): T.DecimalType(20, 0),
    pa.float32(): T.FloatType(),
    pa.float64(): T.DoubleType(),
    pa.string(): T.StringType(),
    pa.large_string(): T.StringType(),
    pa.string_view(): T.StringType(),
    pa.date32(): T.DateType(),
}


def read_parquet(spark: SparkSession, options: Mapping[str, str], path: str, files: list[DataFile]) -> Table:
    schemas = dict(zip(files, for_each_file(files, lambda file: _stored_schema(file.location)), strict=True))
    options = {"parquet.page.verify-checksum.enabled": "true", **options}
    return combine([_read(spark, options, schema, batch) for schema, batch in batches(path, schemas)])


def spark_type(kind: pa.DataType) -> T.DataType | None:
    """The Spark type that holds an Arrow type's values; None where the engine knows best."""
    if pa.types.is_dictionary(kind):
        return spark_type(kind.value_type)
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        element = spark_type(kind.value_type)
        return None if element is None or isinstance(element, T.TimestampType) else T.ArrayType(element)
    if pa.types.is_timestamp(kind):
        return T.TimestampType()
    if pa.types.is_unsigned_integer(kind) and kind != pa.uint64():
        return T.LongType()
    return _PLAIN_TYPES.get(kind)


def _stored_schema(file: Location) -> tuple[tuple[str, pa.DataType], ...]:
    with file.filesystem.open_input_file(file.path) as stream:
        try:
            schema = pq.ParquetFile(stream, coerce_int96_timestamp_unit="us").schema_arrow
        except (pa.ArrowInvalid, OSError) as error:
            if isinstance(error, OSError) and "thrift" not in str(error).lower():
                raise
            raise InputError(
                f"{file} is truncated, corrupt or not Parquet. Write it again, or name its format, as in `format: csv`."
            ) from None
    return tuple(zip(schema.names, schema.types, strict=True))


def _read(
    spark: SparkSession, options: Mapping[str, str], schema: tuple[tuple[str, pa.DataType], ...], batch: Batch
) -> DataFrame:
    unreadable = {name: kind for name, kind in schema if _is_unreadable(kind)}
    readable = {name: kind for name, kind in schema if name not in unreadable}
    if unreadable or all(kind in _PLAIN_TYPES for kind in readable.values()):
        # A known schema saves Spark a job, and lets it pass over columns until something uses them.
        types = {name: _known_type(kind) for name, kind in readable.items()}
        unreadable |= {name: readable[name] for name, kind in types.items() if kind is None}
        known = T.StructType([T.StructField(name, kind) for name, kind in types.items() if kind is not None])
        refusals = [
            refusal(f"Spark can't read the Parquet column {name!r} ({kind}). Write it as text or a double.")
            .cast("string")
            .alias(name)
            for name, kind in unreadable.items()
        ]
        return batch.load(spark, "parquet", options, known).select("*", *refusals)
    stored = [plain for name, kind in schema if name not in batch.partition_columns for plain in _plain(name, kind)]
    return batch.load(spark, "parquet", options).select(*stored, *map(column, batch.partition_columns))


def _is_unreadable(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.UuidType) or pa.types.is_time(kind) or pa.types.is_float16(kind)


def _known_type(kind: pa.DataType) -> T.DataType | None:
    if pa.types.is_decimal(kind):
        return T.DecimalType(kind.precision, kind.scale)
    return None if pa.types.is_timestamp(kind) and kind.unit == "ns" else spark_type(kind)


def _plain(name: str, kind: pa.DataType) -> list[Column]:
    if pa.types.is_null(kind):
        return [F.lit(None).alias(name)]
    if pa.types.is_timestamp(kind) and kind.unit == "ns":
        spelled = column(name).cast("string")
        return [nanoseconds_as_timestamp(spelled).alias(name), spelled.alias(VERBATIM + name)]
    target = spark_type(kind)
    return [column(name).cast(target).alias(name) if target else column(name)]
