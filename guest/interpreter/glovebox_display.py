"""Turns Python's values into text, tables and pictures. It imports no library that the cells have not."""

from __future__ import annotations

import base64
import importlib.machinery
import io
import json
import os
import sys
from types import ModuleType
from typing import Any, Callable, Sequence

import glovebox_e2b

MOST_ROWS = 10_000
MOST_CELLS = 100_000
LONGEST_TEXT = 1 << 20
METHODS = {
    "text/html": "_repr_html_",
    "text/markdown": "_repr_markdown_",
    "text/latex": "_repr_latex_",
    "image/svg+xml": "_repr_svg_",
    "image/png": "_repr_png_",
    "image/jpeg": "_repr_jpeg_",
    "application/pdf": "_repr_pdf_",
    "application/json": "_repr_json_",
    "application/javascript": "_repr_javascript_",
}

emit: Callable[[dict[str, object]], None]


def install(sink: Callable[[dict[str, object]], None]) -> None:
    global emit
    emit = sink
    os.environ.setdefault("MPLBACKEND", "agg")
    sys.meta_path.insert(0, ShowHere())


def display(*values: Any, raw: bool = False, **_: object) -> None:
    """Shows values among the cell's results. With raw, each is a dict of forms by media type."""
    for value in values:
        if raw:
            publish(value, main=False, table=None)
        else:
            show(value, main=False)


def show(value: Any, main: bool) -> None:
    forms: dict[str, object] = {"text/plain": repr(value)}
    table = None
    if is_a(value, "matplotlib.figure", "Figure"):
        picture = io.BytesIO()
        value.savefig(picture, format="png", bbox_inches="tight")
        forms["image/png"] = picture.getvalue()
        if glovebox_e2b.ACTIVE:
            forms[glovebox_e2b.CHART] = glovebox_e2b.chart(value)
        if "matplotlib.pyplot" in sys.modules:
            sys.modules["matplotlib.pyplot"].close(value)
    elif type(value) in (dict, list):
        forms["application/json"] = value
    elif not isinstance(value, type):
        bundle = ask(value, "_repr_mimebundle_", include=None, exclude=None)
        forms.update({kind: ask(value, method) for kind, method in METHODS.items()})
        forms.update(bundle if isinstance(bundle, dict) else {})
        if is_a(value, "pandas", "DataFrame") or is_a(value, "pandas", "Series"):
            table = tabulate(value if value.ndim == 2 else value.to_frame())
    publish(forms, main, table)


def is_a(value: object, module: str, name: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def ask(value: object, method: str, **arguments: object) -> object:
    """One form of a value, or None: a form that fails must not cost the others."""
    try:
        form = getattr(type(value), method)(value, **arguments)
        return form[0] if isinstance(form, tuple) else form
    except Exception:
        return None


def publish(forms: dict[str, object], main: bool, table: object) -> None:
    formats = {}
    for kind, form in forms.items():
        if isinstance(form, bytes):
            formats[kind] = base64.b64encode(form).decode()
        elif isinstance(form, str) and not kind.endswith("json"):
            formats[kind] = form
        elif form is not None:
            try:
                formats[kind] = json.dumps(form, allow_nan=False)
            except (TypeError, ValueError, RecursionError):
                pass  # Its text stands for it.
    text = formats.pop("text/plain", "")
    text = text if len(text) <= LONGEST_TEXT else text[:LONGEST_TEXT] + "..."
    emit({"main": main, "text": text, "formats": formats, "table": table})


def tabulate(frame: Any) -> dict[str, object]:
    """An index that holds names or labels comes first, as columns."""
    head = frame.iloc[: min(MOST_ROWS, MOST_CELLS // max(1, frame.shape[1] + frame.index.nlevels))]
    labelled = head.index.dtype.kind not in "iu" or head.index.name is not None
    levels = range(head.index.nlevels if labelled else 0)
    names = [head.index.names[level] or "index" for level in levels] + list(head.columns)
    columns = [head.index.get_level_values(level) for level in levels] + [column for _, column in head.items()]
    rows = [[plain(item) for item in row] for row in zip(*(column.tolist() for column in columns))]
    return {"columns": [str(name) for name in names], "rows": rows, "totalRows": len(frame)}


def plain(item: Any) -> object:
    if is_a(item, "numpy", "number") or is_a(item, "numpy", "bool_"):
        item = item.item()
    if sys.modules["pandas"].isna(item) is True:
        return None
    if isinstance(item, str) or (isinstance(item, int) and abs(item) < 2**63):
        return item
    if isinstance(item, float) and abs(item) != float("inf"):
        return item
    return item.isoformat() if hasattr(item, "isoformat") else str(item)


def show_plots(*_: object, **__: object) -> None:
    pyplot = sys.modules.get("matplotlib.pyplot")
    if pyplot:
        for number in pyplot.get_fignums():
            show(pyplot.figure(number), main=False)


def close_plots() -> None:
    """What a failed cell left half drawn must not show up in the next."""
    pyplot = sys.modules.get("matplotlib.pyplot")
    if pyplot:
        pyplot.close("all")


class ShowHere:
    """Redirects the functions that would open a window, as their modules are imported."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        if name not in ("matplotlib.pyplot", "matplotlib.figure", "PIL.Image"):
            return None
        spec = importlib.machinery.PathFinder.find_spec(name, path, target)
        loader: Any = spec and spec.loader
        if loader:
            load = loader.exec_module

            def load_and_redirect(module: Any) -> None:
                load(module)
                if name == "matplotlib.pyplot":
                    module.show = show_plots
                else:
                    owner = module.Image if name == "PIL.Image" else module.Figure
                    owner.show = lambda value, *_, **__: show(value, main=False)
                    if glovebox_e2b.ACTIVE and name == "PIL.Image":
                        glovebox_e2b.show_saved(owner, display)
                    elif glovebox_e2b.ACTIVE:
                        glovebox_e2b.remember_boxes(sys.modules["matplotlib.axes"].Axes)

            loader.exec_module = load_and_redirect
        return spec
