"""Prints a backtest."""

import json
from collections import Counter
from collections.abc import Sequence

from recspark.check.replay import Replay
from recspark.present.notices import notices
from recspark.present.terminal import print_table, printable, say
from recspark.progress import stderr


def print_replays(replays: Sequence[Replay], format: str) -> None:
    for caveat, dates in Counter(caveat for replay in replays for caveat in replay.caveats).items():
        stderr.print(printable(f"On {dates} date(s), {caveat}."))
    if format == "json":
        rows = [{"date": str(replay.date), "status": replay.status, "failed": replay.failed} for replay in replays]
        print(json.dumps(rows, ensure_ascii=False))
        return
    print_table(["date", "status", "failed", "why"], map(_row, replays), text_columns=range(4))
    say()
    tally = Counter(name for replay in replays for name in replay.failed)
    gates = ", ".join(f"{name} on {dates}" for name, dates in tally.most_common())
    failed = sum(replay.status == "fail" for replay in replays)
    say(f"{failed} of {len(replays)} date(s) would have failed{f': {gates}' if gates else ''}.", "bold")


def _row(replay: Replay) -> list[object]:
    why = notices(map(vars, replay.failures))[0].message if replay.failures else ""
    return [replay.date, replay.status, ", ".join(replay.failed), why]
