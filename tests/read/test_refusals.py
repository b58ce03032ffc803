"""Bad input ends in InputError, and nothing is written."""

import pandas as pd
import pytest

from recspark import InputError
from tests.data import PREDICTIONS, TRUTH, write

USERS = pd.DataFrame({"user_id": [1, 2], "country": ["US", "DE"]})
CASES = {
    "absent date": ({"truth": "/nowhere/dt={date}"}, r"truth \(/nowhere/dt=2026-03-14\).*no data"),
    "absent table": ({"truth": {"table": "no_such_table"}}, "no_such_table"),
    "empty truth": ({"truth": {"data": TRUTH, "where": "rating > 9"}}, "truth.*no rows"),
    "one empty source": ({"predictions": [PREDICTIONS, {"data": PREDICTIONS, "where": "false"}]}, r"\[1\].*no rows"),
    "missing column": ({"truth": TRUTH.rename(columns={"item_id": "film"})}, "no column 'item_id'.*film"),
    "two usual names": ({"truth": TRUTH.rename(columns={"item_id": "iid"}).assign(asin=1)}, "could be 'iid', 'asin'"),
    "a shared column that nobody has": ({"columns": {"rating": "strs"}}, "no source has 'strs'"),
    "not rated": ({"truth": TRUTH.replace(3.0, 99.0), "rating_scale": [1, 5]}, "outside rating_scale.*99"),
    "negative weight": ({"truth": {"data": TRUTH.assign(w=-2), "columns": {"weight": "w"}}}, "negative weight.*-2"),
    "words": ({"predictions": PREDICTIONS.assign(prediction="high")}, "predictions.*not a number.*'high'"),
    "rounded ids": ({"predictions": PREDICTIONS.assign(user_id=2.0**60)}, "floating-point ids"),
    "unnamed model": ({"predictions": PREDICTIONS.assign(model=["a", "a", "a", "a", None])}, "without a model"),
    "other ids": ({"predictions": PREDICTIONS.assign(user_id="u1")}, r"(?s)matches truth.*\('1', 10\).*\('u1', 10\)"),
    "other ids in users": ({"users": USERS.assign(user_id=["a", "b"]), "segments": ["country"]}, "users matches truth"),
    "other ids in history": ({"history": pd.DataFrame({"item_id": [7]})}, "history matches truth"),
    "negative count": ({"history": {"data": TRUTH.assign(n=-1), "columns": {"count": "n"}}}, "negative count"),
    "conflicting users": (
        {"users": USERS.assign(user_id=1), "segments": ["country"]},
        "disagree about country.*user_id 1",
    ),
    "missing segment": ({"users": USERS, "segments": ["contry"]}, "'contry'.*users has 'user_id', 'country'"),
    "ambiguous segment": (
        {"truth": TRUTH.assign(country="US"), "users": USERS, "segments": ["country"]},
        "both truth and users",
    ),
    "bad where": ({"truth": {"data": TRUTH, "where": "rating >"}}, "truth.*`where`"),
    "unknown column in where": ({"truth": {"data": TRUTH, "where": "stars > 1"}}, "truth.*stars"),
    "bad expr": ({"segments": [{"name": "x", "expr": "nope(rating)"}]}, "bad `expr`"),
    "unknown column in expr": ({"segments": [{"name": "x", "expr": "age + 1"}]}, "no one source"),
    "failing expr": ({"segments": [{"name": "x", "expr": "cast(concat('x', rating) AS int)"}]}, "fails on the data"),
    "row-multiplying expr": ({"segments": [{"name": "x", "expr": "explode(array(1, 2))"}]}, "return an array"),
    "unknown baseline": ({"baseline": "als"}, "no model 'als'.*'default'"),
    "too many models": (
        {"predictions": PREDICTIONS.merge(pd.Series(range(300), name="model"), how="cross")},
        "300 models",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_refused(run, tmp_path, case):
    settings, message = CASES[case]
    with pytest.raises(InputError, match=message):
        run(**{"output": tmp_path / "out", "truth": TRUTH, "predictions": PREDICTIONS} | settings)
    assert list(tmp_path.iterdir()) == []


def test_the_problems_of_all_sources_come_together(evaluate):
    with pytest.raises(InputError, match=r"(?s)truth.*'rating'.*predictions.*'prediction'"):
        evaluate(PREDICTIONS, TRUTH)


def test_an_empty_partition_is_refused(run, tmp_path):
    write(tmp_path / "r/_SUCCESS", "")
    with pytest.raises(InputError, match="no data"):
        run(output=tmp_path / "out", truth=tmp_path / "r", predictions=PREDICTIONS)


@pytest.mark.parametrize("pattern", ["r", "r/*", "{r,s}"])
def test_an_output_inside_an_input_is_refused(run, tmp_path, pattern):
    write(tmp_path / "r/data.parquet", TRUTH)
    with pytest.raises(InputError, match="inside truth"):
        run(output=tmp_path / "r/results", truth=f"{tmp_path}/{pattern}", predictions=PREDICTIONS)


def test_an_unwritable_output_is_found_before_the_inputs_are_read(run, tmp_path):
    write(tmp_path / "file", "")
    with pytest.raises(InputError, match="can't write"):
        run(output=tmp_path / "file/out", truth="/nowhere", predictions="/nowhere")
