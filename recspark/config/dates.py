"""Date templates: `{date}`, `{date-7}` and `{date:%Y/%m/%d}`."""

import datetime as dt
import re

_TEMPLATE = re.compile(r"\{date\s*(?P<days>[+-]\s*\d{1,5})?(?::(?P<format>[^{}]+))?\}")


def today() -> dt.date:
    return dt.datetime.now(dt.UTC).date()


def expand(text: str, date: dt.date) -> str:
    """Fill in the date templates. Other braces stay, because they are globs."""

    def fill(template: re.Match[str]) -> str:
        days = int((template["days"] or "0").replace(" ", ""))
        return (date + dt.timedelta(days)).strftime(template["format"] or "%Y-%m-%d")

    return _TEMPLATE.sub(fill, text)
