"""Makes a table of `Data`: arrays or DataFrames with their groups, test set and true values."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..column_types import as_pandas
from ..errors import InputError, unknown
from .arrays import checked_shapes, from_arrays
from .containers import column_names, without_column
from .table import Table
from .test_sets import LabelledRows, checked_groups, join_rows, mark_rows
from .true_values import TrueValuesError, checked_coefficients, checked_probabilities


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
        columns are matched by name. A `Data` can carry the test rows' `probabilities` too.
    truth : object, optional
        What a simulation knows, for metrics that ask for it. The metric "selection" takes the
        relevant features, as positions, names or a mask.
    coefficients : array-like of shape (n_features,) or dict, optional
        The true log-odds of the positive class for each unit of a feature, for the metric
        "coefficient_error". A dict by name may have just some features, and "intercept".
    probabilities : array-like of shape (n_samples, n_classes), DataFrame or dict, optional
        Each row's true probability of each class, for "probability_error" and "excess_risk". The
        columns are named by class, or are in sorted order. Of two classes, the second's suffices.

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
    coefficients: Any = None
    probabilities: Any = None


def from_data(data: Data) -> Table:
    train = _labelled_rows(data.X, data.y, data.groups)
    if data.test is None:
        table = mark_rows(from_arrays(train.X, train.y), train)
    else:
        test = _test_rows(data)
        table = mark_rows(from_arrays(*join_rows(train, test)), train, test)
    if data.coefficients is not None:
        table = table._replace(coefficients=checked_coefficients(data.coefficients, table))
    return table._replace(truth=data.truth, probabilities=_probabilities(data, table))


def _probabilities(data: Data, table: Table) -> NDArray[np.float64] | None:
    """Give the true probabilities of the table's rows. Only those that are tested need them."""
    tested = data if data.test is None else data.test
    if not isinstance(tested, Data) or tested.probabilities is None:
        if data.probabilities is None:
            return None
        raise TrueValuesError(
            "It is the test rows that need probabilities. Give test=Data(X_test, y_test, "
            "probabilities=...)."
        )
    _, y = checked_shapes(tested.X, tested.y)
    probabilities = checked_probabilities(tested.probabilities, y, np.unique(table.y))
    of_training = np.full((table.test_from or 0, *probabilities.shape[1:]), np.nan)
    return np.concatenate([of_training, probabilities])


def _test_rows(data: Data) -> LabelledRows:
    test = data.test
    if not isinstance(test, Data):
        if not isinstance(test, tuple | list) or len(test) not in (2, 3):
            raise InputError("test must be (X, y) or (X, y, groups).")
        test = Data(test[0], test[1], groups=test[2] if len(test) == 3 else None)
    column = _group_column(data.X, data.groups)
    groups = column if column in column_names(test.X) else test.groups
    try:
        return _labelled_rows(test.X, test.y, groups)
    except InputError as error:
        raise InputError(f"In the test set: {error}") from error


def _group_column(X: Any, groups: Any) -> Any:
    """Find the column of X that `groups` names, or that it is a copy of."""
    if groups is None:
        return None
    columns = column_names(X)
    if isinstance(groups, str):
        if groups not in columns:
            raise unknown("column of groups", groups, columns)
        return groups
    labels = np.asarray(groups, object).tolist()
    copies = (name for name in columns if np.asarray(X[name], object).tolist() == labels)
    return next(copies, None)


def _labelled_rows(X: Any, y: Any, groups: Any) -> LabelledRows:
    X, y = checked_shapes(X, y)
    column = _group_column(X, groups)
    if column is not None:
        groups = as_pandas(X)[column]
        X = without_column(X, column)
    if groups is None:
        return LabelledRows(X, y, None)
    if np.shape(groups) != (len(y),):
        raise InputError(
            f"groups must have one entry for each of the {len(y):,} rows, but its shape is "
            f"{np.shape(groups)}."
        )
    numbered = pd.Series(np.asarray(groups, object), index=range(1, len(y) + 1))
    return LabelledRows(X, y, checked_groups(numbered))
