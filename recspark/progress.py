"""Tells whoever is watching which step a run is at."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console

Progress = Callable[[str], None]

stderr = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def silent(step: str) -> None:
    """For callers that show no progress."""


@contextmanager
def on_stderr() -> Iterator[Progress]:
    """A spinner on a terminal; in a log, a line per step."""
    started = time.monotonic()
    if stderr.is_terminal:
        with stderr.status("") as status:
            yield status.update
    else:
        yield lambda step: stderr.print(f"[{time.monotonic() - started:5.1f}s] {step}")
