"""Parses the TOML, JSON and YAML files that we read, within the limits in docs/run-folder.md.

Each function raises ValueError, with the cause, for a document that is malformed or past a limit.
"""

import contextlib
import json
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

MAX_DEPTH = 100
MAX_VALUES = 2_000_000
MAX_WRITTEN_BYTES = 10**6  # of a study or a cluster profile
MAX_JSON_BYTES = 50 * 10**6

_TOO_DEEP = f"It is nested too deeply: the limit is {MAX_DEPTH} levels."
_KEY_PART = r"""\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_DEEP_KEY = re.compile(f"(?:{_KEY_PART}){{{MAX_DEPTH}}}")


def read_toml(path: Path) -> dict[str, Any]:
    text = read_bounded(path, MAX_WRITTEN_BYTES).decode("utf-8-sig")
    # tomllib needs time and memory in the square of a dotted key's length.
    if _DEEP_KEY.search(text):
        raise ValueError(_TOO_DEEP)
    with refusing_recursion():
        document = tomllib.loads(text)
    check_extent(document, _members)
    return document


def read_json(path: Path) -> Any:
    return parse_json(read_bounded(path, MAX_JSON_BYTES))


def parse_json(text: str | bytes) -> Any:
    with refusing_recursion():
        document = json.loads(text)
    check_extent(document, _members)
    return document


def read_bounded(path: Path, limit: int) -> bytes:
    with open(path, "rb") as file:
        content = file.read(limit + 1)
    if len(content) > limit:
        raise ValueError(f"It is too large: the limit is {limit // 10**6} MB.")
    return content


@contextlib.contextmanager
def refusing_recursion() -> Iterator[None]:
    try:
        yield
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None


def check_extent(root: Any, members_of: Callable[[Any], Iterable[Any]]) -> None:
    """Refuse a tree that is too deep or too large. A shared branch counts each time it is used."""
    waiting = [(root, 0)]
    count = 0
    while waiting:
        value, depth = waiting.pop()
        if depth > MAX_DEPTH:
            raise ValueError(_TOO_DEEP)
        for member in members_of(value):
            count += 1
            if count > MAX_VALUES:
                raise ValueError(f"It holds too many values: the limit is {MAX_VALUES:,}.")
            waiting.append((member, depth + 1))


def _members(value: Any) -> Iterable[Any]:
    if isinstance(value, dict):
        return value.values()
    if isinstance(value, list):
        return value
    return ()
