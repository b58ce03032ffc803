"""How wrong a recommender's rating predictions are, and where."""

from typing import TYPE_CHECKING, Any

from recspark.errors import InputError, RunError
from recspark.version import __version__

if TYPE_CHECKING:
    from recspark.api import evaluate, run

__all__ = ["InputError", "RunError", "__version__", "evaluate", "run"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that commands which need no Spark start quickly.
    if name in ("evaluate", "run"):
        from recspark import api

        return getattr(api, name)
    raise AttributeError(name)
