"""The manual's examples run, and its lists match the code."""

import json
import re
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from recspark.cli import app
from recspark.config.gates import Gate
from recspark.config.job import Job
from recspark.config.load import parse
from recspark.config.sources import Predictions
from recspark.names import USUAL_NAMES
from recspark.tables import TABLES
from tests import data

PROJECT = Path(__file__).parents[1]
PAGES = {page.stem: page for page in (PROJECT / "README.md", *(PROJECT / "docs").glob("*.md"))}


def sections(page):
    parts = re.split(r"^## (.*)\n", PAGES[page].read_text(), flags=re.MULTILINE)
    return dict(zip(["", *parts[1::2]], parts[::2], strict=True))


def blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def first_column(text):
    return {name for cell in re.findall(r"^\| (.*?) \|", text, re.MULTILINE) for name in re.findall(r"`(\w+)`", cell)}


@pytest.mark.parametrize("table", TABLES)
def test_column_lists(table):
    assert first_column(sections("tables")[table]) | {"run_id"} == set(TABLES[table].schema.names)


@pytest.mark.parametrize(("section", "kind"), [("", Job), ("Sources", Predictions), ("Gates", Gate)])
def test_config_keys(section, kind):
    assert first_column(sections("config")[section].split("###")[0]) == set(kind.model_fields)


def test_usual_names():
    assert all(f" | `{'`, `'.join(names)}` |" in PAGES["config"].read_text() for names in USUAL_NAMES.values())


def test_the_movielens_items_example(read_truth, tmp_path):
    items = YAML(typ="safe").load(blocks(sections("config")["Sources"], "yaml")[0])["items"]
    row = "7|Les Misérables, II (1995)|01-Jan-1995||http://example.org/?a%20b" + "|0" * 8 + "|1" + "|0" * 10
    path = data.write(tmp_path / "u.item", f"{row}\n".encode("latin-1"))
    source = items | {"path": path, "columns": {"user_id": "comedy", "rating": "drama"}}
    assert read_truth(source, "label_0", segments=["title"]) == [("0", "7", 1, "Les Misérables, II (1995)")]


def test_commands_findings_and_airflow_variables():
    commands = set(re.findall(r"^\| `recspark (\w+)", PAGES["commands"].read_text(), re.MULTILINE))
    assert commands == {command.callback.__name__ for command in app.registered_commands}
    checks = "".join(file.read_text() for file in (PROJECT / "recspark/check").glob("*.py"))
    findings = re.findall(r'(?:warn|Outcome|_poor_match)\(\s*"(\w+)"', checks)
    assert first_column(sections("methods")["Findings"]) == set(findings)
    variables = re.findall(r'setting\(\s*"(\w+)"', (PROJECT / "jobs/recspark_dag.py").read_text())
    assert first_column(sections("airflow")["Set-up"]) == {f"RECSPARK_{name}" for name in variables}


def test_config_examples_are_valid():
    examples = [example for page in PAGES.values() for example in blocks(page.read_text(), "yaml")]
    assert examples
    for example in examples:
        parse(Job, {"output": "o", "truth": "t", "predictions": "p", "history": "h"} | YAML(typ="safe").load(example))


@pytest.mark.jvm
def test_the_python_example(spark):
    [example] = blocks(PAGES["commands"].read_text(), "python")
    exec(example, {})


def test_links_lead_somewhere():
    for page in PAGES.values():
        for target in re.findall(r"\]\((?!https:)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_sql_recipes(cli, store, result, nightly):
    models = {model: model for model in result.models["model"]}
    for day in range(14):
        nightly(models=models, scale=1 + day % 3 / 100, rows=1 + day % 2)
    nightly(models=models, scale=lambda rows: 1 + 0.5 * ((rows["model"] == "als") & (rows["segment_value"] == "tv")))

    def query(sql):
        code, rows, message = cli("query", store.root, sql, "--format", "json")
        assert code == 0, message
        return json.loads(rows)

    found = {title: query(sql) for title, text in sections("queries").items() for sql in blocks(text, "sql")}
    assert all(found.values())
    assert [row["model"] for row in found["Leaderboard"]] == list(result.models["model"])
    assert len(found["Trend"]) == 15 * len(data.totals(result))
    assert found["Tail gap"][0]["model"] == "神经"
    pooled = query("SELECT model, rmse FROM pooled(7) WHERE segment = 'all' AND popularity_bucket = 'all'")
    assert {r["model"]: r["rmse"] for r in found["7-day pooled RMSE"]} == pytest.approx(
        {r["model"]: r["rmse"] for r in pooled}
    )
    assert {(row["model"], row["segment_value"]) for row in found["What regressed"]} == {("als", "tv")}
    assert len(found["Why the RMSE moved"]) == len(models) * 4
