import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from recspark import job
from recspark.present.report import write_report
from recspark.publish.writer import publish
from tests import data
from tests.data import DATE, PREDICTIONS, TRUTH

MARKUP = "</svg></script><img src=x onerror=alert(1)>"


@pytest.mark.slow
def test_a_failure_to_render_loses_no_table_and_leaves_no_stale_report(run, store, monkeypatch):
    config = {"output": store.root.uri, "truth": TRUTH, "predictions": PREDICTIONS}
    run(**config)
    assert store.report(DATE).exists()
    monkeypatch.setattr(job, "write_report", lambda *arguments: 1 / 0)
    result = run(**config)
    assert store.open_date(DATE)["runs"].run_id == result.runs["run_id"].item()
    assert not store.report(DATE).exists()


def test_no_user_id_is_shown_even_as_a_segment(run, store):
    truth = data.ratings(np.random.default_rng(0), users=20).assign(
        user_id=lambda rows: "someone" + rows["user_id"].astype(str)
    )
    gates = [{"metric": "rmse", "segment": "who", "max": 0}]
    run(
        output=store.root.uri,
        truth=truth,
        predictions=data.predict(truth, "m", 1.0),
        segments=["user_id", {"name": "who", "expr": "User_ID"}],
        gates=gates,
    )
    assert "someone" not in Path(store.report(DATE).path).read_text()


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)


def open_page(browser, report, width):
    page, events = browser.new_page(viewport={"width": width, "height": 800}, offline=True), []
    for event in ("request", "console", "pageerror", "dialog"):
        page.on(event, events.append)
    page.goto(f"file://{report}")
    assert len(events) == 1  # the page itself
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert Path(report.path).stat().st_size < 2_000_000
    return page


@pytest.mark.integration
@pytest.mark.parametrize("width", [390, 1280])
def test_the_first_screen_gives_the_verdict_the_best_model_and_the_findings(browser, week, result, width):
    page = open_page(browser, write_report(week, DATE), width)
    assert (
        page.inner_text("h1")
        == f"als ranks first, and is off by {data.totals(result).loc['als', 'mae']:.2f} stars on average"
    )
    assert page.inner_text(".badge") == "Passed"
    assert "Its lead is more than chance." in page.inner_text("header")
    assert page.locator(".notices li").first.bounding_box()["y"] < 800
    for section in ("models", "popularity", "calibration", "trend"):
        assert page.locator(f"#{section} svg").first.bounding_box()["height"] > 80
    for section in ("segments", "comparisons", "weak", "quality"):
        assert page.locator(f"#{section} tbody tr").count() > 0


@pytest.mark.integration
@pytest.mark.parametrize("models", [1, 30])
def test_extreme_shapes_and_markup_in_names(browser, evaluate, store, models):
    rng = np.random.default_rng(0)
    truth = data.ratings(rng, rows=9_000, users=2_000)
    truth = truth.assign(城市=[f"城市{row % 5_000}" for row in truth.index], note=MARKUP)
    names = [MARKUP, *(f"深度神经网络推荐模型第{k}版" for k in range(1, models))]
    predictions = pd.concat(
        [data.predict(truth, name, rng.normal(0, 0.5 + k / 20, len(truth))) for k, name in enumerate(names)]
    )
    publish(store, DATE, evaluate(truth, predictions, segments=["城市", "note"]))
    page = open_page(browser, write_report(store, DATE), 390)
    assert page.inner_text("h1").startswith(MARKUP)
    assert page.locator("img, script").count() == 0
    assert page.locator("#models tbody tr").count() == models
    assert "of 5,000 values" in page.inner_text("#segments")
