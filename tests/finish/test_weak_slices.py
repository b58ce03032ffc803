import numpy as np
import pandas as pd
import pytest

from recspark.finish.weak_slices import weak_slices
from recspark.tables import SLICE
from tests import data
from tests.finish import simulation

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def found(seed, planted, users=2_000):
    rng = np.random.default_rng(seed)
    rows = simulation.rows(rng, users)
    error = simulation.errors(rng, rows) * np.where(rows.eval(planted), 1.6, 1)
    return weak_slices(simulation.slices(rows, error, error), 1)[SLICE].to_numpy().tolist()


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    ("planted", "expected"),
    [
        ("country == '3'", ["country", "3", "all"]),
        ("bucket == 2", ["all", "all", "tail"]),
        ("country == '3' and device == '1'", ["country/device", "3/1", "all"]),
        ("device == '1' and bucket == 0", ["device", "1", "head"]),
    ],
)
def test_a_planted_weakness_is_the_only_finding(seed, planted, expected):
    assert found(seed, planted) == [expected]


def test_two_weaknesses_are_both_found_the_costlier_first():
    assert found(0, "bucket == 2 or country == '3'")[:2] == [["all", "all", "tail"], ["country", "3", "all"]]


@pytest.mark.simulation
def test_clean_data_yields_none():
    assert sum(bool(found(seed, "fold < 0", users=500)) for seed in range(100)) <= 1  # the false discovery rate


@pytest.mark.slow
def test_a_pair_with_a_segment_of_many_values_is_found_on_spark(evaluate):
    rng = np.random.default_rng(0)
    truth = data.ratings(rng, users=2_000, items=1_500, rows=30_000)
    truth["brand"] = truth["item_id"].where(truth["item_id"] > 5, 0)
    users = pd.DataFrame({"user_id": range(2_000), "device": rng.choice(["ios", "tv", "web"], 2_000)})
    is_weak = (truth["brand"] == 0) & (truth["user_id"].map(users["device"]) == "tv")
    predictions = data.predict(truth, "m", rng.normal(0, np.where(is_weak, 1.5, 0.8)))
    weak = evaluate(truth, predictions, users=users, segments=["brand", "device"]).weak_slices
    assert weak[[*SLICE, "n"]].iloc[0].tolist() == ["brand/device", "0/tv", "all", is_weak.sum()]
    assert weak["rest_rmse"].iloc[0] == pytest.approx(
        ((predictions["prediction"] - truth["rating"])[~is_weak] ** 2).mean() ** 0.5
    )
