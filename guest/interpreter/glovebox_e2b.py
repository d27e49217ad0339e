"""What E2B's clients expect of results: a plot's data beside its picture, and a picture for each image that is saved."""

from __future__ import annotations

import json
import math
import os
import re
import sys
import weakref
from typing import Any, Callable, Dict

from glovebox_axes import Unreadable, kind_of, named_ticks, scale, ticks

Chart = Dict[str, Any]

ACTIVE = os.environ.get("E2B_SANDBOX") == "true"
CHART = "application/vnd.e2b.chart+json"
MOST_POINTS = 50_000
LONGEST_CHART = 2 << 20

# The figures of each box that was drawn, by the line of its median.
boxes: weakref.WeakKeyDictionary[Any, dict[str, Any]] = weakref.WeakKeyDictionary()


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
        drawn = draw(self, bxpstats, *more, **options)
        boxes.update(zip(drawn["medians"], bxpstats))
        return drawn

    axes.bxp = note_and_draw


def chart(figure: Any) -> Chart | None:
    """The data of a figure that has been drawn. One that is too large or too odd is left to its picture."""
    try:
        plots = [axes for axes in figure.axes if axes.get_visible() and not hasattr(axes, "_colorbar")]
        charts = [
            {"title": axes.get_title() or None, **each}
            for axes in plots
            for each in charts_of(axes) or [{"type": "unknown", "elements": []}]
        ]
        title = figure._suptitle.get_text() if figure._suptitle else charts[0]["title"] if len(plots) == 1 else None
        whole = charts[0] if len(charts) == 1 else {"type": "superchart", "title": title, "elements": charts}
        return whole if charts and len(json.dumps(whole)) <= LONGEST_CHART else None
    except Exception:
        return None


def charts_of(axes: Any) -> list[Chart]:
    """One chart for each kind of data on the axes."""
    # Other projections, and the lines that pandas stacks, do not keep the values that they were given.
    if axes.name != "rectilinear" or hasattr(axes, "_stacker_pos_prior") and len(axes.lines) > 1:
        return []
    wedges = [patch for patch in axes.patches if kind_of(patch) == "Wedge"]
    if wedges:
        return [{"type": "pie", "elements": [slice_of(wedge) for wedge in wedges]}]
    medians = [line for line in axes.lines if line in boxes]
    if medians:
        return [box_chart(axes, medians)]
    bars = [each for each in axes.containers if kind_of(each) == "BarContainer" and len(each)]
    caps = [cap for each in axes.containers if kind_of(each) == "ErrorbarContainer" for cap in each.lines[1]]
    lines = [
        (line, line.get_xydata())
        for line in axes.lines
        if line.get_visible() and len(line.get_xydata()) and line.get_transform() is axes.transData and line not in caps
    ]
    dots = [
        (each, each.get_offsets())
        for each in axes.collections
        if each.get_visible() and kind_of(each) == "PathCollection"
    ]
    found = [bar_chart(axes, bars)] if bars else []
    return found + [point_chart(kind, axes, series) for kind, series in (("line", lines), ("scatter", dots)) if series]


def labels(x_axis: Any, y_axis: Any) -> Chart:
    """A unit ends its label, in brackets."""
    found: Chart = {}
    for name, axis in (("x", x_axis), ("y", y_axis)):
        unit = re.search(r"[(\[]([^()\[\]]+)[)\]]\s*$", axis.get_label_text())
        found.update({f"{name}_label": axis.get_label_text() or None, f"{name}_unit": unit and unit[1]})
    return found


def group(number: int, *artists: Any) -> str:
    """Matplotlib's own labels start with an underscore."""
    given = (str(artist.get_label() or "_") for artist in artists)
    return next((label for label in given if not label.startswith("_")), f"Group {number}")


def slice_of(wedge: Any) -> Chart:
    return {"label": wedge.get_label(), "angle": round(float(abs(wedge.theta2 - wedge.theta1)), 3), "radius": wedge.r}


def require_numbers(axis: Any) -> None:
    if scale(axis)[1] is not float:
        raise Unreadable


