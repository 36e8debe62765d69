"""Which of a file's columns is the target, which holds the groups, and which are left out."""

import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from ...errors import InputError, unknown
from ..classes import TARGET_NAMES, why_no_target
from .layout import has_class_first, has_fractions
from .raw import NO_DEFAULT, Raw

Column = str | int


class Wanted(NamedTuple):
    """Columns, as the user gave them."""

    target: Column | None
    groups: Column | None
    drop: Column | Sequence[Column]
    text: Column | Sequence[Column]


class Roles(NamedTuple):
    """Columns, by name."""

    target: str
    groups: str | None
    dropped: list[str]
    text: list[str]
    by_position: bool  # the target is merely the last column


def names_of(raw: Raw) -> list[str]:
    """All different, and none empty."""
    names = [unicodedata.normalize("NFC", k) or f"column {j}" for j, k in enumerate(raw.frame, 1)]
    counts = Counter(names)
    return [f"{name} ({j})" if counts[name] > 1 else name for j, name in enumerate(names, 1)]


def find_roles(wanted: Wanted, raw: Raw, further: Sequence[str] = ()) -> Roles:
    """Adds to the notes. `further` are the columns that only the test set has."""
    names = names_of(raw)
    dropped, text = (
        [_find(each, [*names, *further]) for each in ([k] if isinstance(k, Column) else k)]
        for k in (wanted.drop, wanted.text)
    )
    target, groups = (None if each is None else _find(each, names) for each in wanted[:2])
    if target is not None and target in (*dropped, groups):
        other = "the groups" if target == groups else "dropped"
        raise InputError(f"{target!r} is both the target and {other}.")
    if target is None and raw.target == NO_DEFAULT:
        raise InputError("It has no clear target. Choose one with --target.")
    if target is None and raw.target is not None and names[raw.target] not in (*dropped, groups):
        target = names[raw.target]
    dropped += [names[j] for j in raw.unused if names[j] not in (target, *dropped, *text)]
    dropped = [name for name in dropped if name != groups]
    unnamed_first = raw.frame.columns[0] in ("", "Unnamed: 0")
    if unnamed_first and names[0] not in (target, groups, *dropped, *text):
        first, last = (raw.frame.iloc[:, j] for j in (0, -1))
        if target is None and has_class_first(first, last):
            target = names[0]
        elif not has_fractions(first):
            dropped.append(names[0])
            raw.notes.append("The unnamed first column is an index.")
    if dropped:
        raw.notes.append(f"Dropped: {', '.join(dropped)}.")
    if len(left := [name for name in names if name not in (*dropped, groups)]) < 2:
        raise InputError("No feature is left beside the target.")
    return Roles(left[-1] if target is None else target, groups, dropped, text, target is None)


def with_usable_target(roles: Roles, frame: pd.DataFrame, notes: list[str], file: str) -> Roles:
    """The one column named class, label or target stands in for a last one that cannot be it."""
    named = [k for k in frame if k.strip().casefold() in TARGET_NAMES and k != roles.groups]
    if not roles.by_position or len(named) != 1 or named == [roles.target]:
        return roles
    if why_no_target(frame[roles.target]):
        last = roles.target
        notes.append(f"The target is {named[0]!r}, as the last column, {last!r}, holds no classes.")
        return roles._replace(target=named[0])
    warnings.warn(
        f"{file}: The target is the last column, {roles.target!r}, and {named[0]!r} is a feature. "
        "If that is wrong, give --target.",
        stacklevel=1,
    )
    return roles


def key_of(name: str) -> str:
    return re.sub(r"[\s_-]+", " ", unicodedata.normalize("NFKC", name).casefold()).strip()


def _find(wanted: Column, names: list[str]) -> str:
    """A column by name, or by position as 3, "3" or "#3"."""
    text = str(wanted).strip()
    named = [name for name in names if name == text] or [
        name for name in names if key_of(name) == key_of(text)
    ]
    position = int(text.lstrip("#")) if re.fullmatch(r"#?-?\d+", text) else None
    placed = names[position - 1 : position] if position and position > 0 else []
    found = list(dict.fromkeys(placed if isinstance(wanted, int) else named + placed))
    if len(found) > 1:
        choices = " or ".join(f"'#{names.index(name) + 1}'" for name in found)
        raise InputError(f"{text!r} fits more than one column. Give its position, as {choices}.")
    if not found and position is not None:
        raise InputError(f"There is no column {position}: positions run from 1 to {len(names)}.")
    if not found:
        raise unknown("column", text, names)
    return found[0]
