"""Reads Parquet from any writer. Left alone, Spark would assume one file's schema for all of them."""

from collections.abc import Mapping

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from recspark.errors import InputError
from recspark.folders.contents import Contents
from recspark.read.layouts import Batch, batches, in_threads
from recspark.read.spelling import nanoseconds_as_timestamp
from recspark.read.table import VERBATIM, Table, column, combine, repeated_names
from recspark.storage.location import Location

Schema = tuple[tuple[str, pa.DataType], ...]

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


def read_parquet(spark: SparkSession, options: Mapping[str, str], contents: Contents) -> Table:
    files = contents.files
    schemas = dict(zip(files, in_threads(files, lambda file: _stored_schema(file.location)), strict=True))
    examples = {schema: file.location for file, schema in schemas.items()}
    unusable = {schema: _unusable(schema, file) for schema, file in examples.items()}
    options = {"parquet.page.verify-checksum.enabled": "true", **options}
    frames = [_read(spark, options, schema, unusable[schema], batch) for schema, batch in batches(contents, schemas)]
    return combine(frames, {name: reason for found in unusable.values() for name, reason in found.items()})


def spark_type(kind: pa.DataType) -> T.DataType | None:
    """The Spark type that holds an Arrow type's values; None where the engine knows best."""
    if pa.types.is_dictionary(kind):
        return spark_type(kind.value_type)
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        element = spark_type(kind.value_type)
        return None if element is None or isinstance(element, T.TimestampType) else T.ArrayType(element)
    if pa.types.is_struct(kind):
        types = {field.name: None if _is_nanoseconds(field.type) else spark_type(field.type) for field in kind}
        fields = [T.StructField(name, each) for name, each in types.items() if each is not None]
        return T.StructType(fields) if len(fields) == len(types) else None
    if pa.types.is_decimal(kind):
        return T.DecimalType(kind.precision, kind.scale)
    if pa.types.is_timestamp(kind):
        return T.TimestampType()
    if pa.types.is_unsigned_integer(kind) and kind != pa.uint64():
        return T.LongType()
    return _PLAIN_TYPES.get(kind)


def _stored_schema(file: Location) -> Schema:
    with file.filesystem.open_input_file(file.path) as stream:
        try:
            schema = pq.ParquetFile(stream, coerce_int96_timestamp_unit="us").schema_arrow
        except (pa.ArrowInvalid, OSError) as error:
            if isinstance(error, OSError) and "thrift" not in str(error).lower():
                raise
            if stream.read_at(4, 0) == b"PAR1":
                raise InputError(f"{file} is truncated or corrupt. Write it again.") from None
            raise InputError(f"{file} is not Parquet. Say what it is with its extension, or with `format`.") from None
    return tuple(zip(schema.names, schema.types, strict=True))


def _unusable(schema: Schema, file: Location) -> dict[str, str]:
    """Such columns make the engine fail on the whole file, unless it is given a schema without them."""
    repeated = repeated_names([name for name, _ in schema], file)
    if not repeated and not any(_is_unreadable(kind) for _, kind in schema):
        return {}
    return repeated | {
        name: f"Spark can't read the column {name!r} ({kind}) of {file}. Write it as text or a double."
        for name, kind in schema
        if _is_unreadable(kind) or spark_type(kind) is None or _is_nanoseconds(kind)
    }


def _read(
    spark: SparkSession, options: Mapping[str, str], schema: Schema, unusable: Mapping[str, str], batch: Batch
) -> DataFrame:
    if unusable or all(kind in _PLAIN_TYPES for _, kind in schema):  # a known schema also saves Spark a job
        types = {name: spark_type(kind) for name, kind in schema if name not in unusable}
        known = T.StructType([T.StructField(name, kind) for name, kind in types.items() if kind is not None])
        return batch.load(spark, "parquet", options, known)
    stored = [plain for name, kind in schema if name not in batch.partition_columns for plain in _plain(name, kind)]
    return batch.load(spark, "parquet", options).select(*stored, *map(column, batch.partition_columns))


def _is_unreadable(kind: pa.DataType) -> bool:
    fields = [kind.field(position) for position in range(kind.num_fields)]
    is_odd = isinstance(kind, pa.UuidType) or pa.types.is_time(kind) or pa.types.is_float16(kind)
    is_too_wide = pa.types.is_decimal(kind) and kind.precision > 38
    has_repeats = bool(repeated_names([field.name for field in fields], ""))
    return is_odd or is_too_wide or has_repeats or any(_is_unreadable(field.type) for field in fields)


def _is_nanoseconds(kind: pa.DataType) -> bool:
    return bool(pa.types.is_timestamp(kind) and kind.unit == "ns")


def _plain(name: str, kind: pa.DataType) -> list[Column]:
    if pa.types.is_null(kind):
        return [F.lit(None).alias(name)]
    if _is_nanoseconds(kind):
        spelled = column(name).cast("string")
        return [nanoseconds_as_timestamp(spelled).alias(name), spelled.alias(VERBATIM + name)]
    target = spark_type(kind)
    return [column(name).cast(target).alias(name) if target else column(name)]
