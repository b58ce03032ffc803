import datetime as dt

import numpy as np
import pandas as pd
import pytest

from tests import data
from tests.data import totals

RNG = np.random.default_rng(4)
TRUTH = data.ratings(RNG, users=600, rows=8_000).assign(side=lambda rows: np.where(rows["user_id"] < 420, "a", "b"))
ERROR = RNG.normal(0, 1, len(TRUTH))
IN_A = TRUTH["side"] == "a"
ARM_A, ARM_B = data.predict(TRUTH, "a", 1.07 * ERROR)[IN_A], data.predict(TRUTH, "b", 0.92 * ERROR)[~IN_A]


def rmse(errors):
    return np.sqrt(np.mean(errors**2))


def test_each_arm_is_judged_on_its_own_users(evaluate):
    gates = [{"metric": "coverage", "min": 0.99}]
    result = evaluate(TRUTH, pd.concat([ARM_A, ARM_B]), segments=["side"], gates=gates)
    a, b = rmse(1.07 * ERROR[IN_A]), rmse(0.92 * ERROR[~IN_A])
    assert result.models[["model", "is_arm", "tied_with_best"]].to_numpy().tolist() == [
        ["b", True, True],
        ["a", True, False],
    ]
    assert list(result.models["ranking_rmse"]) == pytest.approx([b, a])
    assert totals(result)["n_truth"].to_dict() == {"a": IN_A.sum(), "b": (~IN_A).sum()}
    assert set(result.metrics.query("model == 'a'")["segment_value"]) == {"all", "a"}

    compared = result.comparisons.iloc[0]
    assert (compared["method"], compared["verdict"], compared["n"]) == ("unpaired", "better", len(TRUTH))
    assert compared["rmse_diff"] == pytest.approx(b - a)
    assert compared["mae_diff"] == pytest.approx(0.92 * abs(ERROR[~IN_A]).mean() - 1.07 * abs(ERROR[IN_A]).mean())
    [warning] = result.checks.query("status != 'pass'").itertuples()
    assert (warning.name, "assigned at random" in warning.message, result.passed) == ("experiment", True, True)


@pytest.mark.slow
def test_arms_beside_models_that_score_everyone(evaluate):
    """With a few users in both arms, gaps and NaNs in one, and enough models for several blocks."""
    switched = data.predict(TRUTH, "b", ERROR)[TRUTH["user_id"] < 4]
    gaps = ARM_B.assign(prediction=ARM_B["prediction"].where(ARM_B["user_id"] < 580)).iloc[::2]
    everyone = [data.predict(TRUTH, f"all_{k}", ERROR) for k in range(6)]
    result = evaluate(TRUTH, pd.concat([ARM_A, gaps, switched, *everyone]))

    owned = TRUTH["user_id"].isin({*gaps["user_id"], *switched["user_id"]})
    assert totals(result).loc[["a", "b", "all_5"], "n_truth"].tolist() == [IN_A.sum(), owned.sum(), len(TRUTH)]
    assert set(result.models.query("is_arm")["model"]) == {"a", "b"}
    assert set(result.comparisons.query("method == 'unpaired'")["model"]) == {"b"}
    served = TRUTH[owned].merge(pd.concat([gaps, switched]), how="left").fillna({"prediction": TRUTH["rating"].mean()})
    assert result.models.query("model == 'b'")["ranking_rmse"].item() == pytest.approx(
        rmse(served["prediction"] - served["rating"])
    )


@pytest.mark.slow
def test_sparse_and_broken_models_are_no_arms(evaluate):
    user = TRUTH["user_id"]
    users = {"halves": (user % 2 == 0) & (user > 2), "thirds": (user % 3 == 0) & (user > 2), "broken": user == 1}
    result = evaluate(TRUTH, pd.concat([data.predict(TRUTH, model, ERROR)[rows] for model, rows in users.items()]))
    assert not result.models["is_arm"].any()
    assert set(totals(result)["n_truth"]) == {len(TRUTH)}


@pytest.mark.slow
def test_a_split_that_differs_from_earlier_nights_warns(run, tmp_path):
    def warnings(days, users_in_a):
        in_a = TRUTH["user_id"] < users_in_a
        predictions = data.predict(TRUTH, np.where(in_a, "a", "b"), ERROR)
        checks = run(data.DATE + dt.timedelta(days), output=tmp_path, truth=TRUTH, predictions=predictions).checks
        return list(checks.query("name == 'split_changed'")["message"])

    assert warnings(0, 300) == warnings(1, 315) == []
    [warning] = warnings(2, 420)
    assert "a 70.0% (was 51.2%)" in warning


@pytest.mark.slow
def test_arms_that_lose_their_users_fail_a_coverage_gate(run, store):
    """Only arm a has a cold item, so the report must do without that bucket for b."""
    history = TRUTH[["item_id"]]
    truth = TRUTH.assign(item_id=TRUTH["item_id"].where(TRUTH.index != IN_A.idxmax(), -1))
    config = {
        "output": store.root.uri,
        "truth": truth,
        "history": history,
        "gates": [{"metric": "coverage", "min": 0.98}],
    }
    predictions = data.predict(truth, truth["side"], ERROR)
    assert run(predictions=predictions, **config).passed
    assert store.report(data.DATE).exists()

    is_kept = truth["user_id"] % 5 == 0
    result = run(data.DATE + dt.timedelta(1), predictions=predictions[is_kept], **config)
    [failure] = result.checks.query("status == 'fail'").itertuples()
    assert (failure.name, failure.value) == ("arms_shrank", pytest.approx(is_kept.mean()))
