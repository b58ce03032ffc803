"""The DDL and the manual's recipes on a real Trino. RECSPARK_TEST_TRINO names the folder that has its `lib`."""

import json
import os
import time
from pathlib import Path
from urllib.request import Request, urlopen

import pytest

from recspark.tables import TABLES
from tests.data import write
from tests.integration.conftest import free_port, server
from tests.test_docs import blocks, sections

HOME = os.environ.get("RECSPARK_TEST_TRINO")

pytestmark = [pytest.mark.trino, pytest.mark.skipif(not HOME, reason="set RECSPARK_TEST_TRINO")]


@pytest.fixture
def trino(tmp_path):
    port = free_port()
    settings = [f"http-server.http.port={port}", f"discovery.uri=http://127.0.0.1:{port}", "web-ui.enabled=false"]
    settings += ["node.environment=test", "node.bind-ip=127.0.0.1", "node.internal-address=127.0.0.1"]
    write(tmp_path / "etc/config.properties", "\n".join(settings))
    catalog = f"connector.name=hive\nhive.metastore=file\nhive.metastore.catalog.dir=file://{tmp_path}/metastore"
    write(tmp_path / "etc/catalog/hive.properties", catalog)
    (tmp_path / "plugin").mkdir()
    (tmp_path / "plugin/hive").symlink_to(Path(HOME, "plugin/hive"))

    def execute(sql):
        headers = {"X-Trino-User": "test", "X-Trino-Catalog": "hive", "X-Trino-Schema": "recspark"}
        page, rows = json.load(urlopen(Request(f"http://127.0.0.1:{port}/v1/statement", sql.encode(), headers))), []
        while "nextUri" in page:
            page = json.load(urlopen(Request(page["nextUri"], headers=headers)))
            rows += page.get("data", [])
        assert "error" not in page, f"{sql}: {page['error']['message']}"
        return rows

    java = ["java", "-Xmx2g", "-Djdk.attach.allowAttachSelf=true", "-Dconfig=etc/config.properties"]
    with server(
        [*java, "-cp", f"{HOME}/lib/*", "io.trino.server.TrinoServer"], port, log := tmp_path / "log"
    ) as process:
        while "SERVER STARTED" not in log.read_text():
            assert process.poll() is None, log.read_text()
            time.sleep(0.5)
        yield execute


def test_the_recipes_give_what_query_gives(trino, cli, store, result, nightly):
    models = {model: model for model in result.models["model"]}
    for day in range(14):
        nightly(models=models, scale=1 + day % 3 / 100, rows=1 + day % 2)
    nightly(models=models, scale=lambda rows: 1 + 0.5 * ((rows["model"] == "als") & (rows["segment_value"] == "tv")))

    for statement in cli("ddl", store.root, "--dialect", "trino")[1].split(";")[:-1]:
        trino(statement)
    for table in TABLES:
        trino(f"CREATE VIEW latest_{table} AS SELECT * FROM {table} WHERE run_date = (SELECT max(run_date) FROM runs)")
    recipes = [sql for text in sections("queries").values() for sql in blocks(text, "sql")]
    for sql in [*recipes, "SELECT count(started_at) FROM runs"]:
        expected = [list(row.values()) for row in json.loads(cli("query", store.root, sql, "--format", "json")[1])]
        assert expected
        assert sorted(trino(sql), key=str) == [pytest.approx(row) for row in sorted(expected, key=str)], sql
