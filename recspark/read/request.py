"""A source to read, and what the rest of the config tells about it."""

from dataclasses import dataclass

from recspark.config.sources import Source
from recspark.engine.workspace import Workspace


@dataclass(frozen=True)
class Request:
    workspace: Workspace
    source: Source
    label: str  # names the source in refusals that come once its rows are read
    id_names: list[str]  # what a CSV header may call its first role, the likeliest first
    sql: list[str]  # what may be run on it
