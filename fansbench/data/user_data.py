"""`Data`: arrays or DataFrames with their groups, test set and truth."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..column_types import as_pandas
from ..errors import InputError, unknown
from .arrays import checked_shapes, from_arrays
from .containers import is_frame, without_column
from .table import Table
from .test_sets import Side, checked_groups, joined, with_sides


@dataclass(frozen=True, eq=False)
class Data:
    """A data set with more to it than ``(X, y)``. A data function may return one too.

    Parameters
    ----------
    X : array-like, data frame, sparse matrix or list
        The features, in any form that scikit-learn's ``cross_validate`` takes.
    y : array-like of shape (n_samples,)
        The classes.
    groups : array-like of shape (n_samples,) or str, optional
        Each row's patient, site or the like; or the column of `X` that holds it, which is then no
        feature. No group is ever both trained on and tested.
    test : tuple, optional
        ``(X, y)`` or ``(X, y, groups)`` to test on, while all of `X` is trained on. A DataFrame's
        columns are matched by name.
    truth : object, optional
        What a simulation knows, for metrics that ask for it. The metric "selection" takes the
        relevant features, as positions, names or a mask.

    Examples
    --------
    >>> import numpy as np
    >>> from fansbench import Data, Study
    >>> X, y = np.arange(24.0).reshape(-1, 1), np.arange(24) % 2
    >>> study = Study(Data(X, y, groups=np.arange(24) // 8), methods=["knn"], cv=3)
    >>> len(np.unique(study.cell(fold=0).X_test // 8))
    1
    """

    X: Any
    y: Any
    _: KW_ONLY
    groups: Any = None
    test: Any = None
    truth: Any = None


def from_data(data: Data) -> Table:
    train, test = _side(data.X, data.y, data.groups), None
    if data.test is not None:
        given = data.test
        given = (given.X, given.y, given.groups) if isinstance(given, Data) else given
        if not isinstance(given, tuple | list) or len(given) not in (2, 3):
            raise InputError("test must be (X, y) or (X, y, groups).")
        X, y, groups = (*given, None)[:3]
        column = _group_column(data.X, data.groups)
        try:
            test = _side(X, y, column if column in _columns_of(X) else groups)
        except InputError as error:
            raise InputError(f"In the test set: {error}") from error
    whole = train if test is None else joined(train, test)
    return with_sides(from_arrays(whole.X, whole.y), train, test)._replace(truth=data.truth)


def _columns_of(X: Any) -> list[Any]:
    return list(as_pandas(X[:0]).columns) if is_frame(X) else []


def _group_column(X: Any, groups: Any) -> Any:
    """Find the column of X that `groups` names, or that it is a copy of."""
    columns = _columns_of(X)
    if isinstance(groups, str):
        if groups not in columns:
            raise unknown("column of groups", groups, columns)
        return groups
    if groups is None:
        return None
    given = np.asarray(groups, object).tolist()
    copies = (name for name in columns if np.asarray(X[name], object).tolist() == given)
    return next(copies, None)


def _side(X: Any, y: Any, groups: Any) -> Side:
    X, y = checked_shapes(X, y)
    if (column := _group_column(X, groups)) is not None:
        groups = as_pandas(X)[column]
        X = without_column(X, column)
    if groups is None:
        return Side(X, y, None)
    if np.shape(groups) != (len(y),):
        raise InputError(
            f"groups must have one entry for each of the {len(y):,} rows, but its shape is "
            f"{np.shape(groups)}."
        )
    return Side(X, y, checked_groups(pd.Series(np.asarray(groups, object), range(1, len(y) + 1))))
