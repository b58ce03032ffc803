"""Environment variables that last only while recspark needs them."""

import os
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

_lock = threading.Lock()
_users = Counter[str]()  # of each variable that was added: calls in several threads may overlap


@contextmanager
def environment(defaults: dict[str, str]) -> Iterator[None]:
    """Sets those variables that the user has not."""
    with _lock:
        added = {key: value for key, value in defaults.items() if key not in os.environ or _users[key]}
        os.environ.update(added)
        _users.update(list(added))
    try:
        yield
    finally:
        with _lock:
            _users.subtract(list(added))
            for key in added:
                if not _users[key]:
                    os.environ.pop(key, None)
