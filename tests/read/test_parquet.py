import uuid
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from recspark import InputError
from tests.data import PREDICTIONS, TRUTH, totals, write

ROWS = [(str(user), str(item), rating) for user, item, rating in TRUTH.itertuples(index=False)]
AWKWARD = TRUTH.astype({"rating": "float32", "item_id": "uint8"}).assign(
    at=pd.to_datetime(["2026-03-14 10:00:00.000000001"] * 5).as_unit("ns"),
    country=pd.Categorical(["NA"] * 5),
    nothing=None,
    tags=[["a"]] * 5,
)


@pytest.mark.parametrize("writer", ["pandas", "polars", "duckdb", "in memory"])
def test_any_writer(read_truth, tmp_path, writer):
    path, table = str(tmp_path / "r.parquet"), pa.Table.from_pandas(AWKWARD)
    writers = {
        "pandas": lambda: AWKWARD.to_parquet(path),
        "polars": lambda: pl.from_arrow(table).write_parquet(path),
        "duckdb": lambda: duckdb.from_arrow(table).write_parquet(path),
        "in memory": lambda: None,
    }
    writers[writer]()
    source = ({"data": AWKWARD} if writer == "in memory" else {"path": path}) | {"where": "`at` >= '{date}'"}
    found = read_truth(source, "label_0", "label_1", "label_2", segments=["country", "nothing", "tags"])
    assert found == [(*row, "NA", "(missing)", ["a"]) for row in ROWS]


def test_nanoseconds_decide_which_row_is_latest(read_truth, tmp_path):
    rows = AWKWARD.assign(at=AWKWARD["at"] + pd.to_timedelta(range(5), "ns"))
    found = read_truth({"path": write(tmp_path / "r.parquet", rows), "columns": {"timestamp": "at"}}, "recency")
    assert [row[-1] - found[0][-1] for row in found] == list(range(5))


def test_files_of_one_source_may_differ_in_type(read_truth, tmp_path):
    write(tmp_path / "r/a.parquet", TRUTH[:2].astype("int32"))
    write(tmp_path / "r/b.parquet", TRUTH[2:4])
    write(tmp_path / "r/c.parquet", TRUTH[4:].astype({"user_id": str, "item_id": float}).iloc[:, ::-1])
    assert read_truth(str(tmp_path / "r")) == ROWS


@pytest.mark.parametrize(
    ("ids", "expected"),
    [
        (pa.array([7.0, 8.0]), ["7", "8"]),
        (pa.array([Decimal("7.00"), Decimal("70.00")]), ["7", "70"]),
        (pa.array([2**64 - 1, 2**64 - 2], pa.uint64()), [str(2**64 - 2), str(2**64 - 1)]),
        (pa.array([2**53 + 1, 2**53]), [str(2**53), str(2**53 + 1)]),
        (pa.array(["007", str(uuid.UUID(int=2**127))]), ["007", str(uuid.UUID(int=2**127))]),
    ],
)
def test_ids_keep_their_exact_value(read_truth, tmp_path, ids, expected):
    path = write(tmp_path / "r.parquet", pa.table({"user_id": ids, "item_id": [1, 1], "rating": [Decimal("4.5")] * 2}))
    assert read_truth(path) == [(user, "1", 4.5) for user in expected]


def test_ids_match_across_types_and_never_through_a_number(evaluate, tmp_path):
    big = 2**63 + 1
    truth = pd.DataFrame({"user_id": np.array([7, 8, big], "uint64"), "item_id": [1.0, 2.0, 3.0], "rating": 3.0})
    predictions = pd.DataFrame(
        {"user_id": ["7", "008", str(big), str(big + 1)], "item_id": [1, 2, 3, 3], "prediction": [4.0, 9, 4, 9]}
    )
    items = pd.DataFrame({"item_id": ["1", "02", "x", "99999999999999999999"], "kind": ["a", "b", "c", "d"]})
    result = evaluate(write(tmp_path / "t.parquet", truth), predictions, items=items, segments=["kind"])
    assert tuple(totals(result).iloc[0][["n", "rmse"]]) == (2, 1)
    assert set(result.metrics["segment_value"]) == {"all", "a", "(missing)"}
    assert set(result.worst_errors["user_id"]) == {"7", str(big)}


@pytest.mark.parametrize("pattern", ["p", "p/model={01,1}"])
def test_a_partition_folder_names_its_model_exactly(evaluate, tmp_path, pattern):
    for model in ("01", "1"):
        write(tmp_path / f"p/model={model}/data.parquet", PREDICTIONS)
    assert list(totals(evaluate(TRUTH, f"{tmp_path}/{pattern}")).index) == ["01", "1"]


def test_any_column_name(read_truth, tmp_path):
    columns = {"a.b": TRUTH["user_id"], "it`em id": TRUTH["item_id"], "value": list("vwxyz"), "problem": list("abcde")}
    table = pa.table(columns | {"nested": [{"Stars": rating} for rating in TRUTH["rating"]]})
    roles = {"user_id": "a.b", "item_id": "it`em id", "rating": "nested.stars"}
    source = {"path": write(tmp_path / "r.parquet", table), "columns": roles}
    found = read_truth(source, "label_0", "label_1", segments=["value", "PROBLEM"])
    assert found == [(*row, value, problem) for row, value, problem in zip(ROWS, "vwxyz", "abcde", strict=True)]


def test_globs_dates_and_where(read_truth, tmp_path):
    for day, rows in (("12", TRUTH[:2]), ("13", TRUTH[2:]), ("14", TRUTH)):
        write(tmp_path / f"r/dt=2026-03-{day}/data.parquet", rows)
    assert read_truth(f"{tmp_path}/r/dt={{{{date-2}},{{date-1}}}}/*.parquet") == ROWS
    assert read_truth({"path": f"{tmp_path}/r", "where": "dt < '{date}'"}) == ROWS


