import datetime as dt
import json

import numpy as np
import pytest

from recspark.tables import ADDITIVE, FORMULAS
from tests.data import DATE, PREDICTIONS, TRUTH, totals
from tests.nightly import checks, statuses

ALL_MODELS = {"als": "als", "bias": "bias", "神经": "神经"}
PREVIOUS = {"name": "g", "metric": "rmse", "against": "previous", "max_increase": 0.02}


@pytest.fixture
def judged(nightly):
    def judged(scale=1.0, **gate):
        return checks(nightly(models=ALL_MODELS, scale=scale, baseline="bias", gates=[{"name": "g", **gate}]), "g")

    return judged


def by_model(rows):
    return rows.set_index("model")["status"].to_dict()


def test_absolute_gates(judged):
    assert by_model(judged(metric="rmse", max=0.75)) == {"als": "pass", "bias": "fail", "神经": "fail"}
    assert by_model(judged(metric="coverage", min=0.95)) == {"als": "pass", "bias": "pass", "神经": "fail"}
    assert by_model(judged(metric="mae", model="神经", popularity_bucket="cold", max=0.9)) == {"神经": "fail"}
    assert by_model(judged(metric="n_unmatched", max=0)) == {"als": "fail", "bias": "pass", "神经": "pass"}
    assert len(judged(metric="rmse", segment="country", max=9)) == 3 * 4


def test_a_gate_against_the_baseline_is_paired(judged, result):
    outcomes = judged(metric="rmse", popularity_bucket="cold", against="baseline", max_increase=0.02)
    paired = result.comparisons.query("segment == 'all' and popularity_bucket == 'cold'").set_index("model")
    assert by_model(outcomes) == {"als": "pass", "神经": "fail"}
    assert outcomes.set_index("model")["value"].to_dict() == paired["rmse_diff"].to_dict()
    assert by_model(judged(metric="coverage", against="baseline", max_decrease=0.05)) == {"als": "pass", "神经": "fail"}


@pytest.mark.parametrize("selector", [{"model": "typo"}, {"segment": "typo"}, {"popularity_bucket": "typo"}])
def test_a_gate_that_matches_nothing_fails(judged, selector):
    assert list(judged(metric="rmse", max=9, **selector)["status"]) == ["fail"]


def test_a_gate_that_meets_a_null_fails_even_with_no_earlier_date(judged):
    assert set(judged(np.nan, metric="rmse", against="previous", max_increase=9)["status"]) == {"fail"}
    assert set(judged(np.nan, metric="rmse", max=9)["status"]) == {"fail"}


def test_earlier_dates_are_pooled_from_their_sums(nightly, result):
    for scale, rows in ((2, 1), (0.9, 3), (0.95, 2)):
        nightly(scale=scale, rows=rows)
    [outcome] = checks(nightly(gates=[PREVIOUS | {"days": 2}]), "g").itertuples()
    today = totals(result).loc["als", "rmse"]
    assert outcome.value == pytest.approx(today - today * ((2 * 0.95**2 + 3 * 0.9**2) / 5) ** 0.5)
    assert outcome.status == "fail"


def test_gates_pool_as_queries_do(nightly, cli):
    nightly(scale=0.9, rows=3)
    nightly(scale=1.2)
    sql = "FROM pooled(2) WHERE segment = 'all' AND popularity_bucket = 'all'"
    [pooled] = json.loads(cli("query", nightly.store.root, sql, "--format", "json")[1])
    metrics = [*FORMULAS, "max_error"]
    result = nightly(gates=[PREVIOUS | {"name": metric, "metric": metric, "days": 2} for metric in metrics])
    for metric in metrics:
        assert checks(result, metric)["value"].item() == pytest.approx(totals(result)[metric].item() - pooled[metric])


def test_counts_and_sums_are_held_against_an_average_night(nightly):
    limits = {"days": 7, "max_increase": 1e-6, "max_decrease": 1e-6}
    gates = [PREVIOUS | limits | {"metric": metric} for metric in ADDITIVE]
    assert set(checks(nightly(4, gates=gates), "g")["status"]) == {"pass"}
    assert set(checks(nightly(rows=2, gates=gates), "g")["status"]) == {"fail"}


def test_a_failed_night_never_becomes_the_standard(nightly):
    assert statuses(nightly(gates=[PREVIOUS]), "g") == {"als": "skip"}
    assert statuses(nightly(3, scale=1.2, gates=[PREVIOUS]), "g") == {"als": "fail"}
    nightly.date = DATE - dt.timedelta(1)  # a backfill ignores later dates
    assert statuses(nightly(scale=1.2, gates=[PREVIOUS]), "g") == {"als": "skip"}


@pytest.mark.slow
def test_however_long_the_failures_last(nightly):
    nightly()
    assert statuses(nightly(65, scale=1.2, gates=[PREVIOUS]), "g") == {"als": "fail"}


def test_a_model_that_missed_a_night_is_compared_with_its_last_one(nightly):
    nightly(models=ALL_MODELS, scale=0.5)
    nightly(models={"bias": "bias"})
    result = nightly(models={"als": "als", "bias": "bias"}, gates=[PREVIOUS])
    assert statuses(result, "g") == {"als": "fail", "bias": "pass"}


def test_a_fixed_limit_stays_literal_but_says_when_it_met_noise(nightly):
    gate = PREVIOUS | {"segment": "country", "max_increase": 0.01}
    nightly()
    noisy = checks(nightly(scale=1.03, gates=[gate]), "g")
    assert set(noisy["status"]) == {"fail"}
    assert noisy["message"].str.contains("within the noise").all()
    assert not checks(nightly(scale=1.5, gates=[gate]), "g")["message"].str.contains("within the noise").any()


def test_a_value_just_past_its_limit_says_how_it_got_there(nightly, result):
    nightly(14)
    limit = 1.19 * totals(result).loc["als", "rmse"]
    message = checks(nightly(scale=1.2, gates=[{"metric": "rmse", "max": limit}]), "rmse")["message"].item()
    assert ("because the model's own error went" in message, "noise" in message) == (True, False)


def test_a_regression_is_published_and_then_fails(run, cli, tmp_path):
    config = {"output": tmp_path, "truth": TRUTH, "gates": [PREVIOUS]}
    first = run(DATE - dt.timedelta(1), predictions=PREDICTIONS, **config)
    assert list(first.checks["status"]) == ["skip"]
    run(DATE, predictions=PREDICTIONS.assign(prediction=3.0), **config)
    assert [cli("check", tmp_path, "--date", DATE + dt.timedelta(day))[0] for day in (-1, 0, 1)] == [0, 3, 2]
    assert "differs from earlier dates by +1.056" in cli("check", tmp_path, "--date", DATE)[1]
