import json
import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from recspark import InputError
from recspark.publish.writer import check_writable, publish
from recspark.tables import FORMAT_VERSION, SCHEMAS
from tests.data import DATE, as_new_run

# Written by recspark 0.1.0 from the five ratings of tests/data.py. Never regenerate it.
VERSION_1 = Path(__file__).with_name("format_version_1")


def test_format_version_1_opens_whole(cli, tmp_path):
    output = shutil.copytree(VERSION_1, tmp_path / "output")
    assert cli("check", output, "--date", DATE)[0] == 0
    assert "0.358" in cli("show", output)[1]
    assert "0.358" in cli("show", output, "--days", 7)[1]
    assert "0.32 stars" in Path(cli("report", output)[1].strip()).read_text()
    for table in SCHEMAS:
        stored = pq.ParquetFile(next((output / table).rglob("*.parquet"))).read()
        rows = json.loads(cli("query", output, f"FROM {table}", "--format", "json")[1])
        assert len(rows) == len(stored)
        assert all(set(stored.column_names) <= set(row) for row in rows)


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
    publish(store, DATE, as_new_run(result, **{name: getattr(result, name)[:0] for name in list(SCHEMAS)[:-1]}))
    for table, file in store.open_date(DATE).items():
        assert file.read().schema.equals(SCHEMAS[table])


@pytest.mark.jvm
def test_the_spark_ddl_registers_tables_that_can_be_queried(cli, week, spark, result):
    try:
        for statement in cli("ddl", week.root, "--dialect", "spark", "--schema", "evaluation")[1].split(";")[:-1]:
            spark.sql(statement)
        for table in SCHEMAS:
            rows = spark.sql(f"SELECT * FROM evaluation.{table} WHERE run_date = DATE '{DATE}'").collect()
            assert len(rows) == len(getattr(result, table))
        assert spark.sql("SELECT count(DISTINCT run_date) FROM evaluation.metrics").first()[0] == 7
    finally:
        spark.sql("DROP SCHEMA IF EXISTS evaluation CASCADE")


@pytest.mark.parametrize(("dialect", "quoted"), [("trino", "it''s"), ("athena", "it\\'s")])
def test_other_dialects_list_every_table_and_quote_the_path(cli, dialect, quoted):
    statements = cli("ddl", "s3://bucket/it's?region=us-east-1", "--dialect", dialect)[1]
    assert all(f"'s3://bucket/{quoted}/{table}'" in statements for table in SCHEMAS)
