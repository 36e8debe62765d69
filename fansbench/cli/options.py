"""Parses the text of options."""

import ast
import contextlib
import re
from typing import Any

from ..errors import InputError


def assignments(option: str, given: list[str]) -> dict[str, str]:
    result: dict[str, str] = {}
    for each in given:
        name, equals, text = (part.strip() for part in each.partition("="))
        if not (name and equals):
            raise InputError(f"{option} takes NAME=VALUE, not {each!r}.")
        if name in result:
            raise InputError(f"{option} has {name!r} twice. Separate several values by commas.")
        result[name] = text
    return result


def items(text: str) -> list[str]:
    """Split at the commas that are not inside brackets, as in (10,10),(20,)."""
    return [each.strip() for each in re.findall(r"(?:[(\[].*?[)\]]|[^,])+", text) if each.strip()]


def value(text: str) -> Any:
    with contextlib.suppress(ValueError, SyntaxError, RecursionError, MemoryError):
        return ast.literal_eval(text)
    return {"true": True, "false": False}.get(text.lower(), text)
