"""Which of a file's columns is the target, which holds the groups, and which are left out."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import pandas as pd

from ...errors import InputError, unknown
from ...labels import list_some
from ..classes import TARGET_NAMES, why_no_target
from .columns import ids
from .columns.dates import holds_dates
from .columns.numerals import has_fractions
from .layout import has_class_first, holds_numbers
from .raw import NO_DEFAULT, Raw

Column = str | int
Columns = Column | Sequence[Column]


class Wanted(NamedTuple):
    """Columns, as the user gave them."""

    target: Column | None
    groups: Columns | None
    drop: Columns
    keep: Columns
    text: Columns


class Roles(NamedTuple):
    """Columns, by name."""

    target: str
    groups: str | None
    dropped: list[str]
    text: list[str]
    by_position: bool  # neither the user nor the file named the target
    warnings: list[str]


def names_of(raw: Raw) -> list[str]:
    """Give the columns names that all differ, with none empty."""
    names = [unicodedata.normalize("NFC", k) or f"column {j}" for j, k in enumerate(raw.frame, 1)]
    counts = Counter(names)
    return [f"{name} ({j})" if counts[name] > 1 else name for j, name in enumerate(names, 1)]


def find_roles(wanted: Wanted, raw: Raw, tested: Raw | None) -> Roles:
    """Give each column its role, and add to the notes."""
    names = names_of(raw)
    known = set(map(key_of, names))
    further = [name for name in names_of(tested) if key_of(name) not in known] if tested else []
    dropped = [_find(column, [*names, *further]) for column in as_list(wanted.drop)]
    text = [_find(column, [*names, *further]) for column in as_list(wanted.text)]
    kept = [_find(column, names) for column in as_list(wanted.keep)]
    groups = _find_groups(wanted.groups, names)
    target = None if wanted.target is None else _find(wanted.target, names)
    _check_one_role(target, groups, dropped, kept)
    if target is None and raw.target == NO_DEFAULT:
        raise InputError("It has no clear target. Choose one with --target.")
    if target is None and raw.target is not None and names[raw.target] not in (*dropped, groups):
        target = names[raw.target]
    dropped += [names[j] for j in raw.unused if names[j] not in (target, *dropped, *text, *kept)]
    dropped = [name for name in dropped if name != groups]
    if dropped:
        raw.notes.append(f"Dropped: {', '.join(dropped)}.")

    frame = raw.frame.set_axis(names, axis=1)
    decided = {target, groups, *dropped, *kept, *(names[j] for j in [*raw.dates, *raw.faults])}
    undecided = [name for name in names if name not in decided and not raw.declares_features]
    row_ids = _row_ids(raw, frame, [name for name in undecided if name not in text], target)
    warnings = []
    if row_ids:
        warnings.append(
            f"Left out, as ids: {list_some(row_ids)}. --keep (keep=) makes one a feature."
        )
    left = [name for name in names if name not in (*dropped, *row_ids, groups)]
    if len(left) < 2:
        raise InputError(" ".join(["No feature is left beside the target.", *warnings]))
    raw.notes.extend(warnings)

    by_position = target is None
    if target is None:
        candidates = [name for name in left if name not in kept] or left
        target = _default_target(raw, frame, candidates, text)
        warnings += _doubts_of_target(target, candidates)
    features = [name for name in undecided if name not in (target, *row_ids)]
    if repeating := [name for name in features if ids.is_repeating_id(frame, name)]:
        raise ids.UndecidedId.of(repeating)
    _check_ids_do_not_recur(frame[row_ids], _columns_by_key(tested) if tested and row_ids else {})
    if by_position and target not in text:
        _check_default_target(raw, frame, target)
    return Roles(target, groups, dropped + row_ids, text, by_position, warnings)


def _find_groups(wanted: Columns | None, names: list[str]) -> str | None:
    found = list(dict.fromkeys(_find(column, names) for column in as_list(wanted)))
    if len(found) > 1:
        raise ids.UndecidedId(
            f"The groups are one column, but --groups names several of this file's: "
            f"{list_some(found)}. Give the one that holds the others whole."
        )
    return found[0] if found else None


def _columns_by_key(raw: Raw) -> dict[str, pd.Series]:
    return {key_of(name): raw.frame.iloc[:, j] for j, name in enumerate(names_of(raw))}


def _check_ids_do_not_recur(distinct: pd.DataFrame, tested: Mapping[str, pd.Series]) -> None:
    """Refuse an id that is written once in the training file, yet belongs to several rows."""
    for name in distinct:
        test = tested.get(key_of(name))
        if test is not None and ids.recurs_in_test_set(distinct[name], test):
            raise ids.UndecidedId.of([name], "an id that repeats in the test file")
        if ids.heads_runs_of_rows(distinct[name]):
            raise ids.UndecidedId(
                f"{name!r} is an id with many empty cells, which may belong to the id above them, "
                "as merged cells do. If so, write it in every row and name it in --groups. "
                "Otherwise name it in --drop (groups= or drop= in Python and TOML)."
            )


def _check_default_target(raw: Raw, frame: pd.DataFrame, name: str) -> None:
    """Refuse dates or an id, which are seldom the classes though they come last."""
    if raw.declares_features:
        return
    if _is_dates(raw, frame[name]):
        raise InputError(
            f"The last column, {name!r}, holds dates. Choose the column of classes with --target."
        )
    if ids.is_repeating_id(frame, name) and not ids.names_classes(name):
        undecided = ids.UndecidedId.of([name])
        raise ids.UndecidedId(f"{undecided} If it holds the classes, name it in --target.")


def _is_dates(raw: Raw, column: pd.Series) -> bool:
    return names_of(raw).index(column.name) in raw.dates or holds_dates(column)


def _check_one_role(
    target: str | None, groups: str | None, dropped: list[str], kept: list[str]
) -> None:
    if target is not None and target in (*dropped, groups):
        other = "the groups" if target == groups else "dropped"
        raise InputError(f"{target!r} is both the target and {other}.")
    for name in set(kept) & {*dropped, groups}:
        other = "the groups" if name == groups else "dropped"
        raise InputError(f"{name!r} is both kept as a feature and {other}.")


def _row_ids(raw: Raw, frame: pd.DataFrame, names: list[str], target: str | None) -> list[str]:
    """Find those of `names` that only tell the rows apart."""
    first = frame.columns[0]
    found = [name for name in names if ids.is_row_id(frame[name], is_first=name == first)]
    # pandas and R write their index without a name. It repeats where tables were joined.
    if raw.frame.columns[0] in ("", "Unnamed: 0") and first in set(names) - set(found):
        is_class = target is None and has_class_first(frame[first], frame.iloc[:, -1])
        if not is_class and not has_fractions(frame[first]):
            found.insert(0, first)
    return found


def _default_target(raw: Raw, frame: pd.DataFrame, names: list[str], text: list[str]) -> str:
    """Take the last of `names`, unless it holds no classes and one other clearly does."""
    first = names[0]
    last = names[-1]
    column = frame[last].astype("category") if last in text else frame[last]
    if _may_be_classes(column) and (last in text or not _is_dates(raw, column)):
        return last
    named = _named_as_target(names)
    if len(named) == 1:
        target = named[0]
    elif not named and _starts_with_class(raw, frame[names]):
        target = first
    else:
        return last
    if target != last:
        raw.notes.append(
            f"The target is {target!r}, as the last column, {last!r}, holds no classes."
        )
    return target


def _doubts_of_target(target: str, names: list[str]) -> list[str]:
    named = _named_as_target(names)
    if len(named) != 1 or named == [target]:
        return []
    return [
        f"The target is the last column, {target!r}, and {named[0]!r} is a feature. "
        "If that is wrong, give --target."
    ]


def _named_as_target(names: list[str]) -> list[str]:
    return [name for name in names if name.strip().casefold() in TARGET_NAMES]


def _may_be_classes(column: pd.Series) -> bool:
    if column.dtype == "category" or not holds_numbers(column):
        return not why_no_target(column)
    numbers = pd.to_numeric(column, errors="coerce")
    if numbers.nunique() < 2:  # they have a unit or decimal commas
        return not has_fractions(column) and not why_no_target(column)
    return not why_no_target(numbers)


def _starts_with_class(raw: Raw, frame: pd.DataFrame) -> bool:
    """Tell whether classes come before measurements, as in the UCR archive and some of UCI's."""
    first = frame.iloc[:, 0]
    last = frame.iloc[:, -1]
    if raw.frame.columns[0] in ("", "Unnamed: 0") and has_class_first(first, last):
        return True
    if not _may_be_classes(first) or last.nunique() < 2:
        return False
    # Under a name of its own, a column of words or of ages is likelier a feature.
    is_numbered = pd.to_numeric(first.astype(object), errors="coerce").min() in (-1, 0, 1)
    if raw.has_header and not is_numbered:
        return False
    others = (column for _, column in frame.iloc[:, 1:].items())
    return all(holds_numbers(column) and not _may_be_classes(column) for column in others)


