"""Runs a user's SQL on the published tables and prints the rows."""

import csv
import datetime as dt
import json
import re
import sys
from collections.abc import Mapping
from decimal import Decimal
from math import inf, isfinite

import duckdb
import pyarrow as pa

from recspark.config.definition import Mismatch
from recspark.errors import InputError
from recspark.present.pooled import describe_incomparable, warn_of_left_out
from recspark.present.terminal import print_table, printable
from recspark.progress import stderr
from recspark.publish.store import Store
from recspark.publish.views import connect, incomparable_dates
from recspark.tables import TABLES

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")


def print_query(store: Store, sql: str, format: str) -> None:
    # Opening a table costs a file per date, so only what the query may mean is opened.
    words = set(re.findall(r"\w+", sql.lower().replace("pooled", "metrics")))
    tables = [table for table in TABLES if {table, f"latest_{table}"} & words] or list(TABLES)
    needed = ["metrics", *tables]  # metrics is replaced first, so it shows an interrupted run
    dates = store.dates() or [store.latest()]
    is_about_latest = "latest_" in sql.lower() and words.isdisjoint(TABLES)
    files = store.open(needed, dates[-1:]) if is_about_latest else {}
    if not files:
        files = store.open(needed, dates)
        warn_of_left_out(dates, list(files))
    files = files or {dates[-1]: store.open_date(dates[-1])}
    mismatches = incomparable_dates(files) if "pooled" in sql.lower() else None
    _warn_of_incomparable(mismatches or {}, sql, max(files))
    try:
        with connect(files, tables, mismatches) as connection:
            relation = connection.sql(sql)  # None for a statement that gives no rows
            found = pa.table({}) if relation is None else relation.to_arrow_table()
    except (duckdb.ProgrammingError, duckdb.DataError, duckdb.NotSupportedError, duckdb.IOException) as error:
        raise InputError(f"The query failed: {error}\nThe tables are {', '.join(TABLES)}.") from None

    names = found.column_names
    rows = [[_plain(value) for value in row] for row in zip(*map(_values, found), strict=True)]
    if format == "json":
        if len(set(names)) < len(names):
            raise InputError("JSON needs distinct column names. Rename the repeated ones with AS.")
        print(json.dumps([dict(zip(names, row, strict=True)) for row in rows], ensure_ascii=False, default=str))
    elif format == "csv":
        csv.writer(sys.stdout).writerows(map(_as_text_in_a_spreadsheet, row) for row in [names, *rows])
    else:
        texts = [position for position, field in enumerate(found.schema) if "string" in str(field.type)]
        print_table(names, (map(_short, row) for row in rows), texts)


def _warn_of_incomparable(mismatches: Mapping[dt.date, Mismatch], sql: str, latest: dt.date) -> None:
    windows = re.findall(r"(?i)pooled\s*\(\s*(\d*)", sql)
    days = max((int(window) if window else inf for window in windows), default=0)
    for line in describe_incomparable({date: m for date, m in mismatches.items() if (latest - date).days < days}):
        stderr.print(printable(line))


def _values(column: pa.ChunkedArray) -> list[object]:
    try:
        return list(column.to_pylist())
    except OverflowError, ValueError:  # Python's dates have no infinity, and end at the year 9999
        with duckdb.connect() as connection:
            connection.execute("SET TimeZone = 'UTC'")
            return [text for [text] in connection.from_arrow(pa.table({"x": column})).select("x::VARCHAR").fetchall()]


def _plain(value: object) -> object:
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple) and not isinstance(value, pa.MonthDayNano):
        return list(map(_plain, value))
    if isinstance(value, Decimal):
        return int(value) if value == value.to_integral_value() else float(value)
    return None if isinstance(value, float) and not isfinite(value) else value


def _as_text_in_a_spreadsheet(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def _short(value: object) -> object:
    return "NULL" if value is None else f"{value:.6g}" if isinstance(value, float) else value
