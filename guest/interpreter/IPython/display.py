"""The most used names of IPython's display module."""

from __future__ import annotations

from pathlib import Path

from glovebox_display import display

__all__ = ["HTML", "JSON", "SVG", "Image", "Latex", "Markdown", "display"]


class Shown:
    kind: str

    def __init__(self, data: object = None, filename: str | None = None, **_: object) -> None:
        self.data = data if filename is None else Path(filename).read_text()

    def _repr_mimebundle_(self, **_: object) -> dict[str, object]:
        return {self.kind: self.data, "text/plain": f"<{type(self).__name__}>"}


class HTML(Shown):
    kind = "text/html"


class Markdown(Shown):
    kind = "text/markdown"


class Latex(Shown):
    kind = "text/latex"


class SVG(Shown):
    kind = "image/svg+xml"


class JSON(Shown):
    kind = "application/json"


class Image(Shown):
    def __init__(self, data: bytes | str | Path = b"", filename: str | None = None, **_: object) -> None:
        source = filename or data
        content = source if isinstance(source, bytes) else Path(source).read_bytes()
        self.kind = "image/jpeg" if content.startswith(b"\xff\xd8") else "image/png"
        self.data = content
