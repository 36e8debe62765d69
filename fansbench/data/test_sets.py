"""Joins training rows and a fixed test set into one table, and gives that its groups."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..column_types import as_pandas
from ..errors import InputError, describe_error
from ..labels import list_some
from .containers import column_names, concatenate_rows, is_frame
from .schema import kind_of
from .table import Table

# Classes that only the test set has are likelier another spelling, such as "yes." for "yes", if
# they have over this share of its rows.
_MAX_UNSEEN_SHARE = 0.05
# So they are with this many rows, if a class with as many training rows is not tested at all.
_SEVERAL_ROWS = 5


class LabelledRows(NamedTuple):
    """The rows of one file or one `(X, y)`. In `y`, a row to be dropped has a missing value."""

    X: Any
    y: Any
    groups: NDArray[Any] | None


def checked_groups(groups: pd.Series) -> NDArray[Any]:
    """Refuse missing groups, by the row numbers in the index, and return the groups as an array."""
    missing = list(groups.index[groups.isna()])
    if missing:
        raise InputError(f"Every row needs a group, but these have none: {list_some(missing)}.")
    labels = np.asarray(groups.tolist())
    if labels.ndim == 1 and labels.dtype != object:
        return labels
    return np.asarray(groups.map(str).to_numpy(str))


def check_same_columns(train: list[Any], test: list[Any]) -> None:
    lacking = [name for name in train if name not in test]
    extra = [name for name in test if name not in train]
    problems = []
    if lacking:
        problems.append(f"lacks {list_some(lacking)}")
    if extra:
        problems.append(f"also has {list_some(extra)}")
    if problems:
        raise InputError(
            f"The test set has other columns than the training data: it {', and '.join(problems)}."
        )


def join_rows(train: LabelledRows, test: LabelledRows) -> tuple[Any, Any]:
    """Return X and y, with the test rows after the training rows."""
    train_y = pd.Series(train.y)
    test_y = pd.Series(test.y)
    _check_same_classes(train_y.dropna(), test_y.dropna())
    if isinstance(train.y, np.ndarray) and isinstance(test.y, np.ndarray):
        y = np.concatenate([train.y, test.y])
    else:
        y = pd.concat([train_y.astype(object), test_y.astype(object)])
        y.name = train_y.name
    return _join_features(train.X, test.X), y


def _check_same_classes(train: pd.Series, test: pd.Series) -> None:
    known = set(train)
    unseen = [label for label in test.unique() if label not in known]
    is_unseen = test.isin(unseen)
    counts = train.value_counts()
    untested = set(counts.index[counts >= _SEVERAL_ROWS]) - set(test)
    if is_unseen.mean() > _MAX_UNSEEN_SHARE or (untested and is_unseen.sum() >= _SEVERAL_ROWS):
        raise InputError(
            f"The test set has classes that the training data lacks: {list_some(unseen)}. "
            f"That has: {list_some(sorted(known, key=str))}."
        )


def _join_features(train: Any, test: Any) -> Any:
    if is_frame(train) and is_frame(test):
        check_same_columns(column_names(train), column_names(test))
    elif _width(train) != _width(test):
        raise InputError(
            f"The test set has {_width(test):,} columns, and the training data {_width(train):,}."
        )
    if isinstance(train, pd.DataFrame):
        test = pd.DataFrame(as_pandas(test), columns=train.columns)
        columns = [_join_column(train[name], test[name]) for name in train]
        return pd.concat(columns, axis=1).set_axis(train.index.append(test.index))
    try:
        return concatenate_rows(train, test)
    except Exception as error:  # each library has its own kinds
        raise InputError(
            f"The test set is not of the same type as the training data. {describe_error(error)}"
        ) from error


def _width(X: Any) -> int:
    shape: tuple[int, ...] = getattr(X, "shape", ())
    return int(shape[1]) if len(shape) > 1 else 0


def _join_column(train: pd.Series, test: pd.Series) -> pd.Series:
    if isinstance(train.dtype, pd.CategoricalDtype):
        categories = train.cat.categories
        new = pd.Index(test.dropna().unique().tolist()).difference(categories, sort=False)
        if len(new):
            categories = categories.append(new)
        dtype = pd.CategoricalDtype(categories, train.cat.ordered)
        train = train.astype(object).astype(dtype)
        test = test.astype(object).astype(dtype)
    elif test.isna().all():
        return train.reset_index(drop=True).reindex(range(len(train) + len(test)))
    elif train.notna().any() and kind_of(train) != kind_of(test):
        raise InputError(
            f"The column {train.name!r} holds {kind_of(train)} in the training data, but "
            f"{kind_of(test)} in the test set."
        )
    return pd.concat([train, test], ignore_index=True)


def mark_rows(table: Table, train: LabelledRows, test: LabelledRows | None = None) -> Table:
    """Record each row's position as read, its group, and where the test set begins.

    `table` holds those rows of `train` and then of `test` that have a class.
    """
    train_rows = _positions_with_class(train)
    groups = None if train.groups is None else train.groups[train_rows]
    if test is None:
        return table._replace(row_ids=train_rows, groups=groups)
    test_rows = _positions_with_class(test)
    if not len(test_rows):
        raise InputError("No row of the test set has a class.")
    if test.groups is not None:
        if groups is None:
            raise InputError("The test set has groups, so the training data needs them too.")
        groups = np.concatenate([groups, test.groups[test_rows]])
        train_groups, test_groups = np.split(groups, [len(train_rows)])
        shared = np.intersect1d(train_groups, test_groups).tolist()
        if shared:
            raise InputError(
                f"These groups are both trained on and in the test set: {list_some(shared)}."
            )
    row_ids = np.concatenate([train_rows, test_rows])
    return table._replace(row_ids=row_ids, groups=groups, test_from=len(train_rows))


def _positions_with_class(rows: LabelledRows) -> NDArray[np.intp]:
    return np.flatnonzero(pd.Series(rows.y).notna())
