from contextlib import contextmanager

import pytest

from recspark import InputError
from recspark.engine.failures import explained
from recspark.engine.session import Session, qualify, qualify_output
from recspark.engine.workspace import open_workspace
from tests import data
from tests.data import PREDICTIONS, TRUTH

pytestmark = pytest.mark.jvm


@contextmanager
def user_settings(spark, settings):
    for key, value in settings.items():
        spark.conf.set(key, value)
    try:
        yield
    finally:
        for key in settings:
            spark.conf.unset(key)


def test_the_users_settings_win(spark):
    settings = {
        "spark.sql.shuffle.partitions": "3",
        "spark.sql.ansi.enabled": "false",
        "spark.sql.adaptive.enabled": "true",
    }
    with user_settings(spark, settings), open_workspace(spark, None) as workspace:
        assert workspace.size_for(10) == 3
        assert {key: spark.conf.get(key) for key in settings} == settings


@pytest.mark.parametrize(
    "settings",
    [
        {"spark.sql.ansi.enabled": "false", "spark.sql.session.timeZone": "Asia/Kathmandu"},
        {
            "spark.sql.adaptive.enabled": "true",
            "spark.sql.shuffle.partitions": "16",
        },
    ],
)
@pytest.mark.slow
def test_settings_change_no_number(spark, evaluate, world, result, tmp_path, settings):
    with user_settings(spark, settings):
        data.assert_same_tables(evaluate(**data.write_world(world, tmp_path)), result)


def test_nothing_stays_cached_or_in_scratch(spark, evaluate, tmp_path):
    data.assert_same_tables(evaluate(TRUTH, PREDICTIONS, scratch=tmp_path), evaluate(TRUTH, PREDICTIONS))
    assert spark._jsparkSession.sharedState().cacheManager().isEmpty()
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
def test_the_number_of_jobs_does_not_grow_with_the_segments(spark, evaluate, world, tmp_path):
    config = data.write_world(world, tmp_path)
    scheduler = spark.sparkContext._jsc.sc().dagScheduler()

    def jobs(count):
        before = scheduler.numTotalJobs()
        evaluate(**config | {"segments": [{"name": f"s{k}", "expr": f"age % {k + 2}"} for k in range(count)]})
        return scheduler.numTotalJobs() - before

    assert 0 < jobs(9) <= jobs(1)


def test_a_path_without_a_scheme_is_on_sparks_default_filesystem(spark):
    hadoop = spark.sparkContext._jsc.hadoopConfiguration()
    hadoop.set("fs.defaultFS", "hdfs://127.0.0.1:8020")
    try:
        assert qualify(spark, "/results") == "hdfs://127.0.0.1:8020/results"
        assert qualify(spark, "file:///results") == "file:///results"
    finally:
        hadoop.set("fs.defaultFS", "file:///")


def test_output_never_lands_on_a_distant_drivers_disk(spark):
    with pytest.raises(InputError, match="driver's own disk"):
        qualify_output(Session(spark, remote="sc://spark.example"), "/results")


def test_an_outage_is_not_blamed_on_the_input(spark):
    outage = "Encountered error while reading file: Corrupt stream: Connection reset"
    with pytest.raises(Exception, match="Connection reset") as error, explained({}):
        spark.sql(f"SELECT raise_error('{outage}')").collect()
    assert not isinstance(error.value, InputError)
