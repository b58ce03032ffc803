import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyspark.sql import functions as F
from pyspark.sql import types as T

from recspark import InputError
from recspark.bind.ids import identifier
from recspark.read.table import Field
from tests.data import PAIR, PREDICTIONS, TRUTH, totals, write

ROUNDED = "rounded"
IDS = {
    **dict.fromkeys(
        ["100000", " 100000 ", "100000.0", "100000.000", "1e+05", "1E+05", "1.0E5", f"{1e5:.18e}"], "100000"
    ),
    **{"1.2345678E7": "12345678", "1.234e+10": "12340000000", "1.23457e+05": "123457", f"{0:.18e}": "0", "-7.0": "-7"},
    **{text: text for text in ("007", "12e345", "1e5", "1.10", "7.5", "a.0", "me+1@x.org", "NA", str(2**70))},
    **dict.fromkeys(["1.23457E+11", "1.23457e+06", "1E+15", "1e+22", "1.5e+00", "9007199254740992.0"], ROUNDED),
    f"{2**70}.00": str(2**70),
    "": None,
}


def test_one_rule_for_ids(spark):
    found = identifier(Field("id", F.col("id"), T.StringType()))
    verdict = F.when(found.rules[0].broken, ROUNDED).otherwise(found.column)
    assert dict(spark.createDataFrame(pd.DataFrame({"id": list(IDS)})).select("id", verdict).collect()) == IDS


@pytest.mark.parametrize(
    ("user", "types", "message"),
    [
        *((user, {"user_id": "bigint"}, "no exact bigint") for user in ("1.23457E+11", 2.0**60, str(2**63))),
        ("7", {"uid": "string"}, "`types` names 'uid'"),
    ],
)
def test_types_never_lose_digits_or_go_unheeded(read_truth, tmp_path, user, types, message):
    with pytest.raises(InputError, match=message):
        read_truth({"path": write(tmp_path / "r.parquet", TRUTH.assign(user_id=user)), "types": types})


@pytest.mark.parametrize("name", ["r.csv", "r.parquet"])
def test_types_are_obeyed(read_truth, tmp_path, name):
    rows = pd.DataFrame({"user_id": ["7.0", "1e+05"], "item_id": ["0000010", "2e+01"], "rating": 3.0, "unused": "x"})
    path = write(tmp_path / name, rows.to_csv(index=False) if name == "r.csv" else rows)
    types = {"User ID": "string", "item_id": "bigint", "unused": "double"}
    assert read_truth({"path": path, "types": types}) == [("1e+05", "20", 3), ("7.0", "10", 3)]
    with pytest.raises(InputError, match=rf"{name}.*'unused' has x, which is no exact double"):
        read_truth({"path": path, "types": types, "where": "unused > 0"})


def test_labels_are_the_same_from_every_format(read_truth, tmp_path):
    floats = [1e-5, -2.5e-7, 2.0, 12345678.5, 1e22, 0.1]
    rows = pd.DataFrame({"user_id": range(6), "item_id": 1, "rating": 3.0, "x": floats, "flag": True})
    rows["city"] = [" Köln\u00a0", "", None, "__HIVE_DEFAULT_PARTITION__", "NA", "(missing)"]
    spelled = ["0.00001", "-0.00000025", "2", "12345678.5", f"1{'0' * 22}", "0.1"]
    cities = ["Köln", *["(missing)"] * 3, "NA", "\\(missing)"]
    saved = {"r.parquet": rows, "r.csv": rows.to_csv(), "r.json": rows.to_json(orient="records")}
    for name, content in saved.items():
        found = read_truth(
            write(tmp_path / name, content), "label_0", "label_1", "label_2", segments=["x", "flag", "city"]
        )
        assert [row[3:] for row in found] == [(x, "true", city) for x, city in zip(spelled, cities, strict=True)], name


def test_labels_of_other_types(read_truth, tmp_path):
    columns = {
        "single": pa.array([0.1], pa.float32()),
        "exact": [Decimal("0.000000250")],
        "day": [dt.date(2026, 3, 14)],
    }
    columns["moment"] = [dt.datetime(2026, 3, 14, 10, 0, 0, 120_000)]
    write(
        tmp_path / "r/a=New%20York/b=__HIVE_DEFAULT_PARTITION__/r.parquet",
        pa.table({"user_id": [1], "item_id": [1], "rating": [3], **columns}),
    )
    source = {"path": tmp_path / "r", "where": "b IS NULL AND a = 'New York'"}
    [row] = read_truth(source, *(f"label_{n}" for n in range(6)), segments=[*columns, "a", "b"])
    assert row[3:] == ("0.1", "0.00000025", "2026-03-14", "2026-03-14 10:00:00.12", "New York", "(missing)")


