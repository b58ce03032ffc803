import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import pytest
from pyspark.errors import AnalysisException

from recspark import InputError, RunError
from recspark.engine.failures import explained
from recspark.engine.paths import locate_output, qualify
from recspark.engine.session import Session, open_session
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


def test_the_users_settings_win(session, spark):
    settings = {
        "spark.sql.shuffle.partitions": "3",
        "spark.sql.ansi.enabled": "false",
        "spark.sql.adaptive.enabled": "true",
    }
    with user_settings(spark, settings), open_workspace(session, None) as workspace:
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


@pytest.mark.slow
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
        locate_output(Session(spark, remote="sc://spark.example"), "/results")


def test_an_outage_is_not_blamed_on_the_input(spark):
    outage = "Encountered error while reading file: Corrupt stream: Connection reset"
    with pytest.raises(Exception, match="Connection reset") as error, explained():
        spark.sql(f"SELECT raise_error('{outage}')").collect()
    assert not isinstance(error.value, InputError)


def test_output_never_lands_on_a_pods_disk(session, spark):
    with user_settings(spark, {"spark.kubernetes.submitInDriver": "true"}):
        assert locate_output(session, "file:///volume").path == "/volume"
        with pytest.raises(InputError, match="driver's own disk"):
            locate_output(session, "/results")


def test_a_call_from_a_thread_leaves_the_callers_session_running(spark):
    def call():
        with open_session() as session:
            return session.spark

    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(call).result() is spark
    assert spark.range(3).count() == 3


def test_a_platform_may_hide_and_forbid_settings(spark, read_truth, monkeypatch):
    def refuse(self, key, *_):
        raise AnalysisException(f"[CONFIG_NOT_AVAILABLE] Configuration {key} is not available.")

    monkeypatch.setattr(type(spark.conf), "get", refuse)
    monkeypatch.setattr(type(spark.conf), "set", refuse)
    assert len(read_truth({"data": spark.sql("SELECT 1 AS user_id, 2 AS item_id, 3 AS rating")})) == 1


def test_a_database_that_drops_connections_is_an_outage(read_truth):
    def hang_up():
        with suppress(OSError):
            while True:
                listener.accept()[0].close()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=hang_up, daemon=True).start()
        options = {"url": f"jdbc:hive2://127.0.0.1:{listener.getsockname()[1]}/db", "dbtable": "t"}
        with pytest.raises(RunError, match="truth"):
            read_truth({"format": "jdbc", "options": options | {"driver": "org.apache.hive.jdbc.HiveDriver"}})
