"""Hands a pandas DataFrame to Spark without losing ids to floating point."""

import pandas as pd
import pyarrow as pa
from pyspark.sql import SparkSession
from pyspark.sql import types as T
from pyspark.sql.pandas.types import from_arrow_type

from recspark.errors import InputError
from recspark.read.parquet import spark_type
from recspark.read.table import VERBATIM, Table

_WIDER_TYPES = {pa.uint64(): pa.decimal128(20, 0), pa.float16(): pa.float32()}


def read_pandas(spark: SparkSession, data: pd.DataFrame) -> Table:
    if data.empty:
        raise InputError("it has no rows.")
    if any(name is not None and name not in data.columns for name in data.index.names):
        data = data.reset_index()
    columns: list[tuple[str, pa.Array]] = []
    for name, series in data.items():
        values = _arrow_values(series)
        if pa.types.is_timestamp(values.type):
            if values.type.unit == "ns":
                columns.append((f"{VERBATIM}{name}", values.cast("int64").cast("string")))
            values = values.cast(pa.timestamp("us", "UTC"), safe=False)
        columns.append((str(name), values))

    # Under stand-in names, and in one chunk: Spark's conversion refuses odd names and several chunks.
    plain = pa.table({f"_{position}": values for position, (_, values) in enumerate(columns)}).combine_chunks()
    schema = T.StructType([T.StructField(f"_{i}", _type(name, values)) for i, (name, values) in enumerate(columns)])
    frame = spark.createDataFrame(plain.to_pandas(integer_object_nulls=True), schema)
    return Table(frame.toDF(*(name for name, _ in columns)))


def _type(name: str, values: pa.Array) -> T.DataType:
    try:
        return spark_type(values.type) or from_arrow_type(values.type)
    except TypeError:
        raise InputError(f"Spark has no type for column {name!r} ({values.type}). Drop or convert it.") from None


def _arrow_values(values: pd.Series) -> pa.Array:
    try:
        array = pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        # Mixed types, UUID objects and huge integers are all exact as text.
        array = pa.array(values.map(_spelled, na_action="ignore"), pa.string(), from_pandas=True)
    if pa.types.is_dictionary(array.type):
        return _arrow_values(values.astype(object))
    if isinstance(array.type, pa.BaseExtensionType) or pa.types.is_null(array.type) or pa.types.is_time(array.type):
        return pa.array(values.astype(object).map(str, na_action="ignore"), pa.string(), from_pandas=True)
    return array.cast(_WIDER_TYPES[array.type]) if array.type in _WIDER_TYPES else array


def _spelled(value: object) -> str:
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)
