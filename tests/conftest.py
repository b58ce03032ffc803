import datetime as dt
import os

import pytest
from hypothesis import HealthCheck, settings

from recspark.config.job import Evaluation, Job
from recspark.config.load import parse
from recspark.engine.session import open_session
from recspark.evaluation import evaluate_date, opened
from recspark.job import run_job, secrets_masked
from recspark.nights.history import History
from recspark.progress import silent
from recspark.publish.store import Store
from recspark.storage.location import Location
from tests import data
from tests.nightly import Nightly

ENGINE = os.environ.get("RECSPARK_TEST_ENGINE", "spark")

os.environ.update(
    SPARK_LOCAL_IP="127.0.0.1",
    SPARK_DRIVER_MEMORY="3g",
    AWS_EC2_METADATA_DISABLED="true",
    AWS_ENDPOINT_URL="http://127.0.0.1:9",
    AWS_ALLOW_HTTP="true",
    AWS_DEFAULT_REGION="us-east-1",
    AWS_ACCESS_KEY_ID="testing",
    AWS_SECRET_ACCESS_KEY="testing",
)
settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    for item in items:
        if ENGINE == "sail" and "jvm" in item.keywords:
            item.add_marker(pytest.mark.skip(reason="needs Spark itself"))


@pytest.fixture(scope="session")
def session():
    with open_session(ENGINE, is_small=True) as session:
        yield session


@pytest.fixture(scope="session")
def spark(session):
    return session.spark


@pytest.fixture(scope="session")
def evaluate(session):
    def evaluate(truth, predictions, **options):
        config = parse(Evaluation, {"truth": truth, "predictions": predictions, **options})
        return evaluate_date(session, config, data.DATE, History(), silent)

    return evaluate


@pytest.fixture(scope="session")
def run(session):
    def run(date=data.DATE, **config):
        job = parse(Job, config)
        with secrets_masked(job):
            return run_job(session, job, date, silent)[0]

    return run


@pytest.fixture
def read_truth(session, tmp_path):
    """Truth's rows as recspark understands them, without the cost of an evaluation."""

    def read_truth(source, *columns, **options):
        predictions = data.write(tmp_path / "some-predictions.parquet", data.PREDICTIONS.assign(at=0))
        config = parse(Evaluation, {"truth": source, "predictions": predictions, **options})
        with opened(session, config, data.DATE) as (_, inputs):
            rows = inputs.truth.frame.collect()
            if any(row.problem for row in rows):
                inputs.truth.refuse_broken_rows()
        return sorted(
            ((str(row.user_id), str(row.item_id), row.value, *(row[c] for c in columns)) for row in rows), key=str
        )

    return read_truth


@pytest.fixture(scope="session")
def world():
    return data.world()


@pytest.fixture(scope="session")
def result(evaluate, world, tmp_path_factory):
    """One evaluation that uses most features, shared by the tests that only look at it."""
    return evaluate(**data.write_world(world, tmp_path_factory.mktemp("world")))


@pytest.fixture(scope="session")
def week(result, tmp_path_factory):
    """An output with seven dates whose sums differ."""
    store = Store(Location.of(str(tmp_path_factory.mktemp("week"))))
    for day in range(7):
        data.publish_copy(store, data.DATE - dt.timedelta(day), result, error_scale=1 - day / 20, row_scale=day + 1)
    return store


@pytest.fixture
def store(tmp_path):
    return Store(Location.of(str(tmp_path / "output")))


@pytest.fixture
def nightly(store, result):
    return Nightly(store, result)


@pytest.fixture
def cli(capsys):
    """Runs a command in this process and returns its exit code, stdout and stderr."""
    from recspark.cli import main

    def cli(*arguments):
        with pytest.raises(SystemExit) as exit:
            main(list(map(str, arguments)))
        return exit.value.code, *capsys.readouterr()

    return cli
