import datetime as dt

import numpy as np
import pytest

from recspark.check.gates import apply_gate
from recspark.config.gates import Gate
from recspark.publish.views import pooled_metrics
from tests import data
from tests.data import DATE, PREDICTIONS, TRUTH, totals


def judged(result, earlier=(), **gate):
    return list(apply_gate(Gate(**gate), vars(result), "bias", lambda days: earlier))


def statuses(result, **gate):
    return {outcome.model: outcome.status for outcome in judged(result, **gate)}


def test_absolute_gates(result):
    assert statuses(result, metric="rmse", max=0.75) == {"als": "pass", "bias": "fail", "神经": "fail"}
    assert statuses(result, metric="coverage", min=0.95) == {"als": "pass", "bias": "pass", "神经": "fail"}
    assert statuses(result, metric="mae", model="神经", popularity_bucket="cold", max=0.9) == {"神经": "fail"}
    assert statuses(result, metric="n_unmatched", max=0) == {"als": "fail", "bias": "pass", "神经": "pass"}
    assert len(judged(result, metric="rmse", segment="country", max=9)) == 3 * 4


def test_a_gate_against_the_baseline_is_paired(result):
    outcomes = judged(result, metric="rmse", popularity_bucket="cold", against="baseline", max_increase=0.02)
    paired = result.comparisons.query("segment == 'all' and popularity_bucket == 'cold'")
    assert [(o.model, o.status, o.value) for o in outcomes] == list(
        zip(paired["model"], ["pass", "fail"], paired["rmse_diff"], strict=True)
    )
    assert statuses(result, metric="coverage", against="baseline", max_decrease=0.05) == {"als": "pass", "神经": "fail"}


@pytest.mark.parametrize("selector", [{"model": "typo"}, {"segment": "typo"}, {"popularity_bucket": "typo"}])
def test_a_gate_that_matches_nothing_fails(result, selector):
    assert [outcome.status for outcome in judged(result, metric="rmse", max=9, **selector)] == ["fail"]


def test_a_gate_that_meets_a_null_fails_even_with_no_earlier_date(result):
    blank = data.as_new_run(result, metrics=result.metrics.assign(rmse=np.nan))
    assert set(statuses(blank, metric="rmse", max=9).values()) == {"fail"}
    assert set(statuses(blank, metric="rmse", against="previous", max_increase=9).values()) == {"fail"}


def test_earlier_dates_are_pooled_from_their_sums(result, week):
    earlier = [pooled_metrics(week, dates) for dates in week.standards_for(DATE, 2)]
    [outcome] = judged(result, earlier, metric="rmse", model="als", against="previous", days=2, max_increase=0.02)
    today = totals(result).loc["als", "rmse"]
    assert outcome.value == pytest.approx(today - today * ((2 * 0.95**2 + 3 * 0.9**2) / 5) ** 0.5)
    assert outcome.status == "fail"


def test_a_failed_night_never_becomes_the_standard(store, result):
    days = [DATE + dt.timedelta(day) for day in range(6)]
    for day, status in zip(days, ["pass", "pass", "fail", "fail", "fail", "pass"], strict=True):
        data.publish_copy(store, day, result, status=status)
    assert list(store.standards_for(days[0], 7)) == []
    assert next(store.standards_for(days[4], 7)) == days[:2]  # a backfill ignores later dates
    assert next(store.standards_for(days[5], 2)) == [days[1]]  # however long the failures last


def test_a_regression_is_published_and_then_fails(run, cli, tmp_path):
    config = {
        "output": tmp_path,
        "truth": TRUTH,
        "gates": [{"metric": "rmse", "against": "previous", "max_increase": 0.1}],
    }
    first = run(DATE - dt.timedelta(1), predictions=PREDICTIONS, **config)
    assert list(first.checks["status"]) == ["skip"]
    run(DATE, predictions=PREDICTIONS.assign(prediction=3.0), **config)
    assert [cli("check", tmp_path, "--date", DATE + dt.timedelta(day))[0] for day in (-1, 0, 1)] == [0, 3, 2]
    assert "differs from earlier dates by +1.056" in cli("check", tmp_path, "--date", DATE)[1]


def test_a_model_that_missed_a_night_is_compared_with_its_last_one(result):
    yesterday, before = result.metrics[result.metrics["model"] != "als"], result.metrics.assign(rmse=0.1)
    outcomes = judged(result, [yesterday, before], metric="rmse", against="previous", max_increase=0.01)
    assert {outcome.model: outcome.status for outcome in outcomes} == {"als": "fail", "bias": "pass", "神经": "pass"}