def names_at(axis: Any, places: list[float]) -> list[str]:
    """Names the bars or boxes of one series: by their ticks if those have labels, or else by their places."""
    kind, read = scale(axis)
    named = named_ticks(axis)
    if named:
        nearest = [min(named, key=lambda tick: abs(tick - place)) for place in places]
        if len(set(nearest)) < len(set(places)):
            raise Unreadable
        return [named[tick] for tick in nearest]
    # A bar keeps its edge and its width, so its middle is off in the last digits.
    if kind == "datetime":
        return [str(read(round(place * 86_400_000) / 86_400_000)) for place in places]
    return [f"{round(place, 12):.14g}" if read is float else str(read(place)) for place in places]


def box_chart(axes: Any, medians: list[Any]) -> Chart:
    """Values go along y, whichever way the boxes lie."""
    upright = len(set(medians[0].get_xdata())) > 1
    across, along = (axes.xaxis, axes.yaxis) if upright else (axes.yaxis, axes.xaxis)
    require_numbers(along)
    names = names_at(across, [float(line.get_xydata()[:, 0 if upright else 1].mean()) for line in medians])
    keys = {"min": "whislo", "first_quartile": "q1", "median": "med", "third_quartile": "q3", "max": "whishi"}
    elements: list[Chart] = [
        {
            "label": label,
            "outliers": [float(value) for value in boxes[line].get("fliers", ())],
            **{name: float(boxes[line][key]) for name, key in keys.items()},
        }
        for label, line in zip(names, medians)
    ]
    return {"type": "box_and_whisker", **labels(across, along), "elements": elements}


def bar_chart(axes: Any, containers: list[Any]) -> Chart:
    """Values go along y, whichever way the bars lie."""
    if len({each.orientation for each in containers}) > 1:
        raise Unreadable
    upright = containers[0].orientation != "horizontal"
    across, along = (axes.xaxis, axes.yaxis) if upright else (axes.yaxis, axes.xaxis)
    require_numbers(along)

    def measure(bar: Any) -> tuple[float, float, float, float]:
        """Its middle, its breadth, its base and its length."""
        x, y, width, height = map(float, (bar.get_x(), bar.get_y(), bar.get_width(), bar.get_height()))
        return (x + width / 2, width, y, height) if upright else (y + height / 2, height, x, width)

    series = [[measure(bar) for bar in each] for each in containers]
    places = [[bar[0] for bar in bars] for bars in series]
    side_by_side = len(series) > 1 and all(
        len(left) == len(right) and all(math.isclose(abs(b[0] - a[0]), abs(a[1])) for a, b in zip(left, right))
        for left, right in zip(series, series[1:])
    )
    if side_by_side and len(series[0]) > 1:
        places = [[sum(cluster) / len(cluster) for cluster in zip(*places)]] * len(series)
    elements = [
        {"label": name, "group": group(number, container, container[0]), "value": length_of(length, bars[0][2])}
        for number, (container, bars) in enumerate(zip(containers, series))
        for name, (_, _, _, length) in zip(names_at(across, places[number]), bars)
    ]
    return {"type": "bar", **labels(across, along), "elements": elements}


def length_of(length: float, first_base: float) -> float | None:
    """Matplotlib adds the first bar's base to each length and takes it away again, which spoils the last digits."""
    if not math.isfinite(length):
        return None
    if not first_base or not math.isfinite(first_base) or length.is_integer():
        return length
    return round(length, 14 - math.floor(math.log10(abs(first_base) + abs(length))))


def point_chart(kind: str, axes: Any, series: list[tuple[Any, Any]]) -> Chart:
    """A coordinate that is missing or infinite is null, and a point with no coordinate is left out."""
    if sum(len(points) for _, points in series) > MOST_POINTS:
        raise Unreadable
    numpy = sys.modules["numpy"]
    drawn = [numpy.ma.masked_invalid(points).tolist() for _, points in series]
    found: Chart = {"type": kind, **labels(axes.xaxis, axes.yaxis)}
    readers = []
    for at, (name, axis) in enumerate((("x", axes.xaxis), ("y", axes.yaxis))):
        places = [point[at] for points in drawn for point in points if point[at] is not None]
        found[f"{name}_scale"], read = scale(axis, places)
        marks = ticks(axis)
        found[f"{name}_ticks"], found[f"{name}_tick_labels"] = list(map(read, marks)), list(marks.values())
        readers.append(read)
    found["elements"] = [
        {
            "label": group(number, artist),
            "points": [
                [None if place is None else read(place) for read, place in zip(readers, point)]
                for point in points
                if point != [None, None]
            ],
        }
        for number, ((artist, _), points) in enumerate(zip(series, drawn))
    ]
    return found
