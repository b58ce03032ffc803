import datetime as dt
import json
import shutil
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest

from recspark import InputError
from recspark.publish.writer import check_writable, publish
from recspark.result import to_arrow
from recspark.tables import FORMAT_VERSION, TABLES
from tests.data import DATE, as_new_run
from tests.test_docs import PAGES, blocks

# Written by recspark 0.1.0 from tests/data.py: its five ratings, and its world, which leaves no table empty.
# Never regenerate them.
VERSION_1 = Path(__file__).with_name("format_version_1")
VERSION_1_FULL = Path(__file__).with_name("format_version_1_full")


@pytest.mark.parametrize(("fixture", "rmse", "mae"), [(VERSION_1, "0.358", "0.32"), (VERSION_1_FULL, "0.702", "0.56")])
def test_format_version_1_opens_whole(cli, tmp_path, fixture, rmse, mae):
    output = shutil.copytree(fixture, tmp_path / "output")
    assert cli("check", output, "--date", DATE)[0] == 0
    assert rmse in cli("show", output)[1]
    assert rmse in cli("show", output, "--days", 7)[1]
    assert f"{mae} stars" in Path(cli("report", output)[1].strip()).read_text()
    for table, spec in TABLES.items():
        rows = json.loads(cli("query", output, f"FROM {table}", "--format", "json")[1])
        if spec.since > 1:
            assert rows == []
            continue
        stored = pq.ParquetFile(next((output / table).rglob("*.parquet"))).read()
        assert stored.schema.equals(spec.schema_in(1))
        assert spec.schema.names[: len(stored.schema)] == stored.column_names
        assert len(rows) or fixture == VERSION_1
        expected = json.loads(json.dumps(stored.to_pylist(), default=str))
        assert [{name: row[name] for name in stored.column_names} for row in rows] == expected


@pytest.fixture
def both_versions(nightly):
    """Format 1 on DATE, between two dates of format 2."""
    shutil.copytree(VERSION_1_FULL, nightly.store.root.path)
    for days in (1, -2):
        nightly(days=days, models={"als": "als", "bias": "bias", "神经": "神经"})
    return nightly.store.root.path


def test_the_manuals_readers_open_a_folder_with_both_versions(both_versions, monkeypatch):
    monkeypatch.chdir(Path(both_versions).parent)
    [example] = blocks(PAGES["queries"].read_text(), "python")
    for table, spec in TABLES.items():
        rows = sum(pq.read_metadata(file).num_rows for file in Path(both_versions, table).rglob("*.parquet"))
        found = {}
        exec(example.replace("results/models", f"output/{table}"), found)
        for frame in (found["with_duckdb"], found["with_pandas"], pd.read_parquet(f"output/{table}")):
            assert (len(frame), list(frame.columns)) == (rows, [*spec.schema.names, "run_date"])


@pytest.mark.jvm
@pytest.mark.slow
def test_registered_spark_tables_hold_both_versions(both_versions, cli, spark, tmp_path):
    def register(output):
        spark.sql("DROP SCHEMA IF EXISTS upgraded CASCADE")
        for statement in cli("ddl", output, "--schema", "upgraded")[1].split(";")[:-1]:
            spark.sql(statement)

    try:
        register(shutil.copytree(VERSION_1_FULL, tmp_path / "only version 1"))
        assert spark.table("upgraded.models").count() == 3
        register(both_versions)
        register(both_versions)  # dropping the tables keeps their files
        counts = spark.sql("SELECT count(*), count(tied_with_best), count(rank) FROM upgraded.models").first()
        assert tuple(counts) == (9, 6, 9)
        assert spark.table("upgraded.changes").select("run_date").distinct().count() == 2
    finally:
        spark.sql("DROP SCHEMA IF EXISTS upgraded CASCADE")


def test_a_damaged_earlier_date_is_named_or_left_out(nightly):
    nightly(2)
    file = Path(nightly.store.folder("metrics", nightly.date).path, "part-0.parquet")
    whole = file.read_bytes()
    file.write_bytes(whole[:-20])
    assert nightly().changes["n_reference_dates"].max() == 1
    file.write_bytes(whole[:4] + b"\xff" * 2_000 + whole[2_004:])
    with pytest.raises(InputError, match=f"{file} is damaged"):
        nightly()


def test_a_misspelt_column_is_an_error(result):
    with pytest.raises(KeyError, match="rmse_low"):
        to_arrow("metrics", result.metrics.rename(columns={"rmse_low": "rmse_lo"}))


def test_keys_are_unique(result):
    for spec in TABLES.values():
        assert not (spec.key and getattr(result, spec.name).duplicated(spec.key).any()), spec.name


def test_a_sum_that_one_date_lacks_pools_to_null(cli, store, result):
    publish(store, DATE - dt.timedelta(1), as_new_run(result, metrics=result.metrics.assign(sum_absolute_error=None)))
    publish(store, DATE, result)
    sql = "SELECT count(mae) AS maes, count(rmse) AS rmses FROM pooled(2)"
    [pooled] = json.loads(cli("query", store.root, sql, "--format", "json")[1])
    assert pooled == {"maes": 0, "rmses": result.metrics["rmse"].count()}


def test_a_newer_format_is_refused_by_name_and_never_overwritten(cli, store, result):
    publish(store, DATE, result)
    runs = f"{store.folder('runs', DATE)}/part-0.parquet"
    pq.write_table(pq.ParquetFile(runs).read().set_column(1, "format_version", [[FORMAT_VERSION + 1]]), runs)
    for command in (["show"], ["report"], ["query", "FROM runs"], ["check", "--date", DATE]):
        code, _, message = cli(command[0], store.root, *command[1:])
        assert (code, f"format version {FORMAT_VERSION + 1}" in message) == (2, True)
    with pytest.raises(InputError, match="Upgrade"):
        check_writable(store, DATE)


def test_schemas_are_the_same_when_tables_are_empty(store, result):
    publish(store, DATE, as_new_run(result, **{name: getattr(result, name)[:0] for name in list(TABLES)[:-1]}))
    for table, file in store.open_date(DATE).items():
        assert file.read().schema.equals(TABLES[table].schema)


@pytest.mark.jvm
def test_the_spark_ddl_registers_tables_that_can_be_queried(cli, week, spark, result):
    try:
        for statement in cli("ddl", week.root, "--dialect", "spark", "--schema", "evaluation")[1].split(";")[:-1]:
            spark.sql(statement)
        for table in TABLES:
            rows = spark.sql(f"SELECT * FROM evaluation.{table} WHERE run_date = DATE '{DATE}'").collect()
            assert len(rows) == len(getattr(result, table))
        assert spark.sql("SELECT count(DISTINCT run_date) FROM evaluation.metrics").first()[0] == 7
    finally:
        spark.sql("DROP SCHEMA IF EXISTS evaluation CASCADE")


@pytest.mark.parametrize(("dialect", "quoted"), [("trino", "it''s"), ("athena", "it\\'s")])
def test_other_dialects_list_every_table_and_quote_the_path(cli, dialect, quoted):
    statements = cli("ddl", "s3://bucket/it's?region=us-east-1", "--dialect", dialect)[1]
    assert all(f"'s3://bucket/{quoted}/{table}'" in statements for table in TABLES)
