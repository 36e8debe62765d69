"""Turns a file's columns into features, classes and groups, once each has its role.

A test file and a final model's new rows are parsed as the training file was, so that a column means
the same in all.
"""

import contextlib
from collections.abc import Collection, Sequence
from typing import NamedTuple

import pandas as pd

from ...column_types import ascends
from ...errors import InputError
from ..classes import MAX_CLASSES
from ..schema import DATES, NUMBERS, TEXT, TrainedColumn, wrong_kind
from ..test_sets import LabelledRows, check_same_columns
from .columns.conversion import check_same_spelling, check_same_unit, convert, usual_spellings
from .columns.date_spellings import ORDERS
from .columns.dates import find_dates, read_dates_like
from .columns.numerals import tidy, unit_of
from .columns.roles import Roles, key_of, unique_names
from .raw import RawTable


class TrainingFile(NamedTuple):
    """A file's rows, and how they were parsed. Their groups are still text."""

    raw: RawTable
    roles: Roles
    rows: LabelledRows
    columns: list[TrainedColumn]  # of the features that have any value
    decimal: str


def parse_training_file(
    raw: RawTable, roles: Roles, decimal: str | None, date_order: str | None
) -> TrainingFile:
    as_written = {*roles.text, roles.groups or ""}
    names = unique_names(raw)
    frame = _select_columns(raw, names, roles.dropped, as_written)
    dates = {}
    if not raw.declares_features:
        features = set(frame) - {roles.target, roles.groups, *roles.text}
        dates = find_dates(frame, features, date_order)
    raw.notes.extend(parsed.note for parsed in dates.values() if parsed.note)
    categorical = [roles.target] if _has_units(frame[roles.target]) else []
    for name, parsed in dates.items():
        frame[name] = parsed.days
    converted = convert(frame, decimal, as_written, categorical, raw.declares_features)
    rows = _split_by_role(converted.frame, roles)

    orders = {name: list(parsed.orders) for name, parsed in dates.items()}
    for j in raw.dates:  # further rows may have them as text
        orders[names[j]] = date_order.split(",") if date_order else list(ORDERS)
    columns = _describe_columns(rows.X, converted.units, orders, roles.text)
    decimal = "," if "," in (raw.decimal, converted.decimal) else "."
    return TrainingFile(raw, roles, rows, columns, decimal)


def _describe_columns(
    X: pd.DataFrame, units: dict[str, str], orders: dict[str, list[str]], as_written: list[str]
) -> list[TrainedColumn]:
    """Say what each feature means. `orders` are those of the columns of dates."""
    numbers = X.select_dtypes(["number", "bool"])
    has_values = numbers.notna().any().to_dict()
    has_amounts = numbers.any().to_dict()  # 0 needs no unit
    columns = []
    for name in X.columns:
        if name not in has_values:
            columns.append(_text_column(X[name], name in as_written))
        elif name in orders:
            columns.append(TrainedColumn(name, DATES, orders=orders[name]))
        elif has_values[name]:
            unit = units.get(name, "") if has_amounts[name] else None
            columns.append(TrainedColumn(name, NUMBERS, unit=unit))
    return columns


def _text_column(values: pd.Series, as_written: bool) -> TrainedColumn:
    known = values.dropna().unique().tolist()
    spellings = {} if as_written else usual_spellings(known, len(values))
    return TrainedColumn(
        str(values.name), TEXT, categories=known, as_written=as_written, spellings=spellings
    )


def parse_test_file(raw: RawTable, training: TrainingFile, decimal: str | None) -> LabelledRows:
    """Parse a test file's features, classes and groups."""
    roles = training.roles
    trained = unique_names(training.raw)
    names = spelled_like(unique_names(raw), trained)
    if training.raw.first_index is None or raw.first_index is None:
        check_same_columns(
            [name for name in trained if name not in roles.dropped],
            [name for name in names if name not in roles.dropped],
        )
    check_same_first_index(training.raw.first_index, raw)
    columns = [column for column in training.columns if column.name in names]
    if _holds_text(training.rows.y):
        columns.append(_text_column(training.rows.y, as_written=roles.target in roles.text))
    if roles.groups:
        columns.append(TrainedColumn(roles.groups, TEXT, as_written=True))
    return _split_by_role(parse_like(raw, names, columns, roles.dropped, decimal), roles)


def spelled_like(names: list[str], trained: Collection[str]) -> list[str]:
    """Spell the names of columns as the training data does."""
    spellings = {key_of(name): name for name in set(trained) - set(names)}
    return [name if name in trained else spellings.pop(key_of(name), name) for name in names]


def check_same_first_index(trained: int | None, raw: RawTable) -> None:
    if None not in (trained, raw.first_index) and trained != raw.first_index:
        raise InputError("Only one of the two libsvm files has a feature 0.")


def parse_like(
    raw: RawTable,
    names: list[str],
    columns: Sequence[TrainedColumn],
    dropped: Collection[str],
    decimal: str | None,
) -> pd.DataFrame:
    """Parse columns as the numbers, categories and dates that they are in the training data."""
    text = {column.name for column in columns if column.kind == TEXT}
    frame = _select_columns(raw, names, dropped, text)
    declared_dates = {names[j] for j in raw.dates}
    for column in columns:
        if column.name in declared_dates:
            if column.kind != DATES:
                raise wrong_kind(column, DATES)
        elif column.kind == DATES:
            frame[column.name] = read_dates_like(frame[column.name], column.orders).days
    as_written = {column.name for column in columns if column.as_written}
    amounts = {column.name for column in columns if column.kind == NUMBERS}
    converted = convert(frame, decimal, as_written, text, raw.declares_features, amounts)
    for column in columns:
        if column.kind == TEXT:
            check_same_spelling(column.categories, column.spellings, converted.frame[column.name])
            continue
        unit = converted.units.get(column.name, "")
        if column.unit not in (None, unit) and converted.frame[column.name].any():
            check_same_unit(column.name, str(column.unit), unit)
    return converted.frame


def _select_columns(
    raw: RawTable, names: list[str], dropped: Collection[str], text: Collection[str]
) -> pd.DataFrame:
    """Leave out the dropped columns, and return as written those that are to be `text`."""
    for j, error in raw.errors.items():
        if names[j] not in dropped:
            raise InputError(f"{error} To leave the column out, name it in --drop.")
    frame = raw.frame.set_axis(names, axis=1)
    as_text = set(names).difference(dropped).intersection(text)
    altered = [name for name in as_text if frame[name].dtype.kind != "O" or frame[name].hasnans]
    if altered and raw.read_as_text:
        positions = [names.index(name) for name in altered]
        frame.isetitem(positions, raw.read_as_text(positions))
    if dropped:
        frame = frame.drop(columns=list(dropped), errors="ignore")
    return frame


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
