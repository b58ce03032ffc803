"""The `changes` table, and what the job says with it."""

import datetime as dt
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from recspark.present.report import write_report
from recspark.publish.writer import publish
from recspark.result import overall
from tests import data
from tests.data import DATE
from tests.nightly import checks, statuses

EXPECTED = {"metric": "rmse", "against": "expected"}
HISTORY = pd.DataFrame({"item_id": data.popular_items(np.random.default_rng(0), 200, 20_000)})


def night(seed, cold, devices=("ios", "tv")):
    rng = np.random.default_rng(seed)
    is_cold = np.arange(6_000) < cold * 6_000
    rows = pd.DataFrame({"user_id": np.arange(6_000), "item_id": rng.integers(200, size=6_000) + 200 * is_cold})
    rows = rows.assign(
        rating=rng.integers(1, 6, 6_000), device=rng.choice(devices, 6_000), w=rng.uniform(0.9, 1.1, 6_000)
    )
    return rows.assign(error=rng.normal(0, np.where(is_cold, 1.5, 0.9)), is_cold=is_cold)


def config(rows):
    predictions = data.predict(rows, "m", rows["error"])
    truth = {"data": rows, "columns": {"weight": "w"}}
    return {"truth": truth, "predictions": predictions, "history": HISTORY, "segments": ["device"]}


def mse(rows):
    return np.average(rows["error"] ** 2, weights=rows["w"])


@pytest.mark.slow
def test_effects_follow_their_definition_and_add_up(run, store):
    earlier, tonight = [night(0, 0.03), night(1, 0.05)], night(2, 0.2, devices=("ios", "web"))
    for days, rows in enumerate([*earlier, tonight]):
        changes = run(DATE + dt.timedelta(days), output=store.root.uri, **config(rows)).changes
    before = pd.concat(earlier)
    both_rmses, [total] = mse(tonight) ** 0.5 + mse(before) ** 0.5, overall(changes).itertuples()
    assert (total.rmse, total.reference_rmse) == pytest.approx((mse(tonight) ** 0.5, mse(before) ** 0.5))
    assert (total.n_reference_dates, total.verdict) == (2, "unknown")

    divisions = changes.groupby([changes["segment"], changes["popularity_bucket"] == "all"])
    sums = divisions[["mix_effect", "error_effect"]].sum()
    assert list(sums.sum(axis=1)) == pytest.approx([total.rmse - total.reference_rmse] * 4, abs=1e-12)
    assert list(sums.loc["all", False]) == pytest.approx([total.mix_effect, total.error_effect])

    now, then = tonight[tonight["is_cold"]], before[before["is_cold"]]
    shares = now["w"].sum() / tonight["w"].sum(), then["w"].sum() / before["w"].sum()
    [cold] = changes.query("segment == 'all' and popularity_bucket == 'cold'").itertuples()
    assert cold.error_effect == pytest.approx(np.mean(shares) * (mse(now) - mse(then)) / both_rmses)
    above_all = (mse(now) + mse(then) - mse(tonight) - mse(before)) / 2
    assert cold.mix_effect == pytest.approx((shares[0] - shares[1]) * above_all / both_rmses)

    one_sided = changes.query("segment_value in ('tv', 'web')")
    assert (set(one_sided["segment_value"]), set(one_sided["error_effect"])) == ({"tv", "web"}, {0})


@pytest.mark.slow
def test_the_summary_a_failed_gate_and_the_report_say_why_it_moved(run, cli, store):
    usual = run(DATE, output=store.root.uri, **config(night(0, 0.03)))
    for days in range(1, 14):
        publish(store, DATE - dt.timedelta(days), data.as_new_run(usual))
    gates = [EXPECTED, {"metric": "rmse", "against": "previous", "max_increase": 0.02}]
    result = run(DATE + dt.timedelta(1), output=store.root.uri, gates=gates, **config(night(1, 0.2)))

    [total] = overall(result.changes).itertuples()
    why = (
        f"RMSE rose {total.rmse - total.reference_rmse:.3f}: {total.mix_effect:.3f} because cold items went from 3% to "
        "20% of ratings; the model itself is steady."
    )
    assert (total.explanation, total.verdict) == (why, "steady")
    assert statuses(result, "rmse_vs_expected") == {"m": "pass"}
    assert checks(result, "traffic_shift")["popularity_bucket"].item() == "cold"
    assert checks(result, "rmse_vs_previous")["message"].item().endswith(why)
    assert cli("show", store.root)[1].count(why) == 1
    assert why in Path(store.report(DATE + dt.timedelta(1)).path).read_text()


