import json
from pathlib import Path

import pandas as pd
import pytest

import recspark
from recspark.engine.settings import QUERY_SETTINGS, planned
from recspark.tables import TABLES
from tests import data
from tests.data import DATE, PREDICTIONS, TRUTH, totals


def settings(spark):
    return {key: spark.conf.get(key, None) for key in (*QUERY_SETTINGS, *planned(1))}


def test_evaluate_takes_spark_and_pandas_and_leaves_the_session_as_it_was(spark, tmp_path):
    truth = spark.read.parquet(data.write(tmp_path / "t.parquet", TRUTH.rename(columns={"item_id": "movie"})))
    predictions = {"als": PREDICTIONS.rename(columns={"item_id": "movie"}).set_index("user_id")}
    before = settings(spark)
    result = recspark.evaluate(truth, predictions, columns={"item_id": "movie"}, worst_errors=0)
    assert totals(result).loc["als", "mae"] == pytest.approx(0.32)
    assert result.worst_errors.empty
    assert all(list(getattr(result, table).columns) == spec.schema.names for table, spec in TABLES.items())
    assert settings(spark) == before


def test_a_misspelt_keyword_is_refused():
    with pytest.raises(recspark.InputError, match="segmnts: unknown key"):
        recspark.evaluate(TRUTH, PREDICTIONS, segmnts=["country"])


@pytest.mark.slow
def test_run_and_the_command_line_publish_the_same_tables(spark, cli, tmp_path):
    truth, predictions = data.write(tmp_path / "t.parquet", TRUTH), data.write(tmp_path / "p.csv", PREDICTIONS.to_csv())
    result = recspark.run({"output": tmp_path / "api", "truth": truth, "predictions": predictions}, str(DATE))
    code, out, _ = cli(
        "run", "--truth", truth, "--predictions", predictions, "--output", tmp_path / "cli", "--date", DATE
    )
    assert (code, "0.358" in out) == (0, True)
    for output in ("api", "cli"):
        data.assert_same_tables(data.read_published(tmp_path / output), result)


@pytest.mark.slow
def test_until_runs_every_date_and_exits_with_the_worst(spark, cli, tmp_path):
    for day, shift in (("12", 0), ("13", 2), ("14", 0), ("16", 0)):
        models = [PREDICTIONS.assign(model=model, prediction=PREDICTIONS["prediction"] + shift) for model in "ab"]
        data.write(tmp_path / f"p/2026-03-{day}.parquet", pd.concat(models))
    config = {"truth": data.write(tmp_path / "t.parquet", TRUTH), "predictions": f"{tmp_path}/p/{{date}}.parquet"}
    config |= {"output": str(tmp_path / "out"), "gates": [{"metric": "rmse", "against": "previous", "max_increase": 1}]}
    run = ["run", "--config", data.write(tmp_path / "c.yaml", json.dumps(config)), "--baseline", "b"]

    code, out, _ = cli(*run, "--date", "2026-03-12", "--until", "2026-03-14")
    assert (code, "2026-03-13 FAILED" in out) == (3, True)
    code, _, message = cli(*run, "--date", "2026-03-15", "--until", "2026-03-16")
    assert (code, "Error: 2026-03-15" in message) == (2, True)
    runs = pd.read_parquet(tmp_path / "out/runs")
    assert (list(runs["status"]), set(runs["baseline"])) == (["pass", "fail", "pass", "pass"], {"b"})
    assert cli(*run, "--until", "2026-03-14")[0] == cli(*run, "--date", "2026-03-15", "--until", "2026-03-14")[0] == 2


def test_validate_evaluates_nothing(spark, cli, tmp_path):
    both = data.write(tmp_path / "both.parquet", TRUTH.merge(PREDICTIONS))
    config = f"output: {tmp_path}/out\ntruth: {both}\npredictions: {both}\n"
    assert cli("validate", "--config", data.write(tmp_path / "c.yaml", config))[0] == 0
    code, _, message = cli("validate", "--config", data.write(tmp_path / "c.yaml", config + "segments: [country]"))
    assert (code, "country" in message, "Traceback" in message) == (2, True, False)
    assert not (tmp_path / "out").exists()


def test_secrets_reach_no_table_and_no_report(run, tmp_path):
    options = {
        "password": "hunter2",
        "fs.s3a.secret.key": "hunter3",
        "url": "jdbc:pg://me:hunter4@db/x?sslpassword=hunter5",
        "anything": "hunter6",
    }
    truth = {"path": data.write(tmp_path / "t.parquet", TRUTH), "options": options}
    result = run(output=tmp_path / "out", truth=truth, predictions=PREDICTIONS)
    assert json.loads(result.runs["config"].item())["truth"]["options"] == dict.fromkeys(options, "***")
    tables = "".join(pd.read_parquet(tmp_path / "out" / table).to_csv() for table in TABLES)
    assert "hunter" not in tables + Path(tmp_path, f"out/reports/{DATE}.html").read_text()


@pytest.mark.jvm
def test_secrets_reach_no_error(run, tmp_path):
    truth = {
        "format": "jdbc",
        "options": {"url": "jdbc:derby:nowhere;password=hunter2", "dbtable": "t", "isolationLevel": "hunter2"},
    }
    with pytest.raises((recspark.InputError, recspark.RunError), match=r"\*\*\*") as error:
        run(output=tmp_path, truth=truth, predictions=PREDICTIONS)
    assert "hunter2" not in str(error.value)
    assert error.value.__suppress_context__
