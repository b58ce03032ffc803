"""recspark's numbers against independent references."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx  # noqa: PT013
from sklearn import metrics as sklearn

from recspark.tables import ADDITIVE, SLICE
from tests import data, reference
from tests.data import PAIR, PREDICTIONS, TRUTH, totals


@pytest.fixture(scope="module")
def rows(world):
    return reference.scored_rows(world)


@pytest.fixture(scope="module")
def scored(rows):
    return {model: group.dropna(subset="error") for model, group in rows.groupby("model")}


def test_five_ratings_by_hand(evaluate):
    result = evaluate(TRUTH, PREDICTIONS)
    row = totals(result).loc["default"]
    assert (row["mae"], row["rmse"]) == approx((0.32, 0.128**0.5), abs=1e-12)
    assert pd.isna(row["rmse_low"])  # too few users
    assert result.comparisons.empty
    assert result.runs["popularity_source"].item() == "truth"


def test_every_slice_equals_pandas(result, rows):
    expected = pd.DataFrame.from_dict(
        {key: reference.metrics(group) for key, group in reference.slices(rows)}, orient="index"
    )
    actual = result.metrics.set_index(["model", *SLICE])
    assert sorted(actual.index) == sorted(expected.index)
    np.testing.assert_allclose(actual.loc[expected.index, expected.columns], expected, rtol=1e-9, atol=1e-9)


def test_overall_equals_scikit_learn(result, scored):
    for model, group in scored.items():
        pair, weights = (group["rating"], group["prediction"]), {"sample_weight": group["w"]}
        row = totals(result).loc[model]
        assert row["rmse"] == approx(sklearn.root_mean_squared_error(*pair, **weights), abs=1e-9)
        assert row["mae"] == approx(sklearn.mean_absolute_error(*pair, **weights), abs=1e-9)
        assert row["r2"] == approx(sklearn.r2_score(*pair, **weights), abs=1e-9)
        assert row["explained_variance"] == approx(sklearn.explained_variance_score(*pair, **weights), abs=1e-9)
        assert row["max_error"] == approx(sklearn.max_error(*pair), abs=1e-9)


@pytest.mark.jvm
@pytest.mark.parametrize("weights", [{}, {"weight": "w"}])
def test_overall_equals_mllib(spark, evaluate, scored, tmp_path, weights):
    from pyspark.ml.evaluation import RegressionEvaluator

    both = spark.read.parquet(data.write(tmp_path / "als.parquet", scored["als"][[*PAIR, "rating", "prediction", "w"]]))
    row = totals(evaluate({"data": both, "columns": weights}, both)).iloc[0]
    # With weights, MLlib's R² uses another variance than scikit-learn's, which recspark follows.
    for metric in ["rmse", "mae", "mse"] + ["r2"] * (not weights):
        evaluator = RegressionEvaluator(labelCol="rating", metricName=metric, **{"weightCol": "w"} if weights else {})
        assert row[metric] == approx(evaluator.evaluate(both), abs=1e-9)


def test_comparisons_use_only_rows_that_both_scored(result, rows):
    baseline = rows[rows["model"] == "bias"][[*PAIR, "error"]].rename(columns={"error": "baseline_error"})
    paired = rows[rows["model"] != "bias"].merge(baseline).dropna(subset=["error", "baseline_error"])
    actual = result.comparisons.set_index(["model", *SLICE]).sort_index()
    for key, group in reference.slices(paired):
        own, other = reference.metrics(group), reference.metrics(group.assign(error=group["baseline_error"]))
        expected = [len(group), *(own[metric] - other[metric] for metric in ("rmse", "mae", "mse"))]
        assert list(actual.loc[key, ["n", "rmse_diff", "mae_diff", "mse_diff"]]) == approx(expected, abs=1e-9)
    assert actual.loc[("als", "all", "all", "all"), "verdict"] == "better"
    assert actual.loc[("神经", "all", "all", "cold"), "verdict"] == "worse"


def test_models_table(result, scored, world):
    for model, group in scored.items():
        row, given_rows = result.models.set_index("model").loc[model], world.predictions.query("model == @model")
        assert row["n_predictions"] == len(given_rows) == len(group) + row["n_invalid"] + row["n_unmatched"]
        assert row["n_invalid"] == given_rows["prediction"].isna().sum()
        assert row["n_out_of_scale"] == (~group["prediction"].between(1, 5)).sum()
        for entity in ("user", "item"):
            each = pd.DataFrame([reference.metrics(part) for _, part in group.groupby(f"{entity}_id")])
            expected = len(each), each["rmse"].mean(), each["mae"].mean()
            assert tuple(row[[f"n_{entity}s", f"{entity}_rmse", f"{entity}_mae"]]) == approx(expected, abs=1e-9)
        for percent in (50, 90, 99):
            exact = np.quantile(group["error"].abs(), percent / 100, method="inverted_cdf")
            assert row[f"abs_error_p{percent}"] == approx(exact, rel=0.01)
        for column in ("prediction", "rating"):
            assert row[f"{column}_std"] == approx(np.cov(group[column], aweights=group["w"], ddof=0) ** 0.5, abs=1e-9)


def test_worst_errors_and_calibration(result, scored):
    for model, group in scored.items():
        worst = result.worst_errors[result.worst_errors["model"] == model]
        expected = group.sort_values("error", key=abs).iloc[:-8:-1]
        assert list(worst["error"]) == approx(list(expected["error"]))
        assert (
            worst[[*PAIR, "popularity_bucket"]].to_numpy().tolist()
            == expected[[*PAIR, "bucket"]].astype(str).to_numpy().tolist()
        )
        bins = result.calibration.query("model == @model")
        assert bins["n"].sum() == len(group)
        for row in bins.itertuples():
            inside = group[group["prediction"].between(row.bin_low, row.bin_high)]
            means = np.average(inside[["prediction", "rating"]], axis=0, weights=inside["w"])
            assert (row.n, row.mean_prediction, row.mean_rating) == approx((len(inside), *means), abs=1e-9)


@pytest.mark.slow
@settings(max_examples=4)
@given(seed=st.integers(0, 1000), files=st.integers(2, 7))
def test_row_order_and_partitioning_change_nothing(evaluate, world, result, tmp_path_factory, seed, files):
    folder = tmp_path_factory.mktemp("shuffled")
    config = data.write_world(world, folder)
    for name, frame in vars(world).items():
        (folder / name / "data.parquet").unlink()
        shuffled = frame.sample(frac=1, random_state=seed)
        for part in range(files):
            data.write(folder / name / f"{part}.parquet", shuffled.iloc[part::files])
    config |= {name: str(folder / name) for name in vars(world)} | {
        "truth": config["truth"] | {"path": str(folder / "truth")}
    }
    data.assert_same_tables(evaluate(**config), result)


@settings(max_examples=5)
@given(
    st.dictionaries(
        st.tuples(st.integers(0, 5), st.integers(0, 8)), st.tuples(st.floats(-5, 5), st.floats(-100, 100)), min_size=1
    )
)
@pytest.mark.slow
def test_buckets_add_up_and_mae_never_exceeds_rmse(evaluate, pairs):
    both = pd.DataFrame([(*key, *values) for key, values in pairs.items()], columns=[*PAIR, "rating", "prediction"])
    metrics = evaluate(both, both).metrics
    is_total = metrics["popularity_bucket"] == "all"
    assert list(metrics[~is_total][ADDITIVE].sum()) == approx(list(metrics[is_total][ADDITIVE].sum()), abs=1e-9)
    assert (metrics["mae"] <= metrics["rmse"] + 1e-12).all()


def test_r2_keeps_its_digits_near_a_billion_and_is_null_for_constant_ratings(evaluate):
    rng = np.random.default_rng(0)
    truth = data.ratings(rng).assign(kind=lambda rows: np.where(rows["user_id"] < 30, "constant", "varied"))
    truth["rating"] = 1e9 + truth["rating"].where(truth["kind"] == "varied", 3.7)
    predictions = data.predict(truth, "m", rng.normal(0, 1, len(truth)))
    result = evaluate(truth, predictions, segments=["kind"])
    assert totals(result)["r2"].item() == approx(sklearn.r2_score(truth["rating"], predictions["prediction"]), abs=1e-9)
    assert result.metrics.query("segment_value == 'constant'")[["r2", "explained_variance"]].isna().all(axis=None)


def test_clip_clamps_what_it_counts(evaluate):
    result = evaluate(TRUTH, PREDICTIONS.assign(prediction=[7, 3, 4, np.nan, -1]), rating_scale=[1, 5], clip=True)
    assert tuple(totals(result).iloc[0][["n", "rmse", "max_error"]]) == (4, 0, 0)
    assert result.models["n_out_of_scale"].item() == 2


@pytest.mark.slow
def test_tied_worst_errors_and_intervals_ignore_the_ids_type(evaluate):
    truth = data.ratings(np.random.default_rng(2), rows=600)
    predictions = data.predict(truth, "m", truth["user_id"] % 3 / 2)
    data.assert_same_tables(evaluate(truth.astype({"user_id": str}), predictions), evaluate(truth, predictions))
