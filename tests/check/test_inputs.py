"""Findings about history, users and items."""

import numpy as np
import pandas as pd
import pytest

from tests import data

RNG = np.random.default_rng(6)
ROWS = data.ratings(RNG, users=3_000, items=3_000, rows=30_000)
ROWS["at"] = pd.Timestamp("2026-03-15", tz="UTC") - pd.to_timedelta(np.arange(len(ROWS), 0, -1) * 30, "s")
IS_TONIGHT = ROWS["at"] >= "2026-03-14"
TRUTH, BEFORE = ROWS[IS_TONIGHT], ROWS[~IS_TONIGHT]
PREDICTIONS = data.predict(TRUTH, "m", RNG.normal(0, 0.8, len(TRUTH)))
TIMED = {"columns": {"timestamp": "at"}}


def found(result):
    return result.checks.set_index("name")["value"].to_dict()


def test_counts_tell_that_history_holds_truth(evaluate):
    assert found(evaluate(TRUTH, PREDICTIONS, history=ROWS)) == {"leakage": 1}


@pytest.mark.slow
def test_counts_still_tell_where_the_times_do_not(evaluate):
    a_day_late = ROWS.assign(at=ROWS["at"] - pd.Timedelta(days=1))
    assert found(evaluate(TRUTH, PREDICTIONS, history={"data": a_day_late, **TIMED})) == {"leakage": 1}


@pytest.mark.slow
def test_truth_without_cold_items_is_no_leak(evaluate):
    warm = TRUTH[TRUTH["item_id"].isin(BEFORE["item_id"])]
    assert found(evaluate(warm, PREDICTIONS, history=BEFORE)) == {}


@pytest.mark.parametrize("truth", [{"data": TRUTH, **TIMED}, TRUTH], ids=["timed", "dated"])
@pytest.mark.slow
def test_times_tell_that_history_holds_part_of_truth(evaluate, truth):
    seconds = ROWS.assign(at=(ROWS["at"] - pd.Timestamp(0, tz="UTC")).dt.total_seconds().astype(int))
    until_noon = seconds[ROWS["at"] < "2026-03-14 12:00"]
    assert found(evaluate(truth, PREDICTIONS, history={"data": until_noon, **TIMED})) == {
        "leakage": 1 if truth is TRUTH else 0.5
    }
    assert found(evaluate(truth, PREDICTIONS, history={"data": BEFORE, **TIMED})) == {}


def test_tables_that_match_a_sliver_of_truth(evaluate):
    users, items = pd.DataFrame({"user_id": range(300), "a": 1}), pd.DataFrame({"item_id": [5, 6], "b": [[1, 2]] * 2})
    history = BEFORE[BEFORE["item_id"] > 1_500]
    result = evaluate(TRUTH, PREDICTIONS, history=history, users=users, items=items, segments=["a", "b"])
    assert found(result) == pytest.approx(
        {
            "history_mismatch": TRUTH["item_id"].isin(history["item_id"]).mean(),
            "users_mismatch": (TRUTH["user_id"] < 300).mean(),
            "items_mismatch": TRUTH["item_id"].isin([5, 6]).mean(),
        }
    )
