"""Decides which of a file's columns is the target, which holds groups, and which are dropped."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from ....errors import InputError, unknown
from ....labels import list_some
from ...classes import TARGET_NAMES, may_be_target
from ..raw import NO_CLEAR_TARGET, RawTable
from . import ids
from .cells import has_class_first, holds_numbers
from .dates import holds_dates
from .numerals import has_fractions

Column = str | int
Columns = Column | Sequence[Column]

_UNNAMED = ("", "Unnamed: 0")  # as pandas and R write their index


class ColumnOptions(NamedTuple):
    """The options of a `DataFile` that pick columns, by name or by position."""

    target: Column | None
    groups: Columns | None
    drop: Columns
    keep: Columns
    text: Columns


class Roles(NamedTuple):
    """The names of the columns that have a role other than that of an ordinary feature."""

    target: str
    groups: str | None
    dropped: list[str]
    text: list[str]
    target_is_default: bool  # neither the user nor the file named the target
    warnings: list[str]


def unique_names(raw: RawTable) -> list[str]:
    """Give the columns names that all differ, with none empty."""
    names = []
    for position, name in enumerate(raw.frame, 1):
        names.append(unicodedata.normalize("NFC", name) or f"column {position}")
    counts = Counter(names)
    return [f"{name} ({j})" if counts[name] > 1 else name for j, name in enumerate(names, 1)]


def find_roles(options: ColumnOptions, raw: RawTable, raw_test: RawTable | None) -> Roles:
    """Give each column its role, and add to the notes."""
    names = unique_names(raw)
    frame = raw.frame.set_axis(names, axis=1)

    # First come the roles that the user gives, and then those that the file declares.
    all_names = list(names)
    if raw_test is not None:
        keys = set(map(key_of, names))
        all_names += [name for name in unique_names(raw_test) if key_of(name) not in keys]
    dropped = [_find(column, all_names) for column in as_list(options.drop)]
    text = [_find(column, all_names) for column in as_list(options.text)]
    kept = [_find(column, names) for column in as_list(options.keep)]
    groups = _find_groups(options.groups, names)
    target = None if options.target is None else _find(options.target, names)
    _check_one_role(target, groups, dropped, kept)
    if target is None and raw.target == NO_CLEAR_TARGET:
        raise InputError("It has no clear target. Choose one with --target.")
    if target is None and raw.target is not None and names[raw.target] not in (*dropped, groups):
        target = names[raw.target]
    dropped += [names[j] for j in raw.unused if names[j] not in (target, *dropped, *text, *kept)]
    dropped = [name for name in dropped if name != groups]
    if dropped:
        raw.notes.append(f"Dropped: {', '.join(dropped)}.")

    # Any other column may be an id.
    decided = {target, groups, *dropped, *kept, *(names[j] for j in [*raw.dates, *raw.errors])}
    undecided = [name for name in names if name not in decided and not raw.declares_features]
    row_ids = _row_ids(raw, frame, [name for name in undecided if name not in text], target)
    warnings = []
    if row_ids:
        warnings.append(
            f"Left out, as ids: {list_some(row_ids)}. --keep (keep=) makes one a feature."
        )
    remaining = [name for name in names if name not in (*dropped, *row_ids, groups)]
    if len(remaining) < 2:
        raise InputError(" ".join(["No feature is left beside the target.", *warnings]))
    raw.notes.extend(warnings)

    target_is_default = target is None
    if target is None:
        candidates = [name for name in remaining if name not in kept] or remaining
        target = _default_target(raw, frame, candidates, text)
        named = _named_as_target(candidates)
        if len(named) == 1 and named[0] != target:
            warnings.append(
                f"The target is the last column, {target!r}, and {named[0]!r} is a feature. "
                "If that is wrong, give --target."
            )
    features = [name for name in undecided if name not in (target, *row_ids)]
    repeating_ids = [name for name in features if ids.is_repeating_id(frame[name])]
    if repeating_ids:
        raise ids.UndecidedIdError.of(repeating_ids)
    if row_ids:
        _check_ids_do_not_recur(frame[row_ids], raw_test)
    if target_is_default and target not in text and not raw.declares_features:
        _check_default_target(raw, frame[target])
    return Roles(target, groups, dropped + row_ids, text, target_is_default, warnings)


def _find_groups(wanted: Columns | None, names: list[str]) -> str | None:
    found = list(dict.fromkeys(_find(column, names) for column in as_list(wanted)))
    if len(found) > 1:
        raise ids.UndecidedIdError(
            f"The groups are one column, but --groups names several of this file's: "
            f"{list_some(found)}. Give the one that holds the others whole."
        )
    return found[0] if found else None


def _check_ids_do_not_recur(row_ids: pd.DataFrame, raw_test: RawTable | None) -> None:
    """Refuse an id that is written once in the training file, yet belongs to several rows."""
    test_columns = {}
    if raw_test is not None:
        for j, name in enumerate(unique_names(raw_test)):
            test_columns[key_of(name)] = raw_test.frame.iloc[:, j]
    for name, column in row_ids.items():
        test_column = test_columns.get(key_of(name))
        if test_column is not None and ids.recurs_in_test_set(column, test_column):
            raise ids.UndecidedIdError.of([name], "an id that repeats in the test file")
        if ids.may_be_merged_cells(column):
            raise ids.UndecidedIdError(
                f"{name!r} is an id with many empty cells, which may belong to the id above them, "
                "as merged cells do. If so, write it in every row and name it in --groups. "
                "Otherwise name it in --drop (groups= or drop= in Python and TOML)."
            )


def _check_default_target(raw: RawTable, column: pd.Series) -> None:
    """Refuse dates or an id, which are seldom the classes though they come last."""
    name = str(column.name)
    if _is_dates(raw, column):
        raise InputError(
            f"The last column, {name!r}, holds dates. Choose the column of classes with --target."
        )
    if ids.is_repeating_id(column) and not ids.names_classes(name):
        undecided = ids.UndecidedIdError.of([name])
        raise ids.UndecidedIdError(f"{undecided} If it holds the classes, name it in --target.")


def _is_dates(raw: RawTable, column: pd.Series) -> bool:
    return unique_names(raw).index(column.name) in raw.dates or holds_dates(column)


def _check_one_role(
    target: str | None, groups: str | None, dropped: list[str], kept: list[str]
) -> None:
    if target is not None and target in (*dropped, groups):
        other = "the groups" if target == groups else "dropped"
        raise InputError(f"{target!r} is both the target and {other}.")
    for name in set(kept) & {*dropped, groups}:
        other = "the groups" if name == groups else "dropped"
        raise InputError(f"{name!r} is both kept as a feature and {other}.")


def _row_ids(raw: RawTable, frame: pd.DataFrame, names: list[str], target: str | None) -> list[str]:
    """Find those of `names` that only tell the rows apart."""
    first = frame.columns[0]
    found = [name for name in names if ids.is_row_id(frame[name], is_first=name == first)]
    # An unnamed index repeats where tables were joined.
    if raw.frame.columns[0] in _UNNAMED and first in names and first not in found:
        is_class = target is None and has_class_first(frame[first], frame.iloc[:, -1])
        if not is_class and not has_fractions(frame[first]):
            found.insert(0, first)
    return found


def _default_target(raw: RawTable, frame: pd.DataFrame, names: list[str], text: list[str]) -> str:
    """Take the last of `names`, unless it holds no classes and one other clearly does."""
    last = names[-1]
    column = frame[last].astype("category") if last in text else frame[last]
    if _may_be_classes(column) and (last in text or not _is_dates(raw, column)):
        return last
    named = _named_as_target(names)
    if len(named) == 1:
        target = named[0]
    elif not named and _starts_with_class(raw, frame[names]):
        target = names[0]
    else:
        return last
    if target != last:
        raw.notes.append(
            f"The target is {target!r}, as the last column, {last!r}, holds no classes."
        )
    return target


def _named_as_target(names: list[str]) -> list[str]:
    return [name for name in names if name.strip().casefold() in TARGET_NAMES]


def _may_be_classes(column: pd.Series) -> bool:
    if column.dtype == "category" or not holds_numbers(column):
        return may_be_target(column)
    numbers = pd.to_numeric(column, errors="coerce")
    if numbers.nunique() < 2:  # they have a unit or decimal commas
        return not has_fractions(column) and may_be_target(column)
    return may_be_target(numbers)


def _starts_with_class(raw: RawTable, frame: pd.DataFrame) -> bool:
    """Tell whether classes come before measurements, as in the UCR archive and some of UCI's."""
    first = frame.iloc[:, 0]
    last = frame.iloc[:, -1]
    if raw.frame.columns[0] in _UNNAMED and has_class_first(first, last):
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
    """Spell a name so that letter case, spaces, hyphens and underscores make no difference."""
    return re.sub(r"[\s_-]+", " ", unicodedata.normalize("NFKC", name).casefold()).strip()


def matches(wanted: Column, names: list[str]) -> list[str]:
    """Find the columns that a name fits, or a position such as 3, "3" or "#3"."""
    text = str(wanted).strip()
    position = _position(text) or 0
    by_position = names[position - 1 : position] if position > 0 else []
    if isinstance(wanted, int):
        return by_position
    by_name = [name for name in names if name == text]
    if not by_name:
        by_name = [name for name in names if key_of(name) == key_of(text)]
    return list(dict.fromkeys(by_name + by_position))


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
    position = _position(text)
    if position is not None:
        raise InputError(f"There is no column {position}: positions run from 1 to {len(names)}.")
    raise unknown("column", text, names)
