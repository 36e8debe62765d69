"""What a run says about a table, and what it warns of."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from .encoding import MAX_CATEGORIES
from .readers.columns import is_number
from .table import Table, list_counts, list_some

SMALL_CLASS = 20
_MANY_DUPLICATES = 0.05


def describe(table: Table) -> Iterator[str]:
    names = table.names
    yield f"{len(table.y):,} rows, {len(names):,} features, target {table.target!r}."
    yield f"Classes: {list_counts(*np.unique(table.y, return_counts=True))}."
    yield from table.notes
    if table.categories:
        yield f"Text columns: {list_some([names[j] for j in table.categories])}."
    if many := [names[j] for j, each in table.categories.items() if len(each) > MAX_CATEGORIES]:
        yield f"Encoding keeps only the {MAX_CATEGORIES} commonest values of: {list_some(many)}."
    if table.dates:
        yield f"Dates: {list_some([names[j] for j in table.dates])}."
    if (missing := np.isnan(table.values)).any():
        columns = list_some([names[j] for j in np.flatnonzero(missing.any(axis=0))])
        yield f"{missing.sum():,} missing cell(s), in: {columns}."


def doubts(table: Table) -> Iterator[str]:
    labels, counts = np.unique(table.y, return_counts=True)
    if (small := counts < SMALL_CLASS).any():
        classes = list_counts(labels[small], counts[small])
        yield f"Classes under {SMALL_CLASS} rows give unsteady results: {classes}."
    for j, name in enumerate(table.names):
        if table.origin == "frame" and _spells_numbers(table.categories.get(j, [])):
            yield (
                f"{name!r} has the type of text, so its numbers are taken as categories. If they "
                "are amounts, convert it with pandas.to_numeric."
            )
        elif _looks_like_id(table, j):
            yield f"{name!r} looks like an id column, which can leak the class. See --drop."
    duplicates = pd.util.hash_pandas_object(table.frame(), index=False).duplicated()
    if duplicates.mean() > _MANY_DUPLICATES:
        yield (
            f"{duplicates.sum():,} rows ({duplicates.mean():.0%}) are duplicates of an earlier "
            "row. Copies on both sides of a split make every method look better."
        )


def _spells_numbers(categories: list[str]) -> bool:
    some = [each.strip() for each in categories[:1000]]
    return len(some) >= 10 and sum(map(is_number, some)) > 0.8 * len(some)


def _looks_like_id(table: Table, j: int) -> bool:
    column = table.values[~np.isnan(table.values[:, j]), j]
    if j in table.dates or len(column) < SMALL_CLASS or len(np.unique(column)) < 0.9 * len(column):
        return False
    if j in table.categories or re.search(r"(?i)(\b|_)id\b", table.names[j]):
        return True
    return bool((column % 1 == 0).all() and (j == 0 or (np.diff(column) >= 0).all()))
