"""What E2B's clients expect of results: a plot's data beside its picture, and a picture for each image that is saved."""

from __future__ import annotations

import json
import math
import os
import re
import sys
from typing import Any, Callable, Dict

Chart = Dict[str, Any]

ACTIVE = os.environ.get("E2B_SANDBOX") == "true"
CHART = "application/vnd.e2b.chart+json"
MOST_POINTS = 50_000
LONGEST_CHART = 2 << 20


def show_saved(image: Any, show: Callable[[Any], None]) -> None:
    save = image.save

    def save_and_show(self: Any, fp: object, *more: object, **options: object) -> None:
        save(self, fp, *more, **options)
        # A figure shows itself.
        if isinstance(fp, (str, os.PathLike)) and "matplotlib" not in sys._getframe(1).f_globals.get("__name__", ""):
            show(self)

    image.save = save_and_show


def remember_boxes(axes: Any) -> None:
    """A box plot keeps only its lines, so its figures are noted as it is drawn."""
    draw = axes.bxp

    def note_and_draw(self: Any, bxpstats: Any, *more: object, **options: object) -> object:
        vars(self).setdefault("glovebox_boxes", []).extend(bxpstats)
        return draw(self, bxpstats, *more, **options)

    axes.bxp = note_and_draw


def chart(figure: Any) -> Chart | None:
    """The data of a figure that has been drawn. One that is too large or too odd is left to its picture."""
    try:
        charts = [chart_of(axes) for axes in figure.axes]
        title = figure._suptitle and figure._suptitle.get_text()
        whole = charts[0] if len(charts) == 1 else {"type": "superchart", "title": title, "elements": charts}
        return whole if charts and len(json.dumps(whole)) <= LONGEST_CHART else None
    except Exception:
        return None


def chart_of(axes: Any) -> Chart:
    wedges = [patch for patch in axes.patches if type(patch).__name__ == "Wedge"]
    bars = [each for each in axes.containers if type(each).__name__ == "BarContainer"]
    dots = [each for each in axes.collections if type(each).__name__ == "PathCollection"]
    lines = [line for line in axes.lines if len(line.get_xydata()) and line.get_transform() is axes.transData]
    if wedges:
        found: Chart = {"type": "pie", "elements": [slice_of(wedge) for wedge in wedges]}
    elif hasattr(axes, "glovebox_boxes"):
        found = box_chart(axes)
    elif bars:
        found = bar_chart(axes, bars)
    elif lines:
        found = point_chart("line", axes, [(line, line.get_xydata()) for line in lines])
    elif dots:
        found = point_chart("scatter", axes, [(each, each.get_offsets()) for each in dots])
    else:
        found = {"type": "unknown", "elements": []}
    return {"title": axes.get_title() or None, **found}


def labels(x_axis: Any, y_axis: Any) -> Chart:
    """A unit ends its label, in brackets."""
    found: Chart = {}
    for name, axis in (("x", x_axis), ("y", y_axis)):
        unit = re.search(r"[(\[]([^()\[\]]+)[)\]]\s*$", axis.get_label_text())
        found.update({f"{name}_label": axis.get_label_text() or None, f"{name}_unit": unit and unit[1]})
    return found


def tick_labels(axis: Any) -> list[str]:
    return [label.get_text() for label in axis.get_ticklabels()]


def group(artist: Any, number: int) -> str:
    """Matplotlib's own labels start with an underscore."""
    label = str(artist.get_label() or "_")
    return f"Group {number}" if label.startswith("_") else label


def slice_of(wedge: Any) -> Chart:
    return {"label": wedge.get_label(), "angle": round(float(abs(wedge.theta2 - wedge.theta1)), 3), "radius": wedge.r}


def box_chart(axes: Any) -> Chart:
    """Values go along y, whichever way the boxes lie."""
    upright = type(axes.xaxis.get_major_locator()).__name__ == "FixedLocator"
    across, along = (axes.xaxis, axes.yaxis) if upright else (axes.yaxis, axes.xaxis)
    names = tick_labels(across)
    keys = {"min": "whislo", "first_quartile": "q1", "median": "med", "third_quartile": "q3", "max": "whishi"}
    boxes: list[Chart] = [
        {
            "label": names[at] if at < len(names) else str(at + 1),
            "outliers": [float(value) for value in box.get("fliers", ())],
            **{name: float(box[key]) for name, key in keys.items()},
        }
        for at, box in enumerate(axes.glovebox_boxes)
    ]
    return {"type": "box_and_whisker", **labels(across, along), "elements": boxes}


def bar_chart(axes: Any, containers: list[Any]) -> Chart:
    """Values go along y, whichever way the bars lie. A bar is named by a tick that is given a name, or by its place."""
    upright = containers[0].orientation != "horizontal"
    across, along = (axes.xaxis, axes.yaxis) if upright else (axes.yaxis, axes.xaxis)
    ticks = list(zip(across.get_ticklocs(), tick_labels(across)))
    named = ticks and type(across.get_major_locator()).__name__ in ("FixedLocator", "StrCategoryLocator")
    read = scale(across)[1]

    def name(bar: Any) -> str:
        middle = bar.get_x() + bar.get_width() / 2 if upright else bar.get_y() + bar.get_height() / 2
        return min(ticks, key=lambda tick: math.fabs(tick[0] - middle))[1] if named else str(read(round(middle, 9)))

    bars = [
        {"label": name(bar), "group": group(container, number), "value": float(value)}
        for number, container in enumerate(containers)
        for bar, value in zip(container, container.datavalues)
        if math.isfinite(value)
    ]
    return {"type": "bar", **labels(across, along), "elements": bars}


def scale(axis: Any) -> tuple[str, Callable[[float], object]]:
    """The kind of an axis, and what a place on it stands for."""
    converter = type(axis.get_converter() if hasattr(axis, "get_converter") else axis.converter).__name__
    if "Date" in converter:
        return "datetime", lambda place: sys.modules["matplotlib.dates"].num2date(place).isoformat()
    if converter == "StrCategoryConverter":
        return "categorical", lambda place: axis.get_major_formatter()(place)
    return axis.get_scale(), float


def point_chart(kind: str, axes: Any, series: list[tuple[Any, Any]]) -> Chart:
    if sum(len(points) for _, points in series) > MOST_POINTS:
        raise OverflowError
    found: Chart = {"type": kind, **labels(axes.xaxis, axes.yaxis)}
    for name, axis in (("x", axes.xaxis), ("y", axes.yaxis)):
        found[f"{name}_scale"], read = scale(axis)
        found[f"{name}_ticks"] = [read(place) for place in axis.get_ticklocs()]
        found[f"{name}_tick_labels"] = tick_labels(axis)
    read_x, read_y = scale(axes.xaxis)[1], scale(axes.yaxis)[1]
    found["elements"] = [
        {
            "label": group(artist, number),
            "points": [[read_x(x), read_y(y)] for x, y in points if math.isfinite(x) and math.isfinite(y)],
        }
        for number, (artist, points) in enumerate(series)
    ]
    return found
