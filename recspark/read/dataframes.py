"""Hands rows from the driver to the engine, without losing ids to floating point."""

from collections.abc import Iterable
from itertools import chain

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import types as T
from pyspark.sql.pandas.types import from_arrow_type

from recspark.engine.workspace import Workspace
from recspark.errors import InputError
from recspark.read.layouts import STRICT_OPTIONS
from recspark.read.parquet import spark_type
from recspark.read.table import VERBATIM, Table

_WIDER_TYPES = {pa.uint64(): pa.decimal128(20, 0), pa.float16(): pa.float32()}


def read_pandas(spark: SparkSession, data: pd.DataFrame) -> Table:
    if data.empty:
        raise InputError("it has no rows.")
    if any(name is not None and name not in data.columns for name in data.index.names):
        data = data.reset_index()
    columns: list[tuple[str, pa.Array]] = []
    unusable = {}
    for name, series in data.items():
        values = _arrow_values(series)
        if pa.types.is_timestamp(values.type):
            if values.type.unit == "ns":
                columns.append((f"{VERBATIM}{name}", values.cast("int64").cast("string")))
            values = values.cast(pa.timestamp("us", "UTC"), safe=False)
        try:
            _type(values.type)
            columns.append((str(name), values))
        except TypeError:
            unusable[str(name)] = f"Spark has no type for column {name!r} ({values.type}). Convert it."
    rows = pa.table([values for _, values in columns], [name for name, _ in columns])
    return Table(_sent(spark, rows), unusable=unusable, is_slow_to_read=True)


def hand_over(workspace: Workspace, parts: Iterable[pa.Table]) -> DataFrame:
    """As Parquet where the engine can read the driver's files, which is quicker and needs no memory."""
    first = next(rest := iter(parts))
    folder = workspace.new_shared_folder()
    if folder is None:
        return _sent(workspace.spark, pa.concat_tables([first, *rest]))
    folder.make_folder()
    file, schema = folder / "rows.parquet", _anonymous(first).schema
    with pq.ParquetWriter(
        file.path, schema, file.filesystem, compression="none", use_dictionary=False, write_statistics=False
    ) as writer:
        for part in chain([first], rest):
            writer.write_table(_anonymous(part))
    reader = workspace.spark.read.options(**STRICT_OPTIONS).schema(_spark_schema(schema))
    return reader.parquet(file.uri).toDF(*first.column_names)


def _sent(spark: SparkSession, rows: pa.Table) -> DataFrame:
    plain = _anonymous(rows).combine_chunks()  # Spark's conversion refuses several chunks
    return spark.createDataFrame(plain.to_pandas(integer_object_nulls=True), _spark_schema(plain.schema)).toDF(
        *rows.column_names
    )


def _anonymous(rows: pa.Table) -> pa.Table:
    """Engines refuse odd names on the way in."""
    return rows.rename_columns([f"_{position}" for position in range(rows.num_columns)])


def _spark_schema(schema: pa.Schema) -> T.StructType:
    return T.StructType([T.StructField(field.name, _type(field.type)) for field in schema])


def _type(kind: pa.DataType) -> T.DataType:
    return spark_type(kind) or from_arrow_type(kind)


def _arrow_values(values: pd.Series) -> pa.Array:
    try:
        array = pa.array(values, from_pandas=True)
    except pa.ArrowException, OverflowError:
        # Mixed types, UUID objects and huge integers are all exact as text.
        array = pa.array(values.map(_spelled, na_action="ignore"), pa.string(), from_pandas=True)
    if pa.types.is_dictionary(array.type):
        return _arrow_values(values.astype(object))
    if isinstance(array.type, pa.BaseExtensionType) or pa.types.is_null(array.type) or pa.types.is_time(array.type):
        return pa.array(values.astype(object).map(str, na_action="ignore"), pa.string(), from_pandas=True)
    return array.cast(_WIDER_TYPES[array.type]) if array.type in _WIDER_TYPES else array


def _spelled(value: object) -> str:
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)
