"""What a run says about a table, and what it warns of."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ..labels import list_counts, list_some
from .classes import RARE
from .encoding import MAX_CATEGORIES
from .io.columns.conversion import spells_numbers
from .table import Table

SMALL_CLASS = 20
_MANY_DUPLICATES = 0.05
_FEW_GROUPS = 8  # a column with fewer values is more likely a strong feature


def facts(table: Table) -> dict[str, Any]:
    """For the table of data sets, which is made without the data."""
    counts, gaps = np.unique(table.y, return_counts=True)[1], np.isnan(table.values).sum(axis=0)
    return {
        "rows": len(table.y),
        "features": table.feature_count,
        "categorical": len(table.categories),
        "classes": len(counts),
        "smallest class": int(counts.min()),
        "largest class": int(counts.max()),
        "missing cells": int(gaps.sum()),
        "missing numbers": int(np.delete(gaps, list(table.categories)).sum()),
        "groups": 0 if table.groups is None else table.count_units(),
        "test rows": 0 if table.test_from is None else len(table.y) - table.test_from,
    }


def describe_briefly(table: Table) -> str:
    shape = "{rows:,} rows, {features:,} features, {classes} classes".format(**facts(table))
    return " ".join([f"{shape} in {table.target!r}.", *table.notes, *_dates_line(table)])


def _dates_line(table: Table) -> list[str]:
    return [f"Dates: {list_some([table.names[j] for j in table.dates])}."] if table.dates else []


def describe(table: Table) -> Iterator[str]:
    names = table.names
    features = f"{table.feature_count:,} features"
    if table.origin == "objects":
        features = f"each a {type(next(iter(table.given))).__name__}"
    yield f"{len(table.y):,} rows, {features}, target {table.target!r}."
    yield f"Classes: {list_counts(*np.unique(table.y, return_counts=True))}."
    if table.test_from is not None:
        yield f"The last {len(table.y) - table.test_from:,} rows are the fixed test set."
    if table.groups is not None:
        yield f"{len(np.unique(table.groups)):,} groups, each kept on one side of a split."
    yield from table.notes
    if table.categories:
        yield f"Text columns: {list_some([names[j] for j in table.categories])}."
    if many := [names[j] for j, each in table.categories.items() if len(each) > MAX_CATEGORIES]:
        yield f"Encoding keeps only the {MAX_CATEGORIES} commonest values of: {list_some(many)}."
    yield from _dates_line(table)
    if (missing := np.isnan(table.values)).any():
        columns = list_some([names[j] for j in np.flatnonzero(missing.any(axis=0))])
        yield f"{missing.sum():,} missing cell(s), in: {columns}."


def doubts(table: Table) -> Iterator[str]:
    labels, counts = np.unique(table.y, return_counts=True)
    if (small := counts < SMALL_CLASS).any():
        classes = list_counts(labels[small], counts[small])
        rare = (
            f" Those under {RARE} can hardly be both learnt and tested; min_class_rows "
            "(--min-class-rows) drops them."
        ) * bool(counts.min() < RARE)
        yield f"Classes under {SMALL_CLASS} rows give unsteady results: {classes}.{rare}"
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
    if (infinite := np.isinf(table.values).any(axis=0)).any():
        columns = list_some([table.names[j] for j in np.flatnonzero(infinite)])
        yield f"Most methods fail on infinite values, and these columns have some: {columns}."
    rows = _row_hashes(table)
    if table.test_from is None:
        copies, what = rows.duplicated(), "an earlier row"
    else:
        yield from _test_set_doubts(table)
        train, test = rows.iloc[: table.test_from], rows.iloc[table.test_from :]
        copies, what = test.isin(train), "a training row, yet in the test set"
    if copies.mean() > _MANY_DUPLICATES:
        yield (
            f"{copies.sum():,} rows ({copies.mean():.0%}) are duplicates of {what}. "
            "Copies on both sides of a split make every method look better."
        )


def _row_hashes(table: Table) -> pd.Series:
    if table.row_digests is not None:
        return pd.Series(table.row_digests)
    return pd.util.hash_pandas_object(table.frame(), index=False)


def _test_set_doubts(table: Table) -> Iterator[str]:
    if table.groups is not None and len(table.groups) < len(table.y):
        yield "The test set has no groups, so tests take its rows as independent."
    for j in table.categories:
        train, test = table.values[: table.test_from, j], table.values[table.test_from :, j]
        if not (np.isin(test, train).any() or np.isnan(test).all()):
            yield f"No value of {table.names[j]!r} in the test set occurs in the training data."


def _looks_like_groups(table: Table, j: int) -> bool:
    known = ~np.isnan(table.values[:, j])
    column, y = table.values[known, j], table.y[known]
    values, first, members = np.unique(column, return_index=True, return_inverse=True)
    if not _FEW_GROUPS <= len(values) <= len(column) / 2 or (values % 1).any():
        return False
    commonest = np.unique(y, return_counts=True)[1].max() / len(y)
    if (y != y[first][members]).any() or commonest ** (len(y) - len(values)) > 1e-4:
        return False
    # A count that just separates the classes is a good feature. Ids mix them, or come in blocks.
    mixed = (y[first][1:] != y[first][:-1]).sum() > len(np.unique(y))
    in_blocks = np.count_nonzero(np.diff(column)) < len(values)
    return bool(j in table.categories or mixed or in_blocks or _is_named_id(table.names[j]))


def _is_named_id(name: str) -> bool:
    return bool(re.search(r"(?i)(\b|_)(id|patient|subject|group)\b", name))


def _looks_like_id(table: Table, j: int) -> bool:
    column = table.values[~np.isnan(table.values[:, j]), j]
    if j in table.dates or len(column) < SMALL_CLASS or len(np.unique(column)) < 0.9 * len(column):
        return False
    if j in table.categories or re.search(r"(?i)(\b|_)id\b", table.names[j]):
        return True
    return bool((column % 1 == 0).all() and (j == 0 or (np.diff(column) >= 0).all()))
