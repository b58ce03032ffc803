"""The published tables as DuckDB views, with the latest date and pooled windows ready-made."""

import datetime as dt
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

import duckdb
import pyarrow as pa
import pyarrow.dataset as ds

from recspark.publish.store import Store, TableFile
from recspark.tables import ADDITIVE, FORMULAS, TABLES

if TYPE_CHECKING:
    import pandas as pd

Files = Mapping[dt.date, Mapping[str, TableFile]]

_KEY = ", ".join(TABLES["metrics"].key)
# A sum that one date lacks, as an older format does, would be divided by the weight of all dates.
_SUMS = ", ".join(
    f"if(count({name}) = count(*), sum({name}), NULL)::{TABLES['metrics'].schema.field(name).type} AS {name}"
    for name in ADDITIVE
)
_POOLED = f"""
    WITH recent AS (
        SELECT *, min(mean_rating) OVER (PARTITION BY {_KEY}) AS centre
        FROM metrics WHERE run_date > (SELECT max(run_date) FROM metrics) - days::INTEGER),
    sums AS (
        SELECT {_KEY}, min(run_date) AS first_date, max(run_date) AS last_date, count(*) AS n_dates,
            {_SUMS}, max(max_error) AS max_error,
            weighted_avg(rating_variance + (mean_rating - centre) ** 2, sum_weight)
                - weighted_avg(mean_rating - centre, sum_weight) ** 2 AS pooled_variance
        FROM recent GROUP BY ALL),
    pooled AS (
        SELECT * EXCLUDE (pooled_variance), if(pooled_variance < 1e-24, 0, pooled_variance) AS rating_variance
        FROM sums)
    SELECT *, {", ".join(f"if(isfinite({formula}), {formula}, NULL) AS {name}" for name, formula in FORMULAS.items())}
    FROM pooled
"""


def connect(files: Files, tables: Iterable[str]) -> duckdb.DuckDBPyConnection:
    """Each table is a view with `run_date`, beside `latest_<table>`. `pooled(days)` pools the last days of metrics."""
    connection = duckdb.connect(config={"autoinstall_known_extensions": False, "python_enable_replacements": False})
    connection.execute("SET TimeZone = 'UTC'")
    for table in tables:
        connection.register(table, _dataset(files, table))
        connection.execute(f"CREATE TEMP VIEW latest_{table} AS FROM {table} WHERE run_date = '{max(files)}'")
        if table == "metrics":
            connection.execute(f"CREATE TEMP MACRO pooled(days) AS TABLE {_POOLED}")
    return connection


def pooled_metrics(store: Store, dates: Sequence[dt.date]) -> "pd.DataFrame":
    with connect(store.open(["metrics"], dates), ["metrics"]) as connection:
        return connection.sql(f"FROM pooled({(max(dates) - min(dates)).days + 1})").df()


def _dataset(files: Files, table: str) -> ds.Dataset:
    """Lazy, so that a query reads only the dates and columns that it needs."""
    parquet, fragments = ds.ParquetFileFormat(), []
    for date, tables in files.items():
        file = tables[table]
        source = (file.location.path, file.location.filesystem) if file.content is None else (file.content,)
        fragments.append(parquet.make_fragment(*source, partition_expression=ds.field("run_date") == date))
    return ds.FileSystemDataset(fragments, TABLES[table].schema.append(pa.field("run_date", pa.date32())), parquet)
