import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import false_discovery_control

from recspark.finish.comparisons import comparisons_table, paired_differences, unpaired_differences
from recspark.stats.inference import jackknife, mean, q_values, root_mean
from tests.finish import simulation

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


@pytest.mark.parametrize("users", [300, 1_000])
def test_intervals_cover_the_truth_95_times_in_100(users):
    rng, trials = np.random.default_rng(users), []
    for _ in range(1_000):
        user = np.repeat(np.arange(users), np.ceil(rng.lognormal(2.5, 0.9, users)).astype(int))
        error, fold = simulation.errors(rng, pd.DataFrame({"user": user})), rng.integers(64, size=users)[user]
        trials.append([np.bincount(fold, values, 64) for values in (np.ones(len(user)), error**2, abs(error))])
    weight, squared, absolute = np.swapaxes(trials, 0, 1)
    rmse = np.hypot(simulation.USER_SPREAD, simulation.ROW_SPREAD)
    for estimate, true in (
        (jackknife(root_mean, weight, squared), rmse),
        (jackknife(mean, weight, absolute), rmse * (2 / np.pi) ** 0.5),
    ):
        low, high = estimate.interval("x").values()
        assert 0.93 <= np.mean((low < true) & (true < high)) <= 0.97


def test_published_intervals_are_as_wide_as_a_bootstrap_over_users(evaluate):
    rng = np.random.default_rng(5)
    rows = simulation.rows(rng, 800)
    error = simulation.errors(rng, rows)
    both = pd.DataFrame(
        {"user_id": rows["user"], "item_id": rows.groupby("user").cumcount(), "rating": 3.0, "prediction": 3 + error}
    )
    total = evaluate(both, both).metrics.iloc[0]
    draws = rng.multinomial(800, np.full(800, 1 / 800), 2_000)
    n, squared, absolute = (draws @ np.bincount(rows["user"], values) for values in (None, error**2, abs(error)))
    for metric, resampled in (("rmse", np.sqrt(squared / n)), ("mae", absolute / n)):
        width = np.ptp(np.quantile(resampled, [0.025, 0.975]))
        assert total[f"{metric}_high"] - total[f"{metric}_low"] == pytest.approx(width, rel=0.25)


def compare(rows, own, baseline):
    [slices] = simulation.slices(rows, own, baseline)
    return comparisons_table(paired_differences(slices, 1).assign(model="m"), "baseline")


@pytest.mark.simulation
def test_equal_models_rarely_yield_a_winner():
    rng, overall, anywhere = np.random.default_rng(0), [], []
    for _ in range(300):
        rows = simulation.rows(rng, 300)
        decided = compare(rows, simulation.errors(rng, rows), simulation.errors(rng, rows))["verdict"] != "inconclusive"
        overall.append(decided.iloc[0])
        anywhere.append(decided.iloc[1:].any())
    limit = 0.05 + 2 * (0.05 * 0.95 / 300) ** 0.5  # the rate, and the simulation's own noise
    assert np.mean(overall) <= limit
    assert np.mean(anywhere) <= limit


@pytest.mark.simulation
@pytest.mark.parametrize("share", [0.5, 0.1])
def test_unpaired_intervals_cover_the_truth_95_times_in_100(share):
    rng, covered = np.random.default_rng(2), []
    true = 0.1 * np.hypot(simulation.USER_SPREAD, simulation.ROW_SPREAD)
    for _ in range(1_000):
        rows = simulation.rows(rng, 660)
        error, in_arm = simulation.errors(rng, rows), (rng.random(660) < share)[rows["user"]]
        total = unpaired_differences(simulation.slices(rows, 1.1 * error, error, in_arm)[0], 1).iloc[0]
        covered.append(total["rmse_diff_low"] < true < total["rmse_diff_high"])
    print(f"unpaired intervals, with {share:.0%} of users in the arm, cover {np.mean(covered):.1%}")
    assert 0.93 <= np.mean(covered) <= 0.97


def test_slices_do_not_dilute_the_overall_test_and_identical_models_tie():
    rng = np.random.default_rng(1)
    rows = simulation.rows(rng, 300)
    error = simulation.errors(rng, rows)
    total = compare(rows, simulation.errors(rng, rows) * 0.8, error).iloc[0]
    assert (total["verdict"], total["q_value"]) == ("better", total["p_value"])
    assert set(compare(rows, error, error)["verdict"]) == {"inconclusive"}


@given(st.lists(st.floats(0, 1), min_size=1))
def test_q_values_equal_scipys_and_skip_untested_slices(p):
    q = q_values(np.array([np.nan, *p]))
    assert np.isnan(q[0])
    np.testing.assert_allclose(q[1:], false_discovery_control(p), atol=1e-12)
