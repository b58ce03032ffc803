"""How wrong a recommender's rating predictions are, and where."""

from typing import TYPE_CHECKING, Any

from recspark.errors import InputError, RunError

if TYPE_CHECKING:
    from recspark.api import evaluate, run

__all__ = ["InputError", "RunError", "evaluate", "run"]
__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    # Imported on first use, so that commands which need no Spark start quickly.
    if name in ("evaluate", "run"):
        from recspark import api

        return getattr(api, name)
    raise AttributeError(name)
