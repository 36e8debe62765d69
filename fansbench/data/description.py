"""Says what a table holds, and warns of what in it may spoil a study."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..labels import list_counts, list_some
from .classes import RARE
from .encoding import MAX_CATEGORIES
from .io.columns.numerals import spells_numbers
from .row_hashes import RowHashes
from .table import Table

_SMALL_CLASS = 20
_FEWEST_IDS = 20
_FEWEST_GROUPS = 8  # a column with fewer values is more likely a strong feature
_MANY_DUPLICATES = 0.05
_FIRST_ROWS = 2000  # which mostly prove that a column is no id, and spare a look at the others


def facts(table: Table) -> dict[str, Any]:
    """Count what tests and the report need to know of a table, as they work without it."""
    _, class_sizes = np.unique(table.y, return_counts=True)
    missing = table.count_missing()
    return {
        "rows": len(table.y),
        "features": table.feature_count,
        "categorical": len(table.categories),
        "classes": len(class_sizes),
        "smallest class": int(class_sizes.min()),
        "largest class": int(class_sizes.max()),
        "missing cells": int(missing.sum()),
        "missing numbers": int(np.delete(missing, list(table.categories)).sum()),
        "groups": 0 if table.groups is None else table.count_units(),
        "equal groups": 0 if table.groups is None else _count_equal_groups(table.groups),
        "test rows": 0 if table.test_from is None else len(table.y) - table.test_from,
    }


def _count_equal_groups(groups: NDArray[Any]) -> int:
    """Count the groups of one size whose mean over rows would vary as much: Kish's number."""
    _, sizes = np.unique(groups, return_counts=True)
    return round(len(groups) ** 2 / float(np.sum(sizes**2.0)))


def describe_briefly(table: Table) -> str:
    """Describe a table in one line."""
    shape = f"{len(table.y):,} rows, {table.feature_count:,} features"
    sentences = [f"{shape}, {len(np.unique(table.y))} classes in {table.target!r}.", *table.notes]
    if table.dates:
        sentences.append(f"Dates: {_list_columns(table, table.dates)}.")
    return " ".join(sentences)


def describe(table: Table) -> Iterator[str]:
    """Describe a table, line by line."""
    features = f"{table.feature_count:,} features"
    if table.origin == "objects":
        features = f"each a {type(next(iter(table.original))).__name__}"
    yield f"{len(table.y):,} rows, {features}, target {table.target!r}."
    yield f"Classes: {list_counts(*np.unique(table.y, return_counts=True))}."
    if table.test_from is not None:
        yield f"The last {len(table.y) - table.test_from:,} rows are the fixed test set."
    if table.groups is not None:
        yield f"{table.count_units():,} groups, each kept whole in every split."
    yield from table.notes
    if table.categories:
        yield f"Text columns: {_list_columns(table, table.categories)}."
    truncated = [j for j, values in table.categories.items() if len(values) > MAX_CATEGORIES]
    if truncated:
        columns = _list_columns(table, truncated)
        yield f"Encoding keeps only the {MAX_CATEGORIES} commonest values of: {columns}."
    if table.dates:
        yield f"Dates: {_list_columns(table, table.dates)}."
    missing = table.count_missing()
    if missing.any():
        columns = _list_columns(table, np.flatnonzero(missing))
        yield f"{missing.sum():,} missing cell(s), in: {columns}."


def _list_columns(table: Table, positions: Any) -> str:
    return list_some([table.names[j] for j in positions])


def table_warnings(table: Table) -> Iterator[str]:
    """Yield a warning for each thing in a table that may make the scores misleading."""
    labels, counts = np.unique(table.y, return_counts=True)
    is_small = counts < _SMALL_CLASS
    if is_small.any():
        classes = list_counts(labels[is_small], counts[is_small])
        warning = f"Classes under {_SMALL_CLASS} rows give unsteady results: {classes}."
        if counts.min() < RARE:
            warning += (
                f" Those under {RARE} can hardly be both learnt and tested; min_class_rows "
                "(--min-class-rows) drops them."
            )
        yield warning
    yield from _column_warnings(table)
    if table.test_from is not None:
        yield from _test_set_warnings(table)