def test_catalog_tables(spark, read_truth, tmp_path):
    spark.read.parquet(write(tmp_path / "r.parquet", TRUTH)).createOrReplaceTempView("ratings_20260314")
    assert read_truth({"table": "ratings_{date:%Y%m%d}"}) == ROWS


@pytest.mark.jvm
def test_orc(spark, read_truth, tmp_path):
    spark.read.parquet(write(tmp_path / "r.parquet", TRUTH)).write.orc(str(tmp_path / "r.orc"))
    assert read_truth(str(tmp_path / "r.orc")) == ROWS


@pytest.mark.parametrize(
    "damage",
    [lambda data: data[:-30], lambda data: b"", lambda data: data[:4] + b"\xff" * 60 + data[64:]],
    ids=["truncated", "empty", "overwritten"],
)
def test_a_damaged_file_is_refused(read_truth, tmp_path, damage):
    write(tmp_path / "r/a.parquet", TRUTH)
    write(tmp_path / "r/b.parquet", damage((tmp_path / "r/a.parquet").read_bytes()))
    with pytest.raises(InputError, match=r"truth \(.*corrupt"):
        read_truth(str(tmp_path / "r"))


def test_a_file_without_the_rating_column_is_refused(read_truth, tmp_path):
    write(tmp_path / "r/a.parquet", TRUTH)
    write(tmp_path / "r/b.parquet", TRUTH.drop(columns="rating"))
    with pytest.raises(InputError, match="only some of its files"):
        read_truth(str(tmp_path / "r"))


def test_columns_that_spark_cant_read_matter_only_when_used(read_truth, tmp_path):
    path = str(tmp_path / "r.parquet")
    duckdb.sql("SELECT 1 AS user_id, 2 AS item_id, 3.5 AS rating, uuid() AS id, TIME '10:00' AS at").write_parquet(path)
    assert read_truth(path) == [("1", "2", 3.5)]
    with pytest.raises(InputError, match="column 'id'"):
        read_truth({"path": path, "columns": {"user_id": "id"}})


def test_pandas_columns_that_spark_has_no_type_for(read_truth):
    truth = pd.DataFrame({"user_id": [1], "item_id": 2, "rating": pd.Series([3.5], dtype="float16")})
    truth = truth.assign(band=pd.cut([5], [0, 10]), month=pd.Period("2026-03"))
    assert read_truth(truth, "label_0", "label_1", segments=["band", "month"]) == [
        ("1", "2", 3.5, "(0, 10]", "2026-03")
    ]


def test_a_filter_never_drops_files_that_lack_its_column(read_truth, tmp_path):
    write(tmp_path / "r/old.parquet", pd.DataFrame({"user_id": [1], "item_id": 1, "rating": 3.0}))
    write(tmp_path / "r/new.parquet", pd.DataFrame({"user_id": [2], "item_id": 1, "rating": 3.0, "bot": False}))
    assert len(read_truth({"path": str(tmp_path / "r"), "where": "NOT coalesce(bot, false)"})) == 2
    with pytest.raises(InputError, match="only some files"):
        read_truth({"path": str(tmp_path / "r"), "where": "NOT bot"})


def test_a_delta_table_is_not_read_as_plain_parquet(read_truth, tmp_path):
    write(tmp_path / "r/dt=1/part.parquet", pd.DataFrame({"user_id": [1], "item_id": 1, "rating": 3.0}))
    write(tmp_path / "r/_delta_log/0.json", "{}")
    with pytest.raises(InputError, match="format: delta"):
        read_truth(str(tmp_path / "r/dt=1"))


def test_columns_that_differ_by_case_matter_only_when_used(read_truth, tmp_path):
    for name in "ab":
        write(
            tmp_path / f"r/{name}",
            pa.table({**TRUTH, "b": [1] * 5, "B": ["x"] * 5, "a_b": [1] * 5, "ab": [1] * 5, name * 3: [{"x": 1}] * 5}),
        )
    assert read_truth(tmp_path / "r") == sorted(ROWS * 2)
    with pytest.raises(InputError, match="two columns named 'b'"):
        read_truth(tmp_path / "r", segments=["b"])


@pytest.mark.jvm
@pytest.mark.parametrize(
    ("log", "message"),
    [
        ("data/_delta_log/0.json", "delta"),
        ("metadata/v1.metadata.json", "iceberg"),
        ("data/dt=1/_temporary/0/task/a", "_temporary"),
    ],
)
def test_spark_looks_into_paths_that_only_it_can_reach(read_truth, tmp_path, log, message):
    write(tmp_path / "data/dt=1/part.parquet", TRUTH)
    mount = uuid.uuid4().hex
    source = {
        "path": f"viewfs://{mount}/t/data/dt=1",
        "options": {f"fs.viewfs.mounttable.{mount}.link./t": f"file://{tmp_path}"},
    }
    assert read_truth(source) == ROWS
    write(tmp_path / log, "{}")
    with pytest.raises(InputError, match=message):
        read_truth(source)


def test_a_half_written_file_matters_only_in_a_partition_that_is_read(read_truth, tmp_path):
    write(tmp_path / "r/dt=2026-03-13/a.parquet", TRUTH)
    write(tmp_path / "r/dt=2026-03-14/a.parquet", b"PAR1 and no footer yet")
    assert (
        read_truth({"path": tmp_path / "r", "where": "dt < '{date}'", "options": {"recursiveFileLookup": True}}) == ROWS
    )
    with pytest.raises(InputError, match="truncated"):
        read_truth({"path": tmp_path / "r", "where": "dt <= '{date}'"})