def as_list(columns: Columns | None) -> list[Column]:
    if columns is None:
        return []
    return [columns] if isinstance(columns, Column) else list(columns)


def key_of(name: str) -> str:
    return re.sub(r"[\s_-]+", " ", unicodedata.normalize("NFKC", name).casefold()).strip()


def matches(wanted: Column, names: list[str]) -> list[str]:
    """Find the columns that a name fits, or a position such as 3, "3" or "#3"."""
    text = str(wanted).strip()
    position = _position(text) or 0
    placed = names[position - 1 : position] if position > 0 else []
    if isinstance(wanted, int):
        return placed
    named = [name for name in names if name == text]
    named = named or [name for name in names if key_of(name) == key_of(text)]
    return list(dict.fromkeys(named + placed))


def _position(text: str) -> int | None:
    return int(text.lstrip("#")) if re.fullmatch(r"#?-?\d+", text) else None


def _find(wanted: Column, names: list[str]) -> str:
    text = str(wanted).strip()
    found = matches(wanted, names)
    if len(found) > 1:
        choices = " or ".join(f"'#{names.index(name) + 1}'" for name in found)
        raise InputError(f"{text!r} fits more than one column. Give its position, as {choices}.")
    if found:
        return found[0]
    if (position := _position(text)) is not None:
        raise InputError(f"There is no column {position}: positions run from 1 to {len(names)}.")
    raise unknown("column", text, names)