@pytest.mark.slow
def test_accents_are_composed_and_cases_are_reported(evaluate):
    result = evaluate(TRUTH.assign(city=["Köln", "Ko\u0308ln", "iOS", "ios", "IOS"]), PREDICTIONS, segments=["city"])
    rows = result.metrics.query("segment == 'city' and popularity_bucket == 'all'").set_index("segment_value")
    assert dict(rows["n"]) == {"Köln": 2, "iOS": 1, "ios": 1, "IOS": 1}
    assert tuple(rows.loc["Köln", ["mae", "max_error"]]) == pytest.approx((0.35, 0.5))
    assert "'IOS', 'iOS' and 'ios'" in result.checks.query("name == 'similar_values'")["message"].item()


def test_times_are_instants(read_truth, tmp_path):
    spellings = [
        "2026-03-14 00:00:01.5",
        "2026-03-14T00:00:01.500Z",
        "2026-03-14T05:30:01.5+05:30",
        "2026-03-14 00:00:01.5 UTC",
    ]
    spellings += ["1773446401.5", "1773446401500", "1773446401500000", "1773446401500000000"]
    rows = pd.DataFrame({"user_id": 1, "item_id": 1, "rating": 3, "at": spellings})
    saved = {"r.csv": rows.to_csv(), "r.parquet": rows[:3].assign(at=[1773446401.5, 1773446401500, 1773446401500000])}
    for name, content in saved.items():
        source = {"path": write(tmp_path / name, content), "columns": {"timestamp": "at"}}
        assert {row[3:] for row in read_truth(source, "recency", "key_0", keys=["at"])} == {
            (1773446401500000000, "2026-03-14 00:00:01.5")
        }


def test_dates_that_read_only_one_way_need_no_format(read_truth, tmp_path):
    spellings = [
        "2026-03-04",
        "20260304",
        "20260304000000",
        "2026/03/04",
        "2026/3/4 00:00:00",
        "04.03.2026",
        "4 March 2026",
        "04-MAR-2026 00:00",
    ]
    path = write(tmp_path / "r.csv", "user_id,item_id,rating,at\n" + "".join(f"1,1,3,{at}\n" for at in spellings))
    assert {row[3] for row in read_truth({"path": path, "columns": {"timestamp": "at"}}, "recency")} == {
        1772582400 * 10**9
    }


def test_other_time_spellings_need_their_format(read_truth, tmp_path):
    path = write(
        tmp_path / "r.csv", "user_id,item_id,rating,at,mixed\n1,1,3,02/01/2026,46095\n2,1,3,01/02/2026,2020-01-01\n"
    )
    for column, example in (("at", "02/01/2026"), ("mixed", "46095")):
        with pytest.raises(InputError, match=rf"timestamp_format.*{example}"):
            read_truth({"path": path, "columns": {"timestamp": column}})
    january, february = read_truth(
        {"path": path, "columns": {"timestamp": "at"}, "timestamp_format": "dd/MM/yyyy"}, "recency"
    )
    assert january[-1] < february[-1]


@pytest.mark.slow
@pytest.mark.parametrize(
    "stored", [lambda at: at, lambda at: at.dt.strftime("%Y-%m-%dT%H:%M:%S.%fZ"), lambda at: at.astype("int64")]
)
def test_a_time_in_a_key_matches_however_it_is_stored(evaluate, tmp_path, stored):
    at = pd.Series(pd.to_datetime(1773446400_120 + np.arange(5), unit="ms")).dt.as_unit("ns")
    is_count = stored(at).dtype == "int64"
    truth = TRUTH.assign(at=at) if is_count else write(tmp_path / "t.csv", TRUTH.assign(at=at).to_csv())
    result = evaluate(truth, write(tmp_path / "p.parquet", PREDICTIONS.assign(at=stored(at))), keys=["at"])
    assert totals(result)["n"].item() == 5


def test_roles_may_lie_in_arrays(read_truth, tmp_path):
    nested = [[{"itemId": 1, "rating": 3.0}, {"itemId": 2, "rating": 4.0}], [], None]
    rows = pa.table(
        {
            "user_id": [7, 8, 9],
            "recs": nested,
            "item_id": [[1, 2], [], None],
            "rating": [[3, 4], [], None],
            "short": [[3], [], None],
        }
    )
    path, expected = write(tmp_path / "r.parquet", rows), [("7", "1", 3), ("7", "2", 4)]
    assert read_truth({"path": path, "columns": {"item_id": "recs.itemId", "rating": "recs.rating"}}) == expected
    assert read_truth(path) == expected
    with pytest.raises(InputError, match="differ in length"):
        read_truth({"path": path, "columns": {"rating": "short"}})


@pytest.mark.slow
def test_a_duplicate_that_weighs_nothing_moves_nothing(evaluate):
    truth = pd.concat([TRUTH.assign(w=1), TRUTH[PAIR][:2].assign(rating=1, w=0)])
    result = evaluate({"data": truth, "columns": {"weight": "w"}, "duplicates": "mean"}, PREDICTIONS)
    assert tuple(totals(result).iloc[0][["mae", "sum_weight"]]) == pytest.approx((0.32, 5))
