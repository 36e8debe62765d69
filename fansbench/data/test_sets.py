"""Joins training rows and a fixed test set into one table, and gives that its groups."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..column_types import as_pandas, is_date, settled
from ..errors import InputError, describe_error
from ..labels import list_some
from .containers import concatenated, is_frame
from .splits import shared_groups
from .table import Table

# Test rows in unseen classes are likelier another spelling, such as "yes." for "yes", past this
# share; or past this number, if a class with as many training rows is not tested at all.
_RARE_SHARE, _COMMON = 0.05, 5


class Side(NamedTuple):
    """The rows of one file or one `(X, y)`, with those that have no class."""

    X: Any
    y: Any
    groups: NDArray[Any] | None


def checked_groups(groups: pd.Series) -> NDArray[Any]:
    """The index numbers the rows for messages."""
    if len(gaps := groups.index[groups.isna()]):
        raise InputError(f"Every row needs a group, but these have none: {list_some(list(gaps))}.")
    labels = np.asarray(groups.tolist())
    return labels if labels.ndim == 1 and labels.dtype != object else groups.map(str).to_numpy(str)


def check_same_columns(train: list[Any], test: list[Any]) -> None:
    lacking, further = (
        [name for name in a if name not in b] for a, b in ((train, test), (test, train))
    )
    found = [f"lacks {list_some(lacking)}"] * bool(lacking)
    found += [f"also has {list_some(further)}"] * bool(further)
    if found:
        raise InputError(
            f"The test set has other columns than the training data: it {', and '.join(found)}."
        )


def joined(train: Side, test: Side) -> Side:
    """The test rows after the training rows."""
    known, tested = set(pd.Series(train.y).dropna()), pd.Series(test.y).dropna()
    strange = [each for each in tested.unique() if each not in known]
    counts, unseen = pd.Series(train.y).value_counts(), tested.isin(strange)
    vanished = set(counts.index[counts >= _COMMON]) - set(tested)
    if unseen.mean() > _RARE_SHARE or (vanished and unseen.sum() >= _COMMON):
        raise InputError(
            f"The test set has classes that the training data lacks: {list_some(strange)}. "
            f"That has: {list_some(sorted(known, key=str))}."
        )
    if isinstance(train.y, np.ndarray) and isinstance(test.y, np.ndarray):
        y = np.concatenate([train.y, test.y])
    else:
        y = pd.concat([pd.Series(each.y).astype(object) for each in (train, test)])
        y.name = getattr(train.y, "name", None)
    return Side(_joined_features(train.X, test.X), y, None)


def _joined_features(train: Any, test: Any) -> Any:
    if is_frame(train) and is_frame(test):
        check_same_columns(list(as_pandas(train[:0])), list(as_pandas(test[:0])))
    elif _width(train) != _width(test):
        raise InputError(
            f"The test set has {_width(test):,} columns, and the training data {_width(train):,}."
        )
    if isinstance(train, pd.DataFrame):
        test = pd.DataFrame(as_pandas(test), columns=train.columns)
        columns = [_joined_column(train[name], test[name]) for name in train]
        return pd.concat(columns, axis=1).set_axis(train.index.append(test.index))
    try:
        return concatenated(train, test)
    except Exception as error:  # each library has its own kinds
        raise InputError(
            f"The test set is not of the same type as the training data. {describe_error(error)}"
        ) from error


def _width(X: Any) -> int:
    shape: tuple[int, ...] = getattr(X, "shape", ())
    return int(shape[1]) if len(shape) > 1 else 0


def _joined_column(train: pd.Series, test: pd.Series) -> pd.Series:
    if isinstance(train.dtype, pd.CategoricalDtype):
        known = train.cat.categories
        new = pd.Index(test.dropna().unique().tolist()).difference(known, sort=False)
        dtype = pd.CategoricalDtype(known.append(new) if len(new) else known, train.cat.ordered)
        train, test = train.astype(object).astype(dtype), test.astype(object).astype(dtype)
    elif test.isna().all():
        return train.reset_index(drop=True).reindex(range(len(train) + len(test)))
    elif train.notna().any() and (kinds := (_kind(train), _kind(test)))[0] != kinds[1]:
        raise InputError(
            f"The column {train.name!r} holds {kinds[0]} in the training data, but {kinds[1]} in "
            "the test set."
        )
    return pd.concat([train, test], ignore_index=True)


def _kind(column: pd.Series) -> str:
    column = settled(column)
    return "dates" if is_date(column) else "numbers" if column.dtype.kind in "iufb" else "text"


def with_sides(table: Table, train: Side, test: Side | None) -> Table:
    """`table` holds those rows of both sides that have a class."""
    sides = [train] if test is None else [train, test]
    kept = [np.flatnonzero(pd.notna(np.asarray(side.y, object))) for side in sides]
    table = table._replace(row_ids=np.concatenate(kept))
    if test is not None:
        if not len(kept[1]):
            raise InputError("No row of the test set has a class.")
        table = table._replace(test_from=len(kept[0]))
    if train.groups is None:
        if test is not None and test.groups is not None:
            raise InputError("The test set has groups, so the training data needs them too.")
        return table
    pairs = zip(sides, kept, strict=True)
    groups = np.concatenate([side.groups[rows] for side, rows in pairs if side.groups is not None])
    trained, tested = np.split(np.arange(len(groups)), [len(kept[0])])
    if both := shared_groups(groups, trained, tested):
        raise InputError(
            f"These groups are both trained on and in the test set: {list_some(both)}."
        )
    return table._replace(groups=groups)
