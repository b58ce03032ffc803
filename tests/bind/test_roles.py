import json

import pytest

from recspark import InputError
from tests.data import DATE, PREDICTIONS, TRUTH, totals, write

ROWS = [(str(user), str(item), rating) for user, item, rating in TRUTH.itertuples(index=False)]


@pytest.mark.parametrize("names", ["userId movieId rating", "User-ID ISBN Book-Rating", "uid iid r_ui"])
def test_usual_names_need_no_mapping(read_truth, names):
    assert read_truth(TRUTH.set_axis(names.split(), axis=1)) == ROWS


def test_a_roles_own_name_and_a_mapping_beat_the_usual_names(read_truth):
    assert read_truth(TRUTH.assign(movieId=0, stars=0)) == ROWS
    assert read_truth({"data": TRUTH.assign(userId=0), "columns": {"user_id": "user_id"}}) == ROWS


def test_the_run_says_which_names_it_took(spark, cli, tmp_path):
    surprise = write(tmp_path / "s.parquet", TRUTH.merge(PREDICTIONS).set_axis(["uid", "iid", "r_ui", "est"], axis=1))
    code, out, _ = cli(
        "run", "--truth", surprise, "--predictions", f"svd={surprise}", "--output", tmp_path / "o", "--date", DATE
    )
    assert (code, "baseline svd" in out, "0.358" in out) == (0, True, True)
    assert "predictions: took uid as user_id, iid as item_id and est as prediction." in out


@pytest.mark.slow
def test_shared_columns_apply_where_a_source_has_them_and_maps_none_itself(evaluate):
    truth = TRUTH.rename(columns={"item_id": "sku"}).assign(w=[1, 0, 0, 0, 0], at=1)
    own = {"data": PREDICTIONS.assign(sku=0), "columns": {"item_id": "item_id"}, "model": "own"}
    predictions = [own, {"data": PREDICTIONS, "model": "plain"}]
    result = evaluate(truth, predictions, columns={"item_id": "sku", "weight": "w", "timestamp": "at"})
    assert list(totals(result)["rmse"]) == [0.5, 0.5]
    assert json.loads(result.runs["usual_names"].item()) == {}


def test_a_name_that_the_model_column_would_override_is_refused(evaluate, tmp_path):
    path = write(tmp_path / "p.parquet", PREDICTIONS.assign(model="als"))
    with pytest.raises(InputError, match=r"`model` is 'svd', but column 'model' names others.*'als'"):
        evaluate(TRUTH, {"path": path, "model": "svd"})
