"""The alerts' error rates, in simulations. `pytest -s -m simulation` prints the figures that the manual gives."""

import numpy as np
import pytest

from recspark.changes.explanation import explain
from recspark.changes.measure import measure_changes
from recspark.check.alerts import alerts
from recspark.nights.history import History
from tests.changes.simulation import Nights


def names(changes):
    return {alert.name for alert in alerts(changes)}


def after_four_weeks(seed, **shape):
    nights = Nights(seed, **shape)
    nights.run(28)
    return nights


@pytest.mark.simulation
@pytest.mark.parametrize(
    "shape",
    [
        {},
        {"countries": 496},
        {"models": ("a", "b", "c")},
        {"users": 3_000, "rows_per_user": 4, "weekend": 1},
        {"users": 20_000, "rows_per_user": 6, "weekend": 1.1},
    ],
    ids=str,
)
def test_at_most_one_healthy_night_in_25_has_an_alarm(shape):
    nights, alarms = Nights(1, **shape), 0
    nights.run(14)
    for _ in range(1_000):
        alarms += bool(names(nights.run()))
    print(f"{shape}: {alarms} of 1,000 healthy nights have an alarm")
    assert alarms <= 40


@pytest.mark.simulation
@pytest.mark.parametrize(
    ("reference", "shape", "lowest"),
    [(28, {}, 0.95), (14, {}, 0.9), (14, {"users": 1_200, "rows_per_user": 10}, 0.95)],
    ids=str,
)
def test_a_small_segment_whose_error_rises_30_percent_is_named_that_night(reference, shape, lowest):
    named = []
    for seed in range(200):
        nights = Nights(seed, **shape)
        nights.run(reference)
        for _ in range(5):
            found = alerts(nights.run(web_scale=1.3))
            named.append(any((alert.name, alert.segment_value) == ("regression", "web") for alert in found))
            nights.published.pop()
    print(f"{reference} dates, {shape}: named on {np.mean(named):.1%} of {len(named)} nights")
    assert np.mean(named) >= lowest


@pytest.mark.simulation
def test_drift_is_caught_within_12_nights():
    caught = []
    for seed in range(100):
        nights = after_four_weeks(seed)
        caught.append(next(night for night in range(1, 30) if "drift" in names(nights.run(scale=1.008**night))))
    print(f"drift is caught after {np.median(caught):.0f} nights, and at the latest after {max(caught)}")
    assert max(caught) <= 12


def test_a_slow_rise_is_drift_even_where_single_nights_show_it_and_a_jump_is_not():
    quiet = {"users": 10_000, "rows_per_user": 2, "weekend": 1}
    slow, sudden = after_four_weeks(0, **quiet), after_four_weeks(0, **quiet)
    assert [names(slow.run(scale=1 + 0.018 * night)) for night in range(1, 11)][-1] == {"drift", "regression"}
    assert all(names(sudden.run(scale=1.2)) == {"regression"} for _ in range(7))


def test_a_rise_that_goes_on_keeps_alarming():
    nights = after_four_weeks(0)
    alarms = [bool(names(nights.run(scale=1 + 0.018 * night)) & {"drift", "regression"}) for night in range(1, 46)]
    assert all(alarms[7:])


@pytest.mark.parametrize("seed", range(3))
def test_a_surge_of_cold_items_is_a_traffic_shift_however_long_it_lasts(seed):
    nights = after_four_weeks(seed)
    changes = nights.run(cold=0.2)
    [shift] = alerts(changes)
    assert (shift.name, shift.popularity_bucket) == ("traffic_shift", "cold")
    assert "because cold items went from 3% to 20% of ratings" in explain(changes["m"], changes["m"].slices.total)
    assert not any("drift" in names(nights.run(cold=0.2)) for _ in range(10))


def test_a_surge_from_a_hard_country_is_no_regression_either():
    changes = after_four_weeks(0).run(hard_country=0.4)
    assert names(changes) == {"traffic_shift"}
    assert "because country = c0 went from" in explain(changes["m"], changes["m"].slices.total)


def test_a_surge_hides_no_regression():
    changes = after_four_weeks(0).run(cold=0.2, scale=1.2)
    assert [(alert.name, alert.segment) for alert in alerts(changes)][:1] == [("regression", "all")]
    assert "traffic_shift" in names(changes)


@pytest.mark.parametrize("reference", [14, 28])
def test_one_wild_night_neither_blinds_nor_haunts_the_next(reference):
    nights = Nights(2)
    nights.run(reference)
    assert names(nights.run(scale=5)) == {"regression"}
    for _ in range(8):  # past its own weekday
        assert "regression" in names(nights.run(scale=1.2))
        nights.published.pop()
        changes = nights.run()
        total = changes["m"].slices.total
        assert "drift" not in names(changes)
        assert changes["m"].now.mse[total] == pytest.approx(changes["m"].before.mse[total], rel=0.2)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("change", "dates"), [({"scale": 1.3}, 7), ({"web_scale": 1.4}, 21)], ids=str)
def test_a_lasting_change_alarms_for_a_week_and_then_stops(seed, change, dates):
    nights = after_four_weeks(seed)
    alarms = [bool(names(nights.run(**change))) for _ in range(35)]
    assert all(alarms[:7])
    assert sum(alarms[dates:]) <= 2  # as on any healthy nights


@pytest.mark.parametrize("since", [5, 9, 14, 20])
def test_an_improvement_becomes_the_standard_and_hides_nothing(since):
    nights = after_four_weeks(since)
    nights.run(since, scale=0.85)
    for relapse, named in (({"scale": 1}, "all"), ({"scale": 0.85, "web_scale": 1.5}, "web")):
        first = next(alerts(nights.run(**relapse)))
        assert (first.name, first.segment_value) == ("regression", named)
        nights.published.pop()


def test_a_wild_night_that_is_the_only_one_of_its_weekday_hides_nothing():
    nights = Nights(0)
    nights.run(8)
    nights.run(scale=3)
    nights.run(6)
    tonight = nights.night(scale=1.4)
    with_a_gap = [night for night in nights.published if (tonight.date - night.date).days != 14]
    assert "regression" in names(measure_changes(History(with_a_gap).before(tonight)))


def test_thirteen_dates_are_too_few():
    nights = Nights(0)
    assert nights.run(14, scale=1)["m"].is_unknown.all()
    assert not nights.run()["m"].is_unknown.any()
