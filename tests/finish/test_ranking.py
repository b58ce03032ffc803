import numpy as np
import pandas as pd
import pytest

from recspark.finish.ranking import Served, ranking
from tests import data
from tests.data import PAIR
from tests.finish import simulation

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

RNG = np.random.default_rng(0)
TRUTH = data.ratings(RNG).assign(w=lambda rows: RNG.choice([0.5, 1, 4], len(rows)))
ERROR = RNG.normal(0, 0.9, len(TRUTH))
IS_TYPICAL = TRUTH["rating"] == 3
PREDICTIONS = pd.concat(
    [
        data.predict(TRUTH, "baseline", ERROR * 1.07),
        data.predict(TRUTH, "good_with_gaps", ERROR).sample(frac=0.98, random_state=0),
        data.predict(TRUTH, "twin", ERROR + RNG.normal(0, 0.05, len(TRUTH))).sample(frac=0.98, random_state=0),
        data.predict(TRUTH, "skips_hard_rows", ERROR * 1.07)[(TRUTH["rating"] - 3).abs() < 2],
        data.predict(TRUTH, "worse_but_skips_well", ERROR * 1.12)[~IS_TYPICAL],
        data.predict(TRUTH, "better_but_sparse", ERROR * 0.8)[IS_TYPICAL],
        data.predict(TRUTH, "poor", ERROR * 3),
    ]
)


@pytest.fixture(scope="module")
def result(evaluate):
    return evaluate({"data": TRUTH, "columns": {"weight": "w"}}, PREDICTIONS, baseline="baseline")


def test_the_mean_rating_stands_in_for_missing_predictions(result):
    mean, expected = np.average(TRUTH["rating"], weights=TRUTH["w"]), {}
    for model, rows in PREDICTIONS.groupby("model"):
        served = TRUTH.merge(rows, on=PAIR, how="left")["prediction"].fillna(mean)
        expected[model] = np.average((served - TRUTH["rating"]) ** 2, weights=TRUTH["w"]) ** 0.5
    assert result.models.set_index("model")["ranking_rmse"].to_dict() == pytest.approx(expected, abs=1e-9)
    assert list(result.models["model"]) == sorted(expected, key=expected.get)
    assert not result.models["is_arm"].any()


def test_skipping_at_random_costs_little_and_skipping_hard_rows_gains_nothing(result):
    rank = result.models.set_index("model")["rank"]
    assert rank["good_with_gaps"] < rank["baseline"] < rank["skips_hard_rows"]


def test_a_finding_says_why_rank_and_verdict_disagree(result):
    found = result.checks.query("name == 'rank_disagrees'").set_index("model")["message"]
    assert set(found.index) == {"worse_but_skips_well", "better_but_sparse"}
    assert "ranks above baseline" in found["worse_but_skips_well"]
    assert f"skipped ({IS_TYPICAL.mean():.1%} and 0.0%)" in found["worse_but_skips_well"]


@pytest.mark.slow
def test_ties_in_a_sweep(evaluate):
    noise = np.random.default_rng(1).normal(0, 0.2, (12, len(TRUTH)))
    sweep = [data.predict(TRUTH, f"v{k:02}", (ERROR + noise[k]) * (1.1 if k < 9 else 1)) for k in range(12)]
    models = evaluate(TRUTH, pd.concat(sweep)).models
    assert set(models.query("tied_with_best")["model"]) == {"v09", "v10", "v11"}


def tied(rng, scales):
    rows = simulation.rows(rng, 300)
    shared, weight = simulation.errors(rng, rows), np.bincount(rows["fold"], minlength=64).astype(float)
    errors = (scale * (shared + simulation.errors(rng, rows) / 3) for scale in scales)
    served = {f"m{k}": Served(weight, np.bincount(rows["fold"], error**2, 64)) for k, error in enumerate(errors)}
    return ranking(served)["tied_with_best"]


@pytest.mark.simulation
@pytest.mark.parametrize("models", [2, 50])
def test_the_truly_best_model_is_among_the_tied_on_95_nights_in_100(models):
    rng = np.random.default_rng(models)
    # The hardest case: its rivals are all but equal to it.
    share = np.mean([tied(rng, [1] + [1.0001] * (models - 1))["m0"] for _ in range(1_000)])
    print(f"the best of {models} models is tied on {share:.1%} of nights")
    assert share >= 0.95


def test_a_model_that_is_clearly_worse_is_not_tied():
    rng = np.random.default_rng(3)
    assert not any(tied(rng, [1, 1, 1.1])["m2"] for _ in range(50))
