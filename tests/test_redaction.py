import pytest

from recspark.config.job import Job
from recspark.config.load import parse
from recspark.names import user_segments
from recspark.redaction import redact, secrets_in


@pytest.mark.parametrize(
    "url",
    [
        "jdbc:postgresql://me:hunter2@db/x",
        "jdbc:oracle:thin:me/hunter2@db",
        "jdbc:teradata://db/USER=me,PASSWORD=hunter2",
        "jdbc:mysql://(host=db,password=hunter2)/x",
        "jdbc:sqlserver://db;user=me; password={a;hunter2}",
        "Pwd=hunter2;Server=db",
        'required username="me" password="a hunter2";',
    ],
)
def test_connection_strings_are_masked_in_messages(url):
    secrets = frozenset(secrets_in({"options": {"url": url}}))
    assert "hunter2" not in redact(f"Can't connect to {url}", secrets)


def job(**options):
    truth = {"path": "t", "options": options, "where": "user_id > 0"}
    return parse(Job, {"output": "s3://me:hunter2@b/o", "truth": truth, "predictions": "p", "segments": ["user_id"]})


def test_a_secret_that_is_a_common_word_garbles_no_name():
    stored = job(password="user", dbtable="(SELECT decrypt(x, 'hunter2') FROM t) t", sep=";").as_stored
    assert (user_segments(stored), stored["truth"]["where"]) == ({"user_id"}, "user_id > 0")
    assert stored["truth"]["options"] == {"password": "***", "dbtable": "***", "sep": ";"}
    assert "hunter2" not in str(stored)


def test_configs_that_are_stored_alike_have_different_hashes():
    one, other = job(query="SELECT * FROM a"), job(query="SELECT * FROM b")
    assert one.as_stored == other.as_stored
    assert job(query="SELECT * FROM a").fingerprint == one.fingerprint != other.fingerprint
