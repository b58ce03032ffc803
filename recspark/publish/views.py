"""The published tables as DuckDB views, with the latest date and pooled windows ready-made."""

import datetime as dt
import json
from collections.abc import Iterable, Mapping
from dataclasses import replace

import duckdb
import pyarrow as pa
import pyarrow.dataset as ds

from recspark.config.definition import Definition, Mismatch
from recspark.publish.store import TableFile
from recspark.tables import ADDITIVE, FLAG, FORMULAS, TABLES, TEXT

Files = Mapping[dt.date, Mapping[str, TableFile]]

_MISMATCHES = pa.schema({"date": pa.date32(), "whole": FLAG, "buckets": FLAG, "segments": pa.list_(TEXT)})
_KEY = ", ".join(TABLES["metrics"].key)
# A sum that one date lacks, as an older format does, would be divided by the weight of all dates.
_SUMS = ", ".join(
    f"if(count({name}) = count(*), sum({name}), NULL)::{TABLES['metrics'].schema.field(name).type} AS {name}"
    for name in ADDITIVE
)
_POOLED = f"""
    WITH recent AS (
        SELECT *, min(mean_rating) OVER (PARTITION BY {_KEY}) AS centre
        FROM metrics WHERE run_date > (SELECT max(run_date) FROM metrics) - days::INTEGER AND NOT EXISTS (
            FROM _mismatches WHERE date = run_date
            AND (whole OR buckets AND popularity_bucket <> 'all' OR list_contains(segments, segment)))),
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


def connect(
    files: Files, tables: Iterable[str], mismatches: Mapping[dt.date, Mismatch] | None = None
) -> duckdb.DuckDBPyConnection:
    """Each table is a view with `run_date`, beside `latest_<table>`.

    Given the `incomparable_dates`, `pooled(days)` pools the last days of metrics without them.
    """
    connection = duckdb.connect(config={"autoinstall_known_extensions": False, "python_enable_replacements": False})
    connection.execute("SET TimeZone = 'UTC'")
    for table in tables:
        connection.register(table, _dataset(files, table))
        connection.execute(f"CREATE TEMP VIEW latest_{table} AS FROM {table} WHERE run_date = '{max(files)}'")
    if mismatches is not None:
        rows = [
            {"date": d, "whole": bool(m.settings), "buckets": m.buckets, "segments": m.segments}
            for d, m in mismatches.items()
        ]
        connection.register("_mismatches", pa.Table.from_pylist(rows, _MISMATCHES))
        connection.execute(f"CREATE TEMP MACRO pooled(days) AS TABLE {_POOLED}")
    return connection


def incomparable_dates(files: Files) -> dict[dt.date, Mismatch]:
    """How each date differs from the latest, or for a segment that it lacks, from the latest that has it."""
    found, standard = {}, None
    for date in sorted(files, reverse=True):
        definition = Definition.of(json.loads(files[date]["runs"].first("config")), date)
        standard = standard or definition
        if mismatch := standard.mismatch(definition):
            found[date] = mismatch
        if standard.is_comparable_with(definition):
            standard = replace(standard, segments=definition.segments | standard.segments)
    return found


def _dataset(files: Files, table: str) -> ds.Dataset:
    """Lazy, so that a query reads only the dates and columns that it needs."""
    parquet, fragments = ds.ParquetFileFormat(), []
    for date, tables in files.items():
        file = tables[table]
        source = (file.location.path, file.location.filesystem) if file.content is None else (file.content,)
        fragments.append(parquet.make_fragment(*source, partition_expression=ds.field("run_date") == date))
    return ds.FileSystemDataset(fragments, TABLES[table].schema.append(pa.field("run_date", pa.date32())), parquet)
