import numpy as np
import pandas as pd
import pytest
from chispa import assert_df_equality

from recspark import InputError
from recspark.align.blocks import Blocks
from recspark.align.pivot import pivot, stacked_sources
from recspark.config.job import Evaluation
from recspark.config.load import parse
from recspark.evaluation import opened
from tests import data
from tests.data import PAIR, PREDICTIONS, TRUTH, totals

COUNTS = ["n_predictions", "n_unmatched", "n_invalid", "n_duplicates"]


def test_one_row_per_key_with_a_column_per_model(session):
    predictions = pd.DataFrame(
        {"user_id": [1, 1, 9], "item_id": 10, "model": ["b", "a", "b"], "prediction": [4.0, 3, 2]}
    )
    config = parse(Evaluation, {"truth": TRUTH[:2], "predictions": predictions})
    blocks = Blocks.of(["a", "b"], baseline="b")
    with opened(session, config, data.DATE) as (_, inputs):
        actual = pivot(stacked_sources(inputs, blocks), inputs, blocks, 2).drop("block", "has_duplicates")
        expected = session.spark.sql(
            "SELECT * FROM VALUES (1L, 10L, 5D, 4D, 3D), (2L, 20L, 3D, NULL, NULL), (9L, 10L, NULL, 2D, NULL)"
        ).toDF(*PAIR, "rating", "prediction_0", "prediction_1")
        assert_df_equality(actual, expected, ignore_row_order=True, ignore_nullable=True)


def test_every_row_is_accounted_for(evaluate):
    truth = pd.concat(
        [TRUTH, TRUTH[:2], pd.DataFrame({"user_id": [None, 6, 7], "item_id": 1, "rating": [3, np.nan, np.inf]})]
    )
    odd = pd.DataFrame(
        {"user_id": [None, 4, 5, 99, 99], "item_id": [1, 40, 50, 1, 1], "prediction": [3, np.nan, -np.inf, 3, 3]}
    )
    result = evaluate(truth, pd.concat([PREDICTIONS[:3], PREDICTIONS[:1], odd]))
    assert list(result.runs.iloc[0][["n_truth", "n_truth_invalid", "n_truth_duplicates"]]) == [5, 3, 2]
    assert list(result.models.iloc[0][COUNTS]) == [9, 1, 3, 2]
    assert list(totals(result).iloc[0][["n_truth", "n", "mae"]]) == pytest.approx([5, 3, 0.8 / 3])
    assert "invalid_truth" in set(result.checks["name"])


RERATED = pd.DataFrame(
    {"user_id": 1, "item_id": 10, "rating": [1.0, 2, 5, 5], "at": [1, 2, 2, 2], "app": ["old", "new", "new", "new"]}
)


def test_latest_is_the_default_with_a_timestamp_and_ties_take_their_mean(evaluate):
    result = evaluate({"data": RERATED, "columns": {"timestamp": "at"}}, PREDICTIONS, segments=["app"])
    assert result.worst_errors["rating"].item() == 3.5
    assert set(result.metrics["segment_value"]) == {"all", "new"}
    assert (result.runs["n_truth_duplicates"].item(), totals(result)["n_truth"].item()) == (3, 1)


def test_mean_counts_identical_rows_once(evaluate):
    predictions = RERATED.rename(columns={"rating": "prediction"})
    result = evaluate(TRUTH, {"data": predictions, "duplicates": "mean"})
    assert result.worst_errors["prediction"].item() == pytest.approx(8 / 3)


@pytest.mark.parametrize(
    ("truth", "predictions", "options", "message"),
    [
        (RERATED, PREDICTIONS, {}, "truth.*user_id 1, item_id 10 has 1.0 and 5.0.*duplicates: mean"),
        (TRUTH, [PREDICTIONS, PREDICTIONS.assign(prediction=2.0)], {}, "model 'default'.*5 key"),
        (RERATED.assign(rating=3.0), PREDICTIONS, {"segments": ["app"]}, "disagree about app"),
    ],
)
def test_conflicting_duplicates_are_refused(evaluate, truth, predictions, options, message):
    with pytest.raises(InputError, match=message):
        evaluate(truth, predictions, **options)


