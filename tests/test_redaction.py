import pytest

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
