import datetime as dt
from pathlib import Path

import pytest

from recspark import InputError
from recspark.config.dates import expand
from recspark.config.job import Job
from recspark.config.load import load_job, parse
from recspark.names import user_segments
from tests.data import write

MINIMAL = "output: out\ntruth: t\npredictions: p\n"


def load(tmp_path, text, **overrides):
    return load_job(write(tmp_path / "c.yaml", text), overrides)


def test_all_problems_are_reported_together(tmp_path):
    with pytest.raises(InputError) as error:
        load(tmp_path, "truth: t\npredictions: [{pth: p}]\nrating_scale: [5, 1]\ngates: [{metric: rsme, max: 1}]")
    for problem in ("output: is required", "predictions[0].pth: unknown key", "rating_scale:", "try rmse"):
        assert problem in str(error.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("truth: again", "line 4: found duplicate key"),
        ("clip: true", "needs `rating_scale`"),
        ("overfit_check: true", "needs `history`"),
        ("segments: [user_activity]", "needs `history`"),
        ("segments: [a, a]", "'a' is repeated"),
        ("segments: [all]", "reserved"),
        ("segments: [{name: a, bins: [2, 1]}]", "must rise"),
        ("segments: [{name: a, expr: x}, [b, {name: a, expr: y}]]", "two definitions"),
        ("segments: [userId]\nworst_errors: 0", "no user id"),
        ("popularity: {buckets: {head: 0.5, tail: 0.9}}", "end at 1"),
        ("popularity: {by: count}", "minimum counts"),
        ("users: {path: u, columns: {rating: r}}", "unknown role 'rating'"),
        ("users: {path: u, table: u}", "either `path` or `table`"),
        ("columns: {stars: r}", "unknown role 'stars'"),
        ("keys: [userId]", "beyond user_id"),
        ("gates: [{metric: rmse}]", "give `min` or `max`"),
        ("gates: [{metric: rmse, against: baseline, max: 1}]", "max_increase"),
        ("gates: [{metric: mae, against: expected}]", "takes `metric: rmse`"),
        ("gates: [{metric: rmse, against: expected, max: 1}]", "no limit but"),
        ("gates: [{metric: user_rmse, segment: a, max: 1}]", "one value per model"),
    ],
)
def test_refusals(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, MINIMAL + text)


@pytest.mark.parametrize(
    "text",
    [
        "users: {path: u, options: {password: hunter2, password: hunter2}}",
        "users: {path: u, options: {password: hunter2 ]",
        "users: {path: 's3a://key:hunter2@bucket/u'}",
        "users: {path: u, password: hunter2}",
        "users: {path: u, password:hunter2}",
        *(f"users: {{path: u, options: {{password:{slip}hunter2}}}}" for slip in ("", " !", " !!", " *", " @", " a,")),
        "users: {path: u, options: {password: !a!hunter2 x}}",
    ],
)
def test_config_errors_quote_no_password(tmp_path, text):
    with pytest.raises(InputError) as error:
        load(tmp_path, MINIMAL + text)
    assert "hunter2" not in str(error.value)


@pytest.mark.parametrize(
    "text", ["keys: " + "[" * 1000 + "]" * 1000, "? [{a: [b]}]\n: c", "keys:\n\t- a", "keys: [\x00]"]
)
def test_hostile_yaml_gets_one_short_message(tmp_path, text):
    with pytest.raises(InputError) as error:
        load(tmp_path, MINIMAL + text)
    assert len(str(error.value)) < 300


def test_yaml_is_version_1_2(tmp_path):
    job = load(
        tmp_path, MINIMAL + "baseline: 2024\ngates: [{metric: mae, segment: country, segment_value: NO, max: 1}]"
    )
    assert (job.baseline, job.gates[0].segment_value) == ("2024", "NO")


def test_a_flag_replaces_the_path_and_keeps_the_mapping(tmp_path):
    job = load(tmp_path, "output: o\ntruth: {table: t, columns: {item_id: movie}}\npredictions: p", truth="other")
    assert (job.truth.path, job.truth.table, job.truth.columns) == ("other", None, {"item_id": "movie"})


def test_a_flag_may_name_the_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "dt=2026-03-13").mkdir()
    job = load(tmp_path, MINIMAL, predictions=["als=s3://b/dt={date}", "scores/dt=1", "dt={date}"])
    found = [(source.model, source.path) for source in job.predictions]
    assert found == [("als", "s3://b/dt={date}"), (None, "scores/dt=1"), (None, "dt={date}")]


@pytest.mark.parametrize(
    ("expr", "is_id"),
    [
        ("uid", True),
        ("concat('u%', `User-ID`)", True),
        ("lower(email)", True),
        ("if(user_id IS NULL, 'anon', user_id)", True),
        ("CASE WHEN country = 'US' THEN user_id END", True),
        ("user_id % 100000", True),
        ("pmod(hash(user_id), 10)", False),
        ("if(abs(user_id) < 100, 'early', 'late')", False),
        ("user_id % 2", False),
        ("age", False),
    ],
)
def test_which_segments_show_user_ids(expr, is_id):
    config = {"columns": {"user_id": "email"}, "segments": [[{"name": "s", "expr": expr}]]}
    assert user_segments(config) == ({"s"} if is_id else set())


def test_a_cross_may_use_a_defined_segment(tmp_path):
    job = load(tmp_path, MINIMAL + "segments: [{name: band, expr: age, bins: [18]}, [band, device]]")
    assert job.segments[1][0].bins == [18]


def test_date_templates_leave_globs_alone():
    expanded = expand("{date}/{date-7}/{date+1:%Y/%m/%d}/{a,b}/{dated}", dt.date(2024, 2, 29))
    assert expanded == "2024-02-29/2024-02-22/2024/03/01/{a,b}/{dated}"


@pytest.mark.parametrize("path", sorted(Path(__file__).parents[2].glob("conf/*.yaml")), ids=lambda path: path.name)
def test_the_example_configs_load(path):
    assert load_job(path).segments


def test_text_stays_as_written(tmp_path):
    config = tmp_path / "c.yaml"
    config.write_text(
        "output: o\ntruth: t\nsegments:\nclip: false\npredictions: [{path: p, model: 1.10}, {path: p, model: 007}]\n"
        "baseline: 2024-13-45\ngates: [{metric: n, min: 1e3, min_rows: 1_000}]"
    )
    job = load_job(config)
    assert [source.model for source in job.predictions] == ["1.10", "007"]
    assert (job.baseline, job.clip, job.gates[0].min, job.gates[0].min_rows) == ("2024-13-45", False, 1000, 1000)


def test_no_user_id_is_written_under_another_name():
    config = {"output": "o", "truth": {"path": "t", "columns": {"user_id": "email"}}, "predictions": "p"}
    with pytest.raises(InputError, match="no user id"):
        parse(Job, config | {"segments": ["email"], "worst_errors": 0})