def test_extra_keys_tell_rows_apart(evaluate):
    truth = RERATED[:2].rename(columns={"at": "Request ID"})
    predictions = truth[PAIR].assign(request_id=["1", "2"], prediction=[2.0, 3.0])
    assert list(totals(evaluate(truth, predictions, keys=["request_id"])).iloc[0][["n", "rmse"]]) == [2, 1]


@pytest.mark.slow
def test_a_table_with_ratings_and_a_column_per_model(evaluate):
    wide = TRUTH.assign(als=TRUTH["rating"] + 1, bias=TRUTH["rating"] - 2)
    users = pd.DataFrame({"user_id": [1, 1, 2], "country": "US"})
    result = evaluate(wide, {"data": wide, "model_columns": ["als", "bias"]}, users=users, segments=["country"])
    assert totals(result)["bias"].to_dict() == {"als": 1, "bias": -2}
    assert set(result.metrics.query("segment_value == 'US' and popularity_bucket == 'all'")["n"]) == {2}


def test_a_model_that_scores_nothing_fails_a_check(evaluate):
    result = evaluate(
        TRUTH, [{"data": PREDICTIONS, "model": "b"}, {"data": PREDICTIONS.assign(prediction=np.nan), "model": "a"}]
    )
    assert totals(result)["n"].to_dict() == {"a": 0, "b": 5}
    assert totals(result).loc["a", ["rmse", "max_error", "error_share"]].isna().all()
    assert result.checks.query("status == 'fail'")[["name", "model"]].to_numpy().tolist() == [["no_predictions", "a"]]
    assert list(result.models["model"]) == ["b", "a"]
    assert not result.passed


@pytest.mark.parametrize("count", [13, pytest.param(256, marks=pytest.mark.slow)])
def test_many_models_each_keep_their_own_numbers(evaluate, count):
    truth = data.ratings(np.random.default_rng(0), rows=300)
    offsets = {f"{'mZé神'[k % 4]}'{k}": (k + 1) / 100 for k in range(count)}
    predictions = pd.concat([data.predict(truth, *model)[k % 50 :] for k, model in enumerate(offsets.items())])
    baseline, last = list(offsets)[6], predictions["model"].iloc[-1]
    result = evaluate(truth, pd.concat([predictions, predictions[-3:]]), baseline=baseline, worst_errors=2)
    assert totals(result)["rmse"].to_dict() == pytest.approx(offsets)
    assert totals(result)["n"].to_dict() == predictions["model"].value_counts().to_dict()
    for table, column in (
        (result.models, "item_mae"),
        (result.models, "abs_error_p50"),
        (result.worst_errors, "error"),
    ):
        assert table.set_index("model")[column].to_dict() == pytest.approx(offsets)
    differences = result.comparisons.query("popularity_bucket == 'all'").set_index("model")["rmse_diff"].to_dict()
    assert differences == pytest.approx(
        {m: offset - offsets[baseline] for m, offset in offsets.items() if m != baseline}
    )
    assert result.models.query("n_duplicates > 0")[["model", "n_duplicates"]].to_numpy().tolist() == [[last, 3]]


def test_many_sources_keep_their_models_names(evaluate, tmp_path):
    versions = pd.concat([PREDICTIONS.assign(model=name) for name in ("1.0", "1.10")]).to_csv(index=False)
    named = [{"data": PREDICTIONS.assign(model="ignored"), "model": name} for name in "abc"]
    result = evaluate(TRUTH, [data.write(tmp_path / "p.csv", versions), *named])
    assert totals(result)["n"].to_dict() == dict.fromkeys(["1.0", "1.10", *"abc"], 5)


def test_a_model_whose_error_is_undefined_fails(evaluate):
    result = evaluate({"data": TRUTH.assign(w=0), "columns": {"weight": "w"}}, PREDICTIONS)
    assert (result.passed, list(result.checks["name"])) == (False, ["undefined_error"])
