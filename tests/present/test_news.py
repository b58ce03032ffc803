from pathlib import Path

from recspark.present.report import write_report
from tests.nightly import checks

MODELS = {"als": "als", "bias": "bias", "神经": "神经"}


def test_what_is_new_comes_first_and_the_rest_last(nightly, cli):
    assert checks(nightly(models=MODELS), "tail_gap")["is_new"].all()
    result = nightly(models={"als": "als", "v2": "神经", "bias": "bias"})
    assert list(result.checks.query("is_new")["name"]) == ["replaced_model"]
    shown = cli("show", nightly.store.root)[1]
    positions = [shown.index(text) for text in ("v2 is new", "95% interval", "As on earlier dates", "on cold items")]
    assert positions == sorted(positions)
    assert "finding(s) as on earlier dates" in Path(write_report(nightly.store, nightly.date).path).read_text()


def test_a_finding_that_comes_and_goes_is_news_once(nightly):
    nightly(models=MODELS)
    nightly(models={"als": "als", "bias": "bias"})
    assert not nightly(models=MODELS).checks["is_new"].any()


def test_each_gate_gets_one_line_with_its_worst_slice(nightly, cli):
    gates = [
        {"metric": "rmse", "segment": "country/device", "max": 0.1},
        {"metric": "rmse", "model": "als", "max": 0.2},
    ]
    result = nightly(models=MODELS, gates=gates)
    failures = result.checks.query("gate == 0")
    worst = failures.loc[failures["value"].idxmax(), "message"]
    lines = [
        line for line in cli("check", nightly.store.root, "--date", nightly.date)[1].splitlines() if "FAIL " in line
    ]
    assert lines == [
        f"FAIL  rmse failed {len(failures)} times. The worst: {worst}",
        f"FAIL  {result.checks.query('gate == 1')['message'].item()}",
    ]
