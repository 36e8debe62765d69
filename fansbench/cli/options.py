"""Parses the text of options."""

import ast
import contextlib
import re
from typing import Any

from ..errors import InputError


def parse_assignments(option: str, texts: list[str]) -> dict[str, str]:
    """Read each NAME=VALUE that an option was given."""
    assignments = {}
    for text in texts:
        name, equals, value = text.partition("=")
        name = name.strip()
        if not (name and equals):
            raise InputError(f"{option} takes NAME=VALUE, not {text!r}.")
        if name in assignments:
            raise InputError(f"{option} has {name!r} twice. Separate several values by commas.")
        assignments[name] = value.strip()
    return assignments


def split_items(*texts: str) -> list[str]:
    """Split at the commas that are not inside brackets, as in (10,10),(20,)."""
    items = re.findall(r"(?:[(\[].*?[)\]]|[^,])+", ",".join(texts))
    return [item.strip() for item in items if item.strip()]


def parse_value(text: str) -> Any:
    """Read a Python literal, or true or false. Anything else stays text."""
    with contextlib.suppress(ValueError, SyntaxError, RecursionError, MemoryError):
        return ast.literal_eval(text)
    return {"true": True, "false": False}.get(text.lower(), text)
