"""The report's charts, as inline SVG that the page's stylesheet colours."""

import datetime as dt
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pygal
from markupsafe import Markup
from pygal.style import Style
from rich.cells import cell_len, set_cell_size

from recspark.present.snapshot import Row
from recspark.present.terminal import printable

COLOURED_MODELS = 6
_LABEL_WIDTH = 18

Points = Sequence[tuple[Any, float | None]]


def intervals(models: list[Row]) -> Markup:
    """A line per model, best on top, with its RMSE as a dot and its interval as a bar."""
    chart = _chart(pygal.XY, height=70 + 26 * len(models), x_title="RMSE (lower is better)", show_y_guides=False)
    chart.show_x_guides, chart.range = True, (0.4, len(models) + 0.6)
    heights = range(len(models), 0, -1)
    chart.y_labels = [{"value": y, "label": _label(row["model"])} for y, row in zip(heights, models, strict=True)]
    for y, row in zip(heights, models, strict=True):
        ends = [{"value": (row[end], y), "node": {"r": 0}} for end in ("rmse_low", "rmse_high") if row[end] is not None]
        chart.add("", [*ends[:1], (row["rmse"], y), *ends[1:]], dots_size=5)
    return _svg(chart)


def bars(labels: list[str], series: Iterable[list[float | None]], title: str, as_percent: bool = False) -> Markup:
    chart = _chart(pygal.Bar, y_title=title, include_x_axis=True, print_values=as_percent, print_values_position="top")
    chart.x_labels = list(map(_label, labels))
    if as_percent:
        chart.value_formatter = "{:.0%}".format
    for values in series:
        chart.add("", values)
    return _svg(chart)


def calibration(series: Iterable[Points], low: float, high: float) -> Markup:
    chart = _chart(pygal.XY, height=340, x_title="Predicted rating", y_title="Mean actual rating")
    for points in series:
        chart.add("", points)
    chart.add("", [(low, low), (high, high)], show_dots=False, stroke_style={"dasharray": "4 4"})
    return _svg(chart)


def trend(
    series: Iterable[Mapping[dt.date, float | None]], dates: list[dt.date], title: str, as_percent: bool
) -> Markup:
    days = [dates[0] + dt.timedelta(offset) for offset in range((dates[-1] - dates[0]).days + 1)]
    chart = _chart(pygal.Line, y_title=title, x_labels_major_count=5, show_minor_x_labels=False, margin_right=24)
    chart.x_labels = [f"{day:%m-%d}" for day in days]
    if as_percent:
        chart.value_formatter = "{:.1%}".format
    for values in series:
        chart.add("", [values.get(day) for day in days], dots_size=2.5)
    return _svg(chart)


def _chart(kind: Any, **options: Any) -> Any:
    defaults = {"width": 460, "height": 280, "margin": 8, "max_scale": 6, "dots_size": 3.5, "truncate_label": -1}
    style = Style(label_font_size=12, major_label_font_size=12, title_font_size=12, value_font_size=12)
    chart = kind(show_legend=False, css=[], js=[], style=style, **defaults | options)
    chart.value_formatter = chart.x_value_formatter = "{:.4g}".format
    return chart


def _label(text: str) -> str:
    short = printable(text)
    if cell_len(short) > _LABEL_WIDTH:  # the end stays, because versions differ there
        end = set_cell_size(short[::-1], _LABEL_WIDTH // 2 - 1)[::-1]
        short = f"{set_cell_size(short, _LABEL_WIDTH // 2).rstrip()}…{end.lstrip()}"
    return " " * (cell_len(short) - len(short)) + short  # pygal measures by length, and Chinese is twice as wide


def _svg(chart: Any) -> Markup:
    def without_scripts(root: Any) -> Any:
        for parent in list(root.iter()):
            for child in [child for child in parent if child.tag in ("script", "desc", "title")]:
                parent.remove(child)
        return root

    chart.add_xml_filter(without_scripts)
    return Markup(chart.render(is_unicode=True, disable_xml_declaration=True))
