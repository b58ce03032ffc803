"""The failures that recspark can explain in one message."""

from collections.abc import Iterable

MAX_EXAMPLE_LENGTH = 80


class InputError(Exception):
    """Bad config or input. Retrying won't help, and nothing was published."""


class Unreachable(InputError):
    """A path that the driver has no connector for, though Spark may."""


class NotReady(InputError):
    """A source whose files have not all arrived."""


class RunError(Exception):
    """The machine, the cluster or the storage failed. A retry may succeed."""


def examples(values: Iterable[object], most: int = 5) -> str:
    """The first few distinct values, quoted for a message."""
    distinct = list(dict.fromkeys(repr(value)[:MAX_EXAMPLE_LENGTH] for value in values))
    return ", ".join(distinct[:most]) + (", ..." if len(distinct) > most else "")
