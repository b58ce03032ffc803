"""Whether a date's input files have arrived, told without Spark."""

import datetime as dt
import re
from dataclasses import dataclass, field

from recspark.config.job import Job
from recspark.config.sources import Source
from recspark.errors import InputError, NotReady, Unreachable
from recspark.folders.contents import contents_of, selected
from recspark.folders.formats import FILE_FORMATS, declared_format
from recspark.storage.listing import GLOB, list_files
from recspark.storage.location import Location, local_path

# Arrow has no error classes for these.
_NO_ACCESS = re.compile("ACCESS_DENIED|PERMISSION_DENIED|UNAUTHENTICATED|[Cc]redential|Unable to load lib")


@dataclass
class Readiness:
    awaited: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)  # paths that only Spark can reach


def readiness(job: Job, date: dt.date, marker: str | None) -> Readiness:
    """`marker` is a file that each dated folder must hold. Tables are taken as ready."""
    found = Readiness()
    for name, undated in job.sources.items():
        source = undated.on(date)
        try:
            _check(source, marker if source.path != undated.path else None)
        except NotReady as error:
            found.awaited.append(f"{name} ({source.path}): {error}")
        except (Unreachable, OSError) as error:
            if isinstance(error, OSError) and not _NO_ACCESS.search(str(error)):
                raise
            found.unchecked.append(f"{name} is not checked, since only Spark can reach it: {error}")
        except InputError as error:
            raise InputError(f"{name} ({source.path}): {error}") from None
    return found


def _check(source: Source, marker: str | None) -> None:
    are_files = declared_format(source) in (None, *FILE_FORMATS)
    if not source.path or not (are_files or "/" in source.path):  # a connector's name for a table
        return
    path, hadoop = local_path(source.path) or source.path, source.options.get
    if not (selected(contents_of(source, path, hadoop), source).files if are_files else list_files(path, hadoop)):
        raise NotReady("no files yet.")
    named = path.rpartition("/")[0] if re.search(r"\*[^/=]*\.\w+$", path) else path  # the folder of `*.parquet`
    folder = None if GLOB.search(named) else Location.of(named, hadoop)
    if marker and folder and not folder.info().is_file and not (folder / marker).exists():
        raise NotReady(f"no {marker} yet.")