def test_a_segment_that_was_added_later_still_adds_up(nightly):
    nightly(scale=1.05, segments=data.SEGMENTS[:1])
    nightly()
    changes = nightly(scale=1.1).changes.query("popularity_bucket == 'all' and segment != 'genre'")
    [total] = overall(changes).itertuples()
    sums = changes.groupby("segment")[["mix_effect", "error_effect"]].sum().sum(axis=1)
    assert list(sums) == pytest.approx([total.rmse - total.reference_rmse] * 6, abs=1e-12)


def on_tv(scale):
    return lambda metrics: np.where(metrics["segment_value"] == "tv", scale, 1)


@pytest.mark.slow
def test_gates_against_what_was_expected(nightly):
    gates = {
        "anywhere": {},
        "device": {"segment": "device"},
        "country": {"segment": "country"},
        "large": {"segment": "device", "max_increase": 0.5},
        "busy": {"min_rows": 2_000},
        "overall": {"segment": "all"},
    }
    gates = [EXPECTED | {"name": name} | gate for name, gate in gates.items()]
    assert set(nightly(14, gates=gates).checks.query("gate >= 0")["status"]) == {"skip"}
    assert set(nightly(gates=gates).checks.query("gate >= 0")["status"]) == {"pass"}

    result = nightly(scale=on_tv(1.4), gates=gates)
    failed = result.checks.query("status == 'fail'")
    assert failed[["name", "segment_value"]].to_numpy().tolist() == [["anywhere", "tv"], ["device", "tv"]]
    assert checks(result, "regression")[["status", "segment_value"]].to_numpy().tolist() == [["warn", "tv"]]
    assert set(result.changes.query("verdict == 'regressed'")["segment_value"]) == {"tv"}
    assert overall(nightly(scale=0.7, gates=gates).changes)["verdict"].item() == "improved"


@pytest.mark.slow
def test_a_slow_rise_fails_as_drift(nightly):
    nightly(14)
    results = (nightly(scale=1.003**night, gates=[EXPECTED]) for night in range(1, 21))
    failed = next(result for result in results if not result.passed)
    assert "is drifting on all rows" in checks(failed, "rmse_vs_expected")["message"].item()
    assert statuses(failed, "drift") == {"als": "warn"}
    assert overall(failed.changes)["drift"].item() > 0


def test_dates_of_format_1_serve_as_the_reference(nightly):
    for table in Path(__file__).parents[1].glob("publish/format_version_1_full/*"):
        for days in range(14):
            shutil.copytree(
                table / f"run_date={DATE}", nightly.store.folder(table.name, DATE - dt.timedelta(days)).path
            )
    models = {"als": "als", "bias": "bias", "神经": "神经"}
    result = nightly(models=models, scale=lambda rows: np.where(rows["model"] == "bias", 1.2, 1), gates=[EXPECTED])
    assert statuses(result, "rmse_vs_expected") == {"als": "pass", "bias": "fail", "神经": "pass"}
    assert set(overall(result.changes)["n_reference_dates"]) == {14}
    assert not checks(result, "tail_gap")["is_new"].any()


@pytest.mark.slow
def test_no_message_names_a_user(nightly):
    segments = [{"name": "device", "expr": "user_id"}]
    nightly(14, segments=segments)
    result = nightly(scale=on_tv(1.5), segments=segments, gates=[EXPECTED])
    assert "device = (one user)" in overall(result.changes)["explanation"].item()
    assert "device = tv" not in Path(write_report(nightly.store, nightly.date).path).read_text()
