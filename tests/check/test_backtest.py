import json
from pathlib import Path

import pytest

from tests import data
from tests.check.test_gates import PREVIOUS
from tests.publish.test_format import VERSION_1_FULL

GATES = [PREVIOUS, {"metric": "rmse", "against": "expected"}]
BOTH = {"als": "als", "bias": "bias"}
NIGHTS = [{"nights": 14}, {"scale": 1.3}, {"scale": 1.04}, {}, {"models": {"als": "als"}}, {}]


def backtest(cli, output, folder, config, *flags):
    return cli("backtest", output, "--config", data.write(folder / "c.yaml", json.dumps(config)), *flags)


@pytest.mark.slow
def test_a_backtest_gives_the_verdicts_that_the_gates_would_have_given(nightly, cli, tmp_path):
    for night in NIGHTS:
        nightly(**{"models": BOTH} | night)
    files = {path: path.read_bytes() for path in Path(nightly.store.root.path).rglob("*.parquet")}
    code, out, _ = backtest(cli, nightly.store.root, tmp_path, nightly.config | {"gates": GATES}, "--format", "json")
    replays = json.loads(out)
    assert code == 0
    assert files == {path: path.read_bytes() for path in files}
    # The second bad night fails only because the first one, which passed when it ran, is no standard here.
    assert [row["failed"] for row in replays[13:]] == [[], ["g", "rmse_vs_expected"], ["g"], [], ["missing_model"], []]

    nightly.date = data.DATE
    for night in NIGHTS:
        nightly(**{"models": BOTH, "gates": GATES} | night)
    sql = "SELECT run_date AS date, status FROM runs ORDER BY 1"
    real = json.loads(cli("query", nightly.store.root, sql, "--format", "json")[1])
    assert real == [{"date": row["date"], "status": row["status"]} for row in replays]


def test_a_backtest_of_format_1_says_what_it_cannot_replay(cli, tmp_path):
    gates = [{"metric": "rmse", "max": 0.8}, {"name": "by_plan", "metric": "rmse", "segment": "plan", "max": 0}]
    config = {"truth": "t", "predictions": "p", "segments": ["plan"], "gates": gates}
    code, out, warning = backtest(cli, VERSION_1_FULL, tmp_path, config)
    assert (code, out.splitlines()[-1]) == (0, "1 of 1 date(s) would have failed: rmse on 1.")
    assert "by_plan is left out" in warning
    assert backtest(cli, tmp_path / "nothing", tmp_path, config)[0] == 2
