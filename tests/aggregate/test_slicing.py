import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from recspark import InputError
from recspark.aggregate.groupings import plan
from recspark.aggregate.popularity import cutoffs
from recspark.align import lookups
from recspark.bind.roles import Dimension
from recspark.config.slicing import Attribute, Popularity
from recspark.names import cross_label
from tests import data
from tests.data import PREDICTIONS, TRUTH, totals


@pytest.mark.parametrize(
    ("by", "histogram", "expected"),
    [
        ("interactions", {33: 1, 20: 1, 9: 3, 1: 20}, {"head": 33, "torso": 9, "tail": 1}),  # shares hit the bounds
        ("interactions", {5: 100}, {"head": 5, "torso": None, "tail": None}),  # ties stay together
        ("items", {90: 1, 8: 1, 3: 2, 1: 1}, {"head": 8, "torso": 3, "tail": 1}),
    ],
)
def test_cutoffs(by, histogram, expected):
    assert cutoffs(histogram, Popularity(by=by)) == expected


def test_buckets_by_count_from_a_count_column(evaluate):
    history = {
        "data": pd.DataFrame({"item_id": [10, 10, 20, 30, 40], "n": [60, 40, 99, 1, 0]}),
        "columns": {"count": "n"},
    }
    popularity = {"by": "count", "buckets": {"hit": 100, "niche": 1}}
    result = evaluate(TRUTH, PREDICTIONS, history=history, popularity=popularity)
    assert result.metrics.set_index("popularity_bucket")["n"].to_dict() == {"all": 5, "hit": 1, "niche": 2, "cold": 2}
    assert json.loads(result.runs["bucket_cutoffs"].item()) == popularity["buckets"]


@given(*[st.lists(st.text("a/\\", max_size=3), min_size=2, max_size=2)] * 2)
def test_different_pairs_never_share_a_label(one, other):
    assert (cross_label(one) == cross_label(other)) == (one == other)


@given(st.lists(st.tuples(st.integers(1, 9_000), st.booleans()), max_size=6))
def test_every_grouping_can_be_rolled_up_from_its_cuboid(shapes):
    dimensions = [Dimension(f"d{i}", f"d{i}", "truth", is_array) for i, (_, is_array) in enumerate(shapes)]
    sizes = {dimension.column: size for dimension, (size, _) in zip(dimensions, shapes, strict=True)}
    cuboids = plan([[Attribute(name=dimension.name)] for dimension in dimensions], dimensions, sizes, 4)
    assert (
        sum(len(cuboid.groupings) for cuboid in cuboids) == 2 + 2 * len(shapes) + len(shapes) * (len(shapes) - 1) // 2
    )
    for cuboid in cuboids:
        for grouping in cuboid.groupings:
            assert set(grouping.axes) <= cuboid.axes
            assert not any(axis.is_array for axis in cuboid.axes - set(grouping.axes))
            assert cuboid.folds % grouping.folds == 0


def one_row_per_user(count):
    return pd.DataFrame({"user_id": range(count), "item_id": 1, "rating": 3.0, "prediction": np.arange(count) / count})


def test_too_many_slices_are_refused_by_name(evaluate, tmp_path):
    both = data.write(tmp_path / "both.parquet", one_row_per_user(50_001))
    with pytest.raises(InputError, match="'user_id' has 50,001 values"):
        evaluate(both, both, segments=["user_id"])


@pytest.mark.slow
def test_a_hundred_thousand_slices_work(evaluate, tmp_path):
    rows = one_row_per_user(49_999)
    both = data.write(tmp_path / "both.parquet", rows)
    metrics = evaluate(both, both, segments=["user_id"]).metrics
    assert len(metrics) == 100_000
    each = metrics.query("segment == 'user_id' and popularity_bucket == 'all'").astype({"segment_value": int})
    np.testing.assert_allclose(each.sort_values("segment_value")["rmse"], 3 - rows["prediction"])


@pytest.mark.slow
def test_values_that_truth_never_meets_are_no_slices(evaluate, tmp_path):
    users = data.write(tmp_path / "users.parquet", pd.DataFrame({"user_id": range(60_000), "city": range(60_000)}))
    result = evaluate(TRUTH, PREDICTIONS, users=users, segments=["city"])
    assert (len(result.metrics), totals(result)["n"].item()) == (12, 5)


@pytest.mark.slow
def test_tables_too_large_to_broadcast(evaluate, world, result, tmp_path, monkeypatch):
    monkeypatch.setattr(lookups, "_MOST_ROWS_TO_BROADCAST", 0)
    data.assert_same_tables(evaluate(**data.write_world(world, tmp_path)), result)
