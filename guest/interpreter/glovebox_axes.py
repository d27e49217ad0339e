"""Reads what the places on a matplotlib axis stand for. It raises Unreadable rather than guess."""

from __future__ import annotations

import functools
import math
import re
import sys
import weakref
from typing import Any, Callable, Sequence

from glovebox_tables import duration, title

# By an axis's formatter, the labels of the rows that pandas plotted on it. They are None if its lines disagree on them.
row_labels: weakref.WeakKeyDictionary[Any, list[str] | None] = weakref.WeakKeyDictionary()


class Unreadable(Exception):
    pass


def remember_rows(plotting: Any) -> None:
    """pandas plots a labelled index by row number, and keeps only the labels that fall on ticks."""
    finish = plotting.LinePlot._post_plot_logic

    def finish_and_note(self: Any, axes: Any, data: Any) -> None:
        before = axes.xaxis.get_major_formatter()
        finish(self, axes, data)
        if axes.xaxis.get_major_formatter() is not before:
            labels = list(map(title, data.index))
            row_labels[axes.xaxis.get_major_formatter()] = labels if row_labels.get(before, labels) == labels else None

    plotting.LinePlot._post_plot_logic = finish_and_note


def kind_of(thing: object) -> str:
    return type(thing).__name__


def ticks(axis: Any) -> dict[float, str]:
    """From the formatter, since an axis that is shared hides its labels."""
    places = axis.get_ticklocs()
    return dict(zip(map(float, places), map(str, axis.get_major_formatter().format_ticks(places))))


def named_ticks(axis: Any) -> dict[float, str]:
    """The ticks, if the plot gave them their labels."""
    formatter = axis.get_major_formatter()
    given = kind_of(formatter) == "FixedFormatter" or isinstance(getattr(formatter, "func", None), functools.partial)
    return ticks(axis) if given and kind_of(axis.get_major_locator()) == "FixedLocator" else {}


def scale(axis: Any, places: Sequence[float] = ()) -> tuple[str, Callable[[float], object]]:
    """The kind of an axis with data at these places, and what a place on it stands for."""
    converter = kind_of(axis.get_converter() if hasattr(axis, "get_converter") else axis.converter)
    # pandas marks the axis on which it drew, but not the others that share it.
    shared = axis.axes.get_shared_x_axes().get_siblings(axis.axes) if axis is axis.axes.xaxis else []
    frequency = next((each.freq for each in shared if getattr(each, "freq", None) is not None), None)
    formatter = axis.get_major_formatter()
    if kind_of(formatter) == "TimeSeries_TimedeltaFormatter":
        unit = getattr(formatter, "unit", "ns")
        return "categorical", lambda place: duration(sys.modules["numpy"].timedelta64(round(place), unit))
    if frequency is not None:
        is_date = not {"Q", "/"} & set(period(0, frequency))
        return "datetime" if is_date else "categorical", lambda place: period(place, frequency)
    if "Date" in converter or converter == "PeriodConverter":
        return "datetime", lambda place: moment(place, axis)
    if converter in ("StrCategoryConverter", "TimeConverter"):
        return "categorical", formatter
    if converter not in ("NoneType", "DecimalConverter"):
        raise Unreadable
    if places and formatter in row_labels:
        names = dict(enumerate(row_labels[formatter] or ()))
        if not names.keys() >= set(places):
            raise Unreadable
        return "categorical", lambda place: names.get(round(place), "") if abs(place - round(place)) < 1e-9 else ""
    given = named_ticks(axis)
    numbers = all(name in ("", str(place), f"{place:.15g}") for place, name in given.items())
    if places and not numbers and all(given.get(place) for place in places):
        return "categorical", given.get
    return axis.get_scale(), float


def period(place: float, frequency: object) -> str:
    """A period of more than a day goes by its name, since pandas does not keep which of its days was plotted."""
    if place != math.floor(place) or abs(place) > 2**53:
        raise Unreadable
    found = sys.modules["pandas"].Period(ordinal=int(place), freq=frequency)
    return str(found.start_time.isoformat() if re.match(r"\d+-\d+-\d+( |$)", str(found)) else found)


def moment(place: float, axis: Any) -> object:
    """A time that was plotted without a zone is given without one."""
    zone = axis.units if hasattr(axis.units, "utcoffset") else None
    time = sys.modules["matplotlib.dates"].num2date(place, zone or "UTC")
    return (time if zone else time.replace(tzinfo=None)).isoformat()
