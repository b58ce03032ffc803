"""Tables and text on stdout. Users' text is never read as markup or as terminal commands."""

import re
import sys
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_WIDTH_IN_A_FILE = 10_000


def printable(text: object) -> str:
    return _CONTROL.sub(lambda control: repr(control[0])[1:-1], str(text))


def say(text: str = "", style: str | None = None) -> None:
    _stdout().print(printable(text), style=style, soft_wrap=True)


def print_table(header: Sequence[str], rows: Iterable[Iterable[object]], text_columns: Iterable[int] = (0,)) -> None:
    table, left = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False), set(text_columns)
    for position, name in enumerate(header):
        table.add_column(printable(name), justify="left" if position in left else "right", overflow="fold")
    for row in rows:
        table.add_row(*map(printable, row))
    _stdout().print(table)


def _stdout() -> Console:
    return Console(markup=False, highlight=False, emoji=False, width=None if sys.stdout.isatty() else _WIDTH_IN_A_FILE)
