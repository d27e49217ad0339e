"""Reads an OpenAPI document, and prints each fact that a client can rely on as a line, so that two can be compared."""

import json
import sys
from collections.abc import Iterator

PROSE = ("summary", "description")


def facts(path: str, node: object) -> Iterator[str]:
    if isinstance(node, dict):
        for key, value in node.items():
            if path != "/info" and not (key in PROSE and isinstance(value, str)):
                yield from facts(f"{path}/{key}", value)
    elif isinstance(node, list):
        for item in node:
            name = item.get("name", "") if isinstance(item, dict) else ""
            yield from facts(f"{path}[{name}]", item)
    else:
        yield f"{path} = {node}"


print("\n".join(facts("", json.load(sys.stdin))))
