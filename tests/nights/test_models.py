"""Models come and go."""

import pytest

from recspark.nights import night
from tests import data
from tests.check.test_gates import PREVIOUS
from tests.nightly import checks, statuses

COVERAGE = {"metric": "coverage", "min": 0.5}
BOTH = {"production": "bias", "trial": "als"}


def baseline(result):
    return result.runs["baseline"].item()


def test_a_replacement_inherits_the_past_and_so_does_the_rollback(nightly):
    nightly(models={"svd_v41": "als"})
    worse = nightly(models={"svd_v42": "als"}, scale=1.45, gates=[PREVIOUS])
    assert statuses(worse, "g") == {"svd_v42": "fail"}
    assert "svd_v41" in checks(worse, "replaced_model")["message"].item()
    assert set(worse.changes["n_reference_dates"]) <= {0, 1} != {0}
    back = nightly(models={"svd_v41": "als"}, gates=[PREVIOUS])
    assert (statuses(back, "g"), back.passed) == ({"svd_v41": "pass"}, True)


def test_several_replacements_pair_up_only_by_their_names(nightly):
    nightly(models={"svd_41": "als", "knn_7": "bias", "old": "神经"})
    result = nightly(models={"svd_42": "als", "knn_8": "bias", "new": "神经"}, gates=[PREVIOUS])
    assert statuses(result, "g") == {"svd_42": "pass", "knn_8": "pass", "new": "skip"}
    assert statuses(result, "missing_model") == {"old": "fail"}


def test_a_model_that_returns_replaces_none(nightly):
    nightly(models=BOTH)
    nightly(models={"trial": "als"})
    result = nightly(models={"production": "bias"})
    assert (statuses(result, "missing_model"), statuses(result, "replaced_model")) == ({"trial": "warn"}, {})


@pytest.mark.parametrize(
    ("gates", "status"),
    [
        ([], "warn"),
        ([COVERAGE | {"model": "trial"}], "warn"),
        ([COVERAGE], "fail"),
        ([{"metric": "rmse", "model": "trial", "against": "baseline", "max_increase": 9}], "fail"),
    ],
)
def test_a_missing_model_is_reported_until_it_is_retired(nightly, gates, status):
    others = {"trial": "als", "other": "神经"}
    nightly(models=others | {"best": "bias"})
    assert statuses(nightly(2, models=others, gates=gates), "missing_model") == {"best": status}
    retired = nightly(models=others, gates=[*gates, COVERAGE | {"model": "best"}], retired=["best"])
    assert (statuses(retired, "missing_model"), retired.passed) == ({}, True)


@pytest.mark.slow
def test_a_warning_about_a_missing_model_expires_and_a_failure_does_not(nightly):
    nightly(models=BOTH | {"once": "神经"})
    gates = [COVERAGE | {"model": "production"}]
    assert statuses(nightly(28, gates=gates, models={"trial": "als"}), "missing_model")["once"] == "warn"
    assert statuses(nightly(2, gates=gates, models={"trial": "als"}), "missing_model") == {"production": "fail"}


@pytest.mark.slow
def test_a_missing_baseline_keeps_failing(nightly):
    others = {"b": "als", "c": "神经"}
    nightly(models=others | {"a": "bias"})
    gates = [{"metric": "rmse", "model": "c", "against": "baseline", "max_increase": 9}]
    assert statuses(nightly(31, models=others, gates=gates), "missing_model") == {"a": "fail"}


def test_the_default_baseline_stays_or_its_change_is_announced(nightly):
    nightly(models=BOTH)
    joined = nightly(models=BOTH | {"a_newcomer": "神经"})
    assert (baseline(joined), statuses(joined, "baseline_changed")) == ("production", {})
    absent = nightly(models={"trial": "als", "a_newcomer": "神经"})
    assert "was production" in checks(absent, "baseline_changed")["message"].item()
    nightly(models=BOTH | {"a_newcomer": "神经"}, baseline="trial")
    assert baseline(nightly(models=BOTH | {"a_newcomer": "神经"})) == "production"
    assert baseline(nightly(models={"v2": "bias", "trial": "als", "a_newcomer": "神经"})) == "v2"


def test_nights_too_large_to_keep_whole_give_the_same_changes(nightly, monkeypatch):
    models = {"als": "als", "bias": "bias", "神经": "神经"}
    nightly(models=models, scale=1.1)
    whole = nightly(models=models)
    monkeypatch.setattr(night, "_MOST_CELLS_KEPT", 400)
    data.assert_same_tables(nightly(models=models, days=0), whole, ["changes"])
