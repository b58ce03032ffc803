"""Whether a date's input files have arrived, told without Spark."""

import datetime as dt

from recspark.config.job import Job
from recspark.storage.listing import GLOB, data_files
from recspark.storage.location import Location


def awaited_inputs(job: Job, date: dt.date, marker: str | None) -> list[str]:
    """What is still missing. `marker` is a file that each dated folder must hold. Tables are taken as ready."""
    awaited = []
    for name, source in job.sources.items():
        if not (path := source.on(date).path):
            continue
        folder = None if GLOB.search(path) or Location.of(path).info().is_file else Location.of(path)
        if not data_files(path):
            awaited.append(f"{name}: no files at {path}")
        elif folder and (folder / "_temporary").exists():
            awaited.append(f"{name}: {path} is still being written")
        elif folder and marker and path != source.path and not (folder / marker).exists():
            awaited.append(f"{name}: no {marker} in {path}")
    return awaited
