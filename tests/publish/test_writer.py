"""A date is wholly old or wholly new, wherever publishing stops."""

import datetime as dt
import multiprocessing
import os
import resource
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb
import pandas as pd
import polars as pl
import pytest

from recspark import RunError
from recspark.publish import writer
from recspark.publish.store import Store
from recspark.publish.writer import publish
from recspark.storage.location import Location
from recspark.tables import TABLES
from tests import data
from tests.data import DATE, as_new_run

YESTERDAY = DATE - dt.timedelta(1)
STEPS = 2 * len(TABLES)  # each table is staged, then moved


def smaller(result):
    tables = {name: rows[rows["model"] == "als"] for name, rows in vars(result).items() if "model" in rows}
    return as_new_run(result, **tables | {"weak_slices": result.weak_slices[:0]})


def fail_at(step, failure, patch=setattr):
    """The writer's `step`-th operation on storage calls `failure`, a write after half of its bytes."""
    count, write, move = iter(range(1_000)), Location.write, writer._move

    def failing_write(location, content):
        if next(count) == step:
            write(location, content[: len(content) // 2])
            failure()
        write(location, content)

    patch(Location, "write", failing_write)
    patch(writer, "_move", lambda *arguments: failure() if next(count) == step else move(*arguments))


def assert_each_table_is_whole(store, *runs, spark=None):
    for table in TABLES:
        folder = f"{store.root}/{table}"
        readers = [
            pd.read_parquet(folder),
            duckdb.sql(f"FROM read_parquet('{folder}/**/*', hive_partitioning = true)").df(),
            pl.read_parquet(folder, hive_partitioning=True).to_pandas(),
            *([spark.read.parquet(folder).select("run_id", "run_date").toPandas()] if spark else []),
        ]
        for rows in readers:
            found = list(rows.loc[rows["run_date"].astype(str) == str(DATE), "run_id"])
            assert found in [list(getattr(run, table)["run_id"]) for run in runs]


def files(store):
    return {path: path.read_bytes() for path in Path(store.root.path).rglob("*") if path.is_file()}


def test_a_rerun_replaces_its_date_and_touches_no_other(store, result, spark):
    data.publish_copy(store, YESTERDAY, result)
    before = files(store)
    publish(store, DATE, result)
    publish(store, DATE, rerun := smaller(result))
    assert_each_table_is_whole(store, rerun, spark=spark)
    assert before.items() < files(store).items()
    assert len(files(store)) == 2 * len(TABLES)


@pytest.mark.parametrize("step", range(STEPS))
def test_a_fault_at_any_step(store, result, cli, monkeypatch, step):
    def failure():
        raise OSError("the disk is gone")

    publish(store, DATE, result)
    with monkeypatch.context() as patches:
        fail_at(step, failure, patches.setattr)
        with pytest.raises(RunError, match="the disk is gone"):
            publish(store, DATE, rerun := smaller(result))
    assert_each_table_is_whole(store, result, rerun)
    is_mixed = step > len(TABLES)
    code, _, message = cli("check", store.root, "--date", DATE)
    assert (code, "different runs" in message) == ((2, True) if is_mixed else (0, False))
    publish(store, DATE, rerun)
    assert cli("check", store.root, "--date", DATE)[0] == 0


def publish_and_die(output, result, step):
    fail_at(step, lambda: os.kill(os.getpid(), signal.SIGKILL))
    publish(Store(Location.of(output)), DATE, result)


def publish_with_no_room(output, result):
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))
    with pytest.raises(RunError):
        publish(Store(Location.of(output)), DATE, result)


def exit_code(function, *arguments):
    process = multiprocessing.get_context("spawn").Process(target=function, args=arguments)
    process.start()
    process.join()
    return process.exitcode


@pytest.mark.slow
@pytest.mark.parametrize("step", [3, STEPS - 4])
def test_a_real_sigkill(store, result, spark, step):
    publish(store, DATE, result)
    rerun = smaller(result)
    assert exit_code(publish_and_die, store.root.uri, rerun, step) == -signal.SIGKILL
    assert_each_table_is_whole(store, result, rerun, spark=spark)
    assert store.staging.list()
    publish(store, DATE, rerun)
    assert_each_table_is_whole(store, rerun)
    assert not store.staging.list()


@pytest.mark.slow
def test_writes_that_the_kernel_cuts_short_lose_nothing(store, result):
    publish(store, DATE, result)
    before = files(store)
    assert exit_code(publish_with_no_room, store.root.uri, as_new_run(result)) == 0
    assert files(store) == before


def test_a_full_disk_loses_nothing(store, result, monkeypatch):
    publish(store, DATE, result)
    before, write = files(store), Location.write
    monkeypatch.setattr(
        Location, "write", lambda at, content: write(Location.of("/dev/full") if at.name == "checks" else at, content)
    )
    with pytest.raises(RunError, match="No space left"):
        publish(store, DATE, as_new_run(result))
    assert files(store) == before


def test_staging_of_other_dates_is_cleared_only_once_abandoned(store, result):
    live, abandoned = (f"{YESTERDAY}_{dt.datetime.now(dt.UTC) - dt.timedelta(days):%Y%m%dT%H%M%S}_x" for days in (0, 2))
    for name in (live, abandoned):
        data.write(Path(store.staging.path, name, "metrics"), "")
    publish(store, DATE, result)
    assert [entry.base_name for entry in store.staging.list()] == [live]


def test_different_dates_publish_at_once(store, result):
    dates = [DATE - dt.timedelta(day) for day in range(8)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda date: data.publish_copy(store, date, result), dates))
    assert list(store.open(TABLES, dates)) == dates


def test_of_two_runs_of_one_date_one_wins_whole_or_one_fails(store, result):
    for _ in range(10):
        with ThreadPoolExecutor(2) as pool:
            failures = [
                run.exception() for run in [pool.submit(publish, store, DATE, as_new_run(result)) for _ in range(2)]
            ]
        assert all(isinstance(failure, RunError | None) for failure in failures)
        assert store.open(TABLES, [DATE]) or any(failures)


def test_a_run_that_is_overtaken_stops_and_leaves_the_other_whole(store, result, monkeypatch):
    fail_at(STEPS - 3, lambda: publish(store, DATE, winner), monkeypatch.setattr)
    winner = smaller(result)
    with pytest.raises(RunError, match="another run"):
        publish(store, DATE, result)
    assert_each_table_is_whole(store, winner)
