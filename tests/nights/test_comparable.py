"""Dates that measured different things are never mixed unannounced."""

import datetime as dt
import json
from pathlib import Path

import pytest

from recspark.config.definition import Definition
from recspark.present.report import write_report
from tests import data
from tests.check.test_gates import PREVIOUS
from tests.data import DATE, totals
from tests.nightly import checks, statuses

WEIGHTED = {"path": "t", "columns": {"weight": "w"}}


@pytest.mark.parametrize(
    ("yesterday", "today", "is_same"),
    [
        ("a > 1 AND b = 'x y'", "A>1  and b='x y'", True),
        ("b = 'x'", "b = 'X'", False),
        ("dt = '{date}'", "dt = '{date}'", True),
        ("dt >= '{date-1}'", "dt >= '{date-7}'", False),
        ("dt >= '2026-01-01'", "dt >= '2026-01-01'", True),
        ("dt >= '2026-01-01'", "dt >= '2026-02-01'", False),
        ("dt = '2026-03-13' AND d = 20260313", "dt = '2026-03-14' AND d = 20260314", True),
        ("dt = '2026-03-13' AND joined > '2025-01-01'", "dt = '2026-03-14' AND joined > '2025-01-01'", True),
        ("dt = '2026-03-13' AND joined > '2025-01-01'", "dt = '2026-03-14' AND joined > '2025-06-01'", False),
        ("at >= 1773360000", "at >= 1773446400", True),
        ("id < 20269999", "id < 20269998", False),
    ],
)
def test_filters(yesterday, today, is_same):
    before = Definition.of({"truth": {"where": yesterday}}, DATE - dt.timedelta(1))
    assert Definition.of({"truth": {"where": today}}, DATE).is_comparable_with(before) == is_same


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"truth": WEIGHTED | {"where": "rating > 2"}}, "`where`"),
        ({"truth": "t"}, "weights"),
        ({"rating_scale": [0, 10]}, "rating_scale"),
        ({"clip": True}, "clip"),
    ],
)
def test_another_population_is_no_improvement(nightly, cli, change, named):
    nightly(2)
    result = nightly(scale=0.5, gates=[PREVIOUS], **change)
    assert statuses(result, "g") == {"als": "skip"}
    assert named in checks(result, "not_comparable")["message"].item()
    assert result.changes["n_reference_dates"].max() == 0

    shown = cli("show", nightly.store.root, "--days", 7)[1]
    assert all(text in shown for text in ("1 published date", named, f"{totals(result)['rmse'].item():.3f}"))
    _, rows, warning = cli("query", nightly.store.root, "SELECT max(n_dates) AS n FROM pooled(7)", "--format", "json")
    assert (json.loads(rows), named in warning) == ([{"n": 1}], True)
    assert cli("query", nightly.store.root, "FROM pooled(1)")[2] == ""
    assert "2 earlier date(s) are left out" in Path(write_report(nightly.store, nightly.date).path).read_text()

    assert statuses(nightly(gates=[PREVIOUS]), "g") == {"als": "pass"}  # back again, against the first two


@pytest.mark.parametrize(
    ("change", "is_redefined"),
    [
        ({"popularity": {"by": "items"}}, "popularity_bucket != 'all'"),
        (
            {"segments": [*data.SEGMENTS[:3], data.SEGMENTS[3] | {"expr": "age + 1"}, *data.SEGMENTS[4:]]},
            "segment == 'age_band'",
        ),
    ],
)
def test_a_redefined_slice_starts_afresh_and_the_others_go_on(nightly, cli, change, is_redefined):
    nightly(2)
    result = nightly(**change)
    changes = result.changes.dropna(subset="rmse")
    assert list(changes["n_reference_dates"]) == list(2 * ~changes.eval(is_redefined))
    assert len(checks(result, "not_comparable")) == 1
    sql = f"SELECT DISTINCT {is_redefined} AS redefined, n_dates FROM pooled(7) ORDER BY 1"
    pooled = json.loads(cli("query", nightly.store.root, sql, "--format", "json")[1])
    assert pooled == [{"redefined": False, "n_dates": 3}, {"redefined": True, "n_dates": 1}]


def test_each_change_of_the_config_is_news_once(nightly):
    nightly()
    configs = [{"clip": True}, {"clip": True}, {"rating_scale": [0, 5]}]
    assert [checks(nightly(**config), "not_comparable")["is_new"].item() for config in configs] == [True, False, True]
