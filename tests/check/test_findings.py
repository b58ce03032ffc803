import numpy as np
import pandas as pd
import pytest

from tests import data

RNG = np.random.default_rng(3)
RATINGS = data.ratings(RNG)
TRUTH, TRAINING = RATINGS[:3_000], RATINGS[3_000:]
HISTORY = pd.concat([TRAINING, pd.DataFrame({"user_id": 9_999, "item_id": range(110), "rating": 3.0})])
NOISE, RATING = RNG.normal(0, 0.7, len(TRUTH)), TRUTH["rating"]
MODELS = {
    "healthy": (NOISE, set()),
    "bad_on_tail": (NOISE * np.where(TRUTH["item_id"] > 40, 1.6, 1), {"tail_gap"}),
    "wild": (NOISE + 8 * (TRUTH.index % 150 == 0), {"wild_errors"}),
    "sparse": (np.where(TRUTH.index % 5, NOISE, np.nan), {"low_coverage", "coverage_gap", "rank_disagrees"}),
    "probabilities": (RATING / 6 - RATING, {"not_ratings"}),
    "scores": (RATING * 40 + NOISE, {"not_ratings"}),
    "constant": (RATING.mean() - RATING, {"constant_predictions", "no_better_than_mean"}),
    "noisy": (NOISE * 2.3, {"no_better_than_mean"}),
    "too_good": (NOISE / 50, {"implausibly_small_error"}),
    "overfitted": (NOISE, {"overfit"}),
}


@pytest.fixture(scope="module")
def result(evaluate):
    predictions = [data.predict(TRUTH, model, errors) for model, (errors, _) in MODELS.items()]
    predictions += [data.predict(TRAINING, "overfitted", 0.1), data.predict(TRAINING, "healthy", 0.65)]
    return evaluate(TRUTH, pd.concat(predictions), history=HISTORY, overfit_check=True)


@pytest.mark.parametrize("model", MODELS)
def test_each_model_gets_its_own_findings_and_no_other(result, model):
    assert set(result.checks.query("model == @model")["name"]) == MODELS[model][1]


def test_findings_warn_with_their_numbers(result):
    assert result.passed
    assert result.checks["model"].notna().all()  # no leakage
    assert result.models.set_index("model").loc["overfitted", "train_rmse"] == pytest.approx(0.1)
    squared = np.sort(MODELS["wild"][0] ** 2)
    assert (
        f"make {squared[-30:].sum() / squared.sum():.0%} of"
        in result.checks.query("name == 'wild_errors'")["message"].item()
    )


def test_leakage(evaluate):
    history = pd.concat([HISTORY, TRUTH[:300], TRUTH[:300]]).drop(columns="rating")
    checks = evaluate(TRUTH, data.predict(TRUTH, "m", NOISE), history=history, overfit_check=True).checks
    assert checks[["name", "status", "value"]].to_numpy().tolist() == [["leakage", "warn", 0.1]]


def test_clicks_are_not_ratings(evaluate):
    clicks = TRUTH.assign(rating=RATING > 3, prediction=RATING / 6)
    assert "clicks" in evaluate(clicks, clicks).checks["message"].item()
