import csv
import datetime as dt
import io
import json
import shutil
import subprocess
import sys

import pytest

from recspark.publish.writer import publish
from recspark.tables import POOLED
from tests import data
from tests.data import DATE, as_new_run, totals


def query(cli, store, sql):
    code, out, _ = cli("query", store.root, sql, "--format", "json")
    assert code == 0
    return json.loads(out)


def test_show(cli, week, result):
    code, out, _ = cli("show", week.root)
    assert code == 0
    assert all(text in out for text in (str(DATE), f"{totals(result).loc['als', 'rmse']:.3f}", "cold", "WARN"))


def test_show_pools_sums_and_never_averages_rmses(cli, week, result):
    pooled = totals(result).loc["als", "rmse"] * ((1 + 2 * 0.95**2 + 3 * 0.9**2) / 6) ** 0.5
    assert f"{pooled:.3f}" in cli("show", week.root, "--days", 3)[1]


@pytest.mark.slow
def test_pooled_dates_equal_one_evaluation_of_all_their_rows(cli, store, evaluate, world):
    is_first = world.truth["rating"] < 3
    for day, truth in enumerate([world.truth[is_first], world.truth[~is_first]]):
        publish(store, DATE - dt.timedelta(day), evaluate(truth, world.predictions))
    expected = totals(evaluate(world.truth, world.predictions))
    for row in query(cli, store, "FROM pooled(7) WHERE popularity_bucket = 'all'"):
        assert [row[name] for name in POOLED] == pytest.approx(list(expected.loc[row["model"], POOLED]), abs=1e-9)


def test_latest_views(cli, week):
    assert query(cli, week, "SELECT DISTINCT run_date FROM latest_metrics") == [{"run_date": str(DATE)}]
    assert query(cli, week, "SELECT count(started_at) AS n, sum(rating_min) AS s FROM runs") == [{"n": 7, "s": 7}]


def test_users_text_stays_text(cli, store, result):
    names = {"als": "=SUM(A1)", "bias": "[red]x[/red]\x1b[2J", "神经": "-1"}
    publish(
        store,
        DATE,
        as_new_run(result, **{n: t.replace({"model": names}) for n, t in vars(result).items() if "model" in t}),
    )
    out = cli(
        "query", store.root, "SELECT model, -1 AS n FROM models WHERE model NOT LIKE '[%' ORDER BY 1", "--format", "csv"
    )[1]
    assert list(csv.reader(io.StringIO(out))) == [["model", "n"], ["'-1", "-1"], ["'=SUM(A1)", "-1"]]
    assert r"[red]x[/red]\x1b[2J" in cli("show", store.root)[1]


def test_a_mixed_date_is_left_out_and_named(cli, store, result):
    yesterday = DATE - dt.timedelta(1)
    for date in (yesterday, DATE):
        data.publish_copy(store, date, result)
    shutil.copytree(store.folder("metrics", yesterday).path, store.folder("metrics", DATE).path, dirs_exist_ok=True)
    _, out, warning = cli("query", store.root, "SELECT DISTINCT run_date FROM metrics")
    assert (str(yesterday) in out, str(DATE) in out, str(DATE) in warning) == (True, False, True)
    assert [cli(command, store.root)[0] for command in ("show", "report")] == [2, 2]


def test_bad_requests_exit_2(cli, week, tmp_path):
    assert cli("query", week.root, "SELECT nope FROM metrics")[0] == 2
    assert cli("show", tmp_path)[0] == 2
    assert cli("show", week.root, "--date", "2020-01-01")[0] == 2
    assert cli("show", week.root, "--date", "14.03.2026")[0] == 2


def test_commands_on_tables_import_no_spark(week):
    code = "import sys, atexit; atexit.register(lambda: print('pyspark' in sys.modules)); import recspark.__main__"
    out = subprocess.run(
        [sys.executable, "-c", code, "show", week.root.uri], capture_output=True, text=True, check=True
    )
    assert out.stdout.endswith("False\n")


def test_ready_waits_for_files_and_markers(cli, tmp_path):
    config = data.write(tmp_path / "c.yaml", f"output: o\ntruth: {tmp_path}/t/{{date}}\npredictions: {{table: p}}")
    ready = ["ready", "--config", config, "--date", DATE]
    assert cli(*ready)[0] == 1
    data.write(tmp_path / f"t/{DATE}/data.parquet", data.TRUTH)
    assert (cli(*ready)[0], cli(*ready, "--marker", "_SUCCESS")[0]) == (0, 1)
    data.write(tmp_path / f"t/{DATE}/_SUCCESS", "")
    assert cli(*ready, "--marker", "_SUCCESS")[0] == 0


def test_query_spells_what_json_and_python_have_no_value_for(cli, week):
    sql = "SELECT 'infinity'::date AS d, ['nan'::double, 1] AS l, {'x': map([1], ['inf'::double])} AS s, 1.5 AS n"
    code, out, _ = cli("query", week.root, sql, "--format", "json")
    assert (code, json.loads(out)) == (0, [{"d": "infinity", "l": [None, 1], "s": {"x": [[1, None]]}, "n": 1.5}])
