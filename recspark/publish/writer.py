"""Publishes a date so that each table is wholly old or wholly new, wherever the run is killed.

A table's date is one file with a fixed name, so a single move replaces it. All files are staged first,
outside the table folders, where no reader looks.
"""

import datetime as dt
import errno
import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from recspark.errors import InputError, RunError
from recspark.publish.store import FILE_NAME, Store, encode
from recspark.result import Result, to_arrow
from recspark.storage.location import Location
from recspark.tables import TABLES

_ABANDONED_AFTER = dt.timedelta(days=1)
_LASTING_ERRORS = (errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOTDIR, errno.ENOENT, errno.EEXIST)
_LASTING_STORE_ERRORS = re.compile(
    "ACCESS_DENIED|NO_SUCH_BUCKET|INVALID_ACCESS_KEY|PERMISSION_DENIED|Permission denied"
)


def check_writable(store: Store, date: dt.date) -> None:
    """Fail now rather than after the long computation. Leaves nothing behind."""
    folders = [store.root, store.staging, *(store.folder(table, date) for table in TABLES)]
    if store.root.is_local:
        paths = [Path(folder.path) for folder in folders]
        existing = {next(parent for parent in (path, *path.parents) if parent.exists()) for path in paths}
        # No reader may find a stray file in a table's folder, so those are only inspected.
        for path in existing:
            if not (path.is_dir() and os.access(path, os.W_OK)):
                raise InputError(f"output: can't write to {path}: it is not a writable folder.")
        probed = Location.of(str(min(existing)))
    else:
        probed = store.root
    written, moved = (probed / f"_probe-{uuid.uuid4().hex}" for _ in range(2))
    try:
        try:
            written.write(b"recspark")
            written.filesystem.move(written.path, moved.path)
        finally:
            with suppress(OSError):
                written.delete()
                moved.delete()
    except NotImplementedError:
        raise InputError(
            f"output: files in {store.root} can't be moved, so a date can't be replaced safely. "
            "On Azure, use an account with a hierarchical namespace."
        ) from None
    except OSError as error:
        is_lasting = error.errno in _LASTING_ERRORS or _LASTING_STORE_ERRORS.search(str(error))
        raise (InputError if is_lasting else RunError)(f"output: can't write to {store.root}: {error}") from None
    store.open([], [date])  # refuses to overwrite a newer format


def publish(store: Store, date: dt.date, result: Result) -> None:
    run_id = result.runs["run_id"].item()
    try:
        _clear_staging(store, date)
        with _staging(store, date) as staging:
            for table in TABLES:
                (staging / table).write(encode(to_arrow(table, getattr(result, table)), run_id))
            store.report(date).delete()
            for table in TABLES:
                _move(staging / table, store.folder(table, date), FILE_NAME)
        published = store.open(TABLES, [date]).get(date)
    except OSError as error:
        cause = "another run of the same date took over" if isinstance(error, FileNotFoundError) else error
        raise RunError(f"Publishing {date} to {store.root} failed: {cause}. Run it again.") from None
    if not published or published["runs"].run_id != run_id:
        raise RunError(f"Another run of {date} published to {store.root} at the same time. Run it again, alone.")


def publish_report(store: Store, date: dt.date, html: str) -> Location:
    report = store.report(date)
    with _staging(store, date) as staging:
        (staging / report.name).write(html.encode())
        _move(staging / report.name, store.root / "reports", report.name)
    return report


@contextmanager
def _staging(store: Store, date: dt.date) -> Iterator[Location]:
    folder = store.staging / f"{date}_{dt.datetime.now(dt.UTC):%Y%m%dT%H%M%S}_{uuid.uuid4().hex}"
    folder.make_folder()
    try:
        yield folder
    finally:
        with suppress(OSError):  # the next run clears it
            folder.delete()


def _clear_staging(store: Store, date: dt.date) -> None:
    """Remove what killed runs left. A live run of this date loses its files too, and so stops."""
    cutoff = f"{dt.datetime.now(dt.UTC) - _ABANDONED_AFTER:%Y%m%dT%H%M%S}"
    for entry in store.staging.list():
        staged_date, _, created = entry.base_name.partition("_")
        if staged_date == str(date) or created < cutoff:
            with suppress(OSError):
                (store.staging / entry.base_name).delete()


def _move(staged: Location, folder: Location, name: str) -> None:
    folder.make_folder()
    staged.filesystem.move(staged.path, (folder / name).path)