def duplicates_warning(hashes: RowHashes) -> str | None:
    """Say how many rows repeat others across a split, if many do."""
    table = hashes.table
    rows = pd.Series(hashes.of_rows)
    if table.test_from is not None:
        is_copy = rows.iloc[table.test_from :].isin(rows.iloc[: table.test_from])
        original = "a training row, yet in the test set"
    elif table.groups is not None:  # a split keeps the copies within a group together
        by_row = pd.Series(table.groups).groupby(hashes.of_rows)
        is_copy = by_row.transform("first") != table.groups
        original = "a row in another group"
    else:
        is_copy = rows.duplicated()
        original = "an earlier row"
    if is_copy.mean() <= _MANY_DUPLICATES:
        return None
    return (
        f"{is_copy.sum():,} rows ({is_copy.mean():.0%}) are duplicates of {original}. "
        "Testing on copies of training rows makes every method look better."
    )


def _column_warnings(table: Table) -> Iterator[str]:
    for j, name in enumerate(table.names):
        if table.origin == "frame" and spells_numbers(table.categories.get(j, [])):
            yield (
                f"{name!r} has the type of text, so its numbers are taken as categories. If they "
                "are amounts, convert it with pandas.to_numeric."
            )
        elif _looks_like_id(table, j):
            yield f"{name!r} looks like an id column, which can leak the class. See --drop."
        elif _looks_like_groups(table, j):
            yield (
                f"{name!r} looks like the id of a group, such as a patient: rows that share a "
                "value share their class. A method can learn the ids, so name it in groups "
                "(--groups)."
            )
    infinite = np.flatnonzero(table.count_by_column(np.isinf))
    if len(infinite):
        columns = _list_columns(table, infinite)
        yield f"Most methods fail on infinite values, and these columns have some: {columns}."


def _test_set_warnings(table: Table) -> Iterator[str]:
    if table.groups is not None and len(table.groups) < len(table.y):
        yield "The test set has no groups, so tests take its rows as independent."
    for j in table.categories:
        train = table.values[: table.test_from, j]
        test = table.values[table.test_from :, j]
        if not (np.isin(test, train).any() or np.isnan(test).all()):
            yield f"No value of {table.names[j]!r} in the test set occurs in the training data."


def _looks_like_groups(table: Table, j: int) -> bool:
    """Tell whether rows that share a column's value share their class, more than by chance."""
    for rows in (slice(_FIRST_ROWS), slice(None)):
        is_present = ~np.isnan(table.values[rows, j])
        column = table.values[rows, j][is_present]
        y = table.y[rows][is_present]
        if not _are_whole(column):
            return False
        values, first_rows, codes = np.unique(column, return_index=True, return_inverse=True)
        class_of_value = y[first_rows]
        if (y != class_of_value[codes]).any():
            return False
    if not _FEWEST_GROUPS <= len(values) <= len(column) / 2:
        return False
    _, class_sizes = np.unique(y, return_counts=True)
    chance = (class_sizes.max() / len(y)) ** (len(y) - len(values))
    if chance > 1e-4:
        return False
    # A count that just separates the classes is a good feature. Ids mix them, or come in blocks.
    mixes_classes = (class_of_value[1:] != class_of_value[:-1]).sum() > len(class_sizes)
    comes_in_blocks = np.count_nonzero(np.diff(column)) < len(values)
    has_id_name = re.search(r"(?i)(\b|_)(id|patient|subject|group)\b", table.names[j])
    return bool(j in table.categories or mixes_classes or comes_in_blocks or has_id_name)


def _looks_like_id(table: Table, j: int) -> bool:
    """Tell whether a column is nearly distinct, and is text, is named id, or counts the rows."""
    if j in table.dates:
        return False
    must_count = not (j in table.categories or re.search(r"(?i)(\b|_)id\b", table.names[j]))
    for rows in (slice(_FIRST_ROWS), slice(None)):
        column = table.values[rows, j]
        column = column[~np.isnan(column)]
        if must_count and not (_are_whole(column) and (j == 0 or (np.diff(column) >= 0).all())):
            return False
    return len(column) >= _FEWEST_IDS and len(pd.unique(column)) >= 0.9 * len(column)


def _are_whole(column: NDArray[np.float64]) -> bool:
    return bool(np.isfinite(column).all() and (column == np.floor(column)).all())
