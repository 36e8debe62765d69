"""Turns a file's columns into features, classes and groups, once each has its role.

A test file is parsed as its training file was, so that a column means the same in both.
"""

import contextlib
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import pandas as pd

from ...column_types import ascends
from ...errors import InputError
from ..classes import MAX_CLASSES
from ..test_sets import LabelledRows, check_same_columns
from .columns.conversion import Converted, check_same_spelling, check_same_units, convert
from .columns.date_spellings import ORDERS
from .columns.dates import ParsedDates, find_dates, read_dates_like
from .columns.numerals import tidy, unit_of
from .columns.roles import Roles, key_of, unique_names
from .raw import RawTable


class TrainingFile(NamedTuple):
    """A file's rows, and how they were parsed. Their groups are still text."""

    raw: RawTable
    roles: Roles
    rows: LabelledRows
    dates: dict[str, ParsedDates]  # those that were text
    converted: Converted


def parse_training_file(
    raw: RawTable, roles: Roles, decimal: str | None, date_order: str | None
) -> TrainingFile:
    frame = _select_columns(raw, unique_names(raw), roles)
    dates = {}
    if not raw.declares_features:
        features = set(frame) - {roles.target, roles.groups, *roles.text}
        dates = find_dates(frame, features, date_order)
    raw.notes.extend(parsed.note for parsed in dates.values() if parsed.note)
    categorical = [roles.target] if _has_units(frame[roles.target]) else []
    converted = _convert_columns(raw, frame, roles, dates, decimal, categorical)
    return TrainingFile(raw, roles, _split_by_role(converted.frame, roles), dates, converted)


def parse_test_file(raw: RawTable, training: TrainingFile, decimal: str | None) -> LabelledRows:
    """Parse a test file's columns as the categories and dates that they are in training."""
    roles = training.roles
    names = _names_as_in_training(raw, training)
    trained = {**training.rows.X, roles.target: training.rows.y}
    categorical = [name for name in trained if name in names and _holds_text(trained[name])]
    frame = _select_columns(raw, names, roles, categorical)
    declared_dates = {names[j] for j in raw.dates}
    dates = {}
    for name, trained_dates in training.dates.items():
        if name not in declared_dates:
            dates[name] = read_dates_like(frame[name], trained_dates)
    converted = _convert_columns(raw, frame, roles, dates, decimal, categorical)
    check_same_units(training.converted, converted)
    for name in categorical:
        if name not in roles.text:
            check_same_spelling(trained[name], converted.frame[name])
    return _split_by_role(converted.frame, roles)


def _names_as_in_training(raw: RawTable, training: TrainingFile) -> list[str]:
    """Spell the test file's columns as the training file does, and check that they are the same."""
    trained = unique_names(training.raw)
    names = unique_names(raw)
    spellings = {key_of(name): name for name in set(trained) - set(names)}
    names = [spellings.pop(key_of(name), name) for name in names]
    if training.raw.first_index is None or raw.first_index is None:
        dropped = training.roles.dropped
        check_same_columns(
            [name for name in trained if name not in dropped],
            [name for name in names if name not in dropped],
        )
    elif training.raw.first_index != raw.first_index:
        raise InputError("Only one of the two libsvm files has a feature 0.")
    return names


def _select_columns(
    raw: RawTable, names: list[str], roles: Roles, categorical: Sequence[str] = ()
) -> pd.DataFrame:
    """Leave out the dropped columns, and return as written those that are to be categories."""
    for j, error in raw.errors.items():
        if names[j] not in roles.dropped:
            raise InputError(f"{error} To leave the column out, name it in --drop.")
    frame = raw.frame.set_axis(names, axis=1)
    remaining = set(names) - set(roles.dropped)
    as_text = remaining.intersection([*roles.text, *categorical, roles.groups])
    altered = [name for name in as_text if frame[name].dtype.kind != "O" or frame[name].hasnans]
    if altered and raw.read_as_text:
        positions = [names.index(name) for name in altered]
        frame.isetitem(positions, raw.read_as_text(positions))
    if roles.dropped:
        frame = frame.drop(columns=roles.dropped, errors="ignore")
    return frame


def _convert_columns(
    raw: RawTable,
    frame: pd.DataFrame,
    roles: Roles,
    dates: Mapping[str, ParsedDates],
    decimal: str | None,
    categorical: Sequence[str],
) -> Converted:
    for name, parsed in dates.items():
        frame[name] = parsed.days
    as_written = {*roles.text, roles.groups or ""}
    return convert(frame, decimal, as_written, categorical, keep_spaces=raw.declares_features)


def _split_by_role(frame: pd.DataFrame, roles: Roles) -> LabelledRows:
    groups = None if roles.groups is None else frame.pop(roles.groups)
    y = frame.pop(roles.target)
    if y.dtype != "category":
        y = y.astype(float)
    return LabelledRows(frame, y, groups)


def _has_units(target: pd.Series) -> bool:
    """Tell whether classes are such as 5% and 10%, which would be no classes as numbers."""
    labels = target.unique()[:MAX_CLASSES]
    return any(unit_of(tidy(str(label).strip())) for label in labels)


def _holds_text(column: pd.Series) -> bool:
    return bool(column.dtype == "category" and column.cat.categories.dtype.kind == "O")


def order_of_dropped_dates(raw: RawTable, roles: Roles, date_order: str | None) -> dict[str, bool]:
    """Say whether the rows are sorted by each column of dates that is no feature.

    Such a column is never refused, so one that can be read in several ways needs to ascend in one.
    """
    orders = [date_order] if date_order else list(ORDERS)
    is_sorted = {}
    for j, name in enumerate(unique_names(raw)):
        if name not in (*roles.dropped, *roles.text, roles.groups):
            continue
        column = raw.frame.iloc[:, j]
        readings = [column.to_numpy(float)] if j in raw.dates else []
        for order in orders:
            with contextlib.suppress(InputError):
                found = find_dates(column.to_frame(name), [name], order)
                readings += [parsed.days for parsed in found.values()]
        if readings:
            is_sorted[name] = any(map(ascends, readings))
    return is_sorted
