"""Handles `X` in whichever container the user has it, as scikit-learn's `cross_validate` does."""

import copy
import hashlib
import pickle
from typing import Any

import joblib
import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from ..column_types import as_pandas
from ..errors import InputError, describe_error
from .splits import Rows


def is_frame(X: Any) -> bool:
    """Say whether X is a data frame, of pandas or of another library."""
    return bool(nw.dependencies.is_into_dataframe(X))


def column_names(X: Any) -> list[Any]:
    """List the names of a data frame's columns. Any other container has none."""
    return list(as_pandas(X[:0]).columns) if is_frame(X) else []


def take_rows(X: Any, rows: Rows) -> Any:
    """Copy some rows, so that a method which writes to its input spoils nothing."""
    from sklearn.utils import _safe_indexing  # only here, so that reading results stays quick

    if isinstance(X, np.ndarray):
        return X[rows]  # scikit-learn's checks would be a tenth of a small cell
    taken = _safe_indexing(X, rows)
    return copy.deepcopy(taken) if isinstance(taken, list) else taken


def take_columns(X: Any, columns: Rows) -> Any:
    from sklearn.utils import _safe_indexing

    return _safe_indexing(X, columns, axis=1)


def without_column(frame: Any, name: Any) -> Any:
    if isinstance(frame, pd.DataFrame):
        return frame.drop(columns=name)
    return nw.from_native(frame, eager_only=True).drop(name).to_native()


def concatenate_rows(first: Any, second: Any) -> Any:
    """Put the rows of `second` after those of `first`, in the container of `first`."""
    if sparse.issparse(first):
        return sparse.vstack([first, type(first)(second)], format="csr")
    if isinstance(first, np.ndarray):
        return np.concatenate([first, second.toarray() if sparse.issparse(second) else second])
    if isinstance(first, pd.Series):
        return pd.concat([first, pd.Series(second)]).rename(first.name)
    if is_frame(first):
        upper = nw.from_native(first, eager_only=True)
        lower = nw.from_native(second, eager_only=True).select(upper.columns)
        return nw.concat([upper, lower]).to_native()
    return [*first, *second]


def digest_rows(X: Any) -> NDArray[np.uint64]:
    """Compute a number for each row that is the same only for equal rows."""
    try:
        digests = _sparse_digests(X) if sparse.issparse(X) else map(joblib.hash, X)
        return np.array([int(digest[:16], 16) for digest in digests], np.uint64)
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(f"X cannot be pickled for the workers. {describe_error(error)}") from error


def _sparse_digests(X: Any) -> list[str]:
    matrix = sparse.csr_array(X, dtype=float, copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    entries = np.column_stack([matrix.indices, matrix.data])
    rows = np.split(entries, matrix.indptr[1:-1])
    return [hashlib.sha256(row.tobytes()).hexdigest() for row in rows]
