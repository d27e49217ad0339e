"""Turns a pandas frame into columns and rows of JSON's own values."""

from __future__ import annotations

import datetime
import math
import sys
from typing import Any

MOST_ROWS = 10_000
MOST_CELLS = 100_000


def tabulate(frame: Any) -> dict[str, object] | None:
    """The index comes first, as columns, unless it only counts the rows."""
    frame = frame if frame.ndim == 2 else frame.to_frame()
    width = frame.shape[1] + frame.index.nlevels
    if width > MOST_CELLS:
        return None
    head = frame.iloc[: min(MOST_ROWS, MOST_CELLS // width)]
    columns = index_columns(head.index) + [(name, column.tolist()) for name, column in head.items()]
    rows = [[plain(items[at]) for _, items in columns] for at in range(len(head))]
    return {"columns": [title(name) for name, _ in columns], "rows": rows, "totalRows": len(frame)}


def index_columns(index: Any) -> list[tuple[object, list[Any]]]:
    if hasattr(index, "levels"):
        # By codes, since pandas turns a level of integers into floats where one is missing.
        index = index.remove_unused_levels()
        levels = [level.tolist() + [None] for level in index.levels]
        return [
            (f"level_{at}" if name is None else name, [levels[at][code] for code in index.codes[at]])
            for at, name in enumerate(index.names)
        ]
    labels = index.tolist()
    counts = index.name is None and all(type(label) is int and label == at for at, label in enumerate(labels))
    return [] if counts else [("index" if index.name is None else index.name, labels)]


def title(name: Any) -> str:
    if isinstance(name, tuple):
        return "(" + ", ".join(map(title, name)) + ")"
    return str(name) if plain(name) is None else str(plain(name))


def plain(item: Any) -> object:
    numpy, pandas = sys.modules["numpy"], sys.modules["pandas"]
    if isinstance(item, str):
        return item
    if pandas.isna(item) is True:
        return None
    if isinstance(item, (datetime.timedelta, numpy.timedelta64)):
        return duration(item)
    if isinstance(item, (numpy.number, numpy.bool_, numpy.ndarray)):
        item = item.tolist()
    if isinstance(item, int) and -(2**63) <= item < 2**63 or isinstance(item, float) and math.isfinite(item):
        return item
    if isinstance(item, (datetime.date, datetime.time)):
        return item.isoformat()
    return repr(item) if isinstance(item, bytes) else str(item)


def duration(length: object) -> str:
    """In ISO 8601. pandas would give a negative one as negative days and positive hours, which readers mistake."""
    delta = sys.modules["pandas"].Timedelta(length)
    return f"{'-' if delta.days < 0 else ''}{abs(delta).isoformat()}"
