"""Reads the arrays X and y from MATLAB's .mat and NumPy's .npz files."""

import io
from typing import Any

import numpy as np
import pandas as pd
import scipy
import scipy.sparse
from numpy.typing import NDArray

from ....errors import InputError
from ....labels import list_some
from ..limits import check_bytes, check_sparse_cells
from ..raw import RawTable, ReadOptions
from .typed import from_typed_frame
from .unpacking import check_archive

_BYTES_OF_A_NUMBER = 8


def read_mat(content: bytes, options: ReadOptions) -> RawTable:
    variables = scipy.io.whosmat(io.BytesIO(content))
    wanted = _names_of_x_and_y([name for name, _, _ in variables])
    for name, shape, kind in variables:
        if name in wanted and kind != "sparse":
            check_bytes(int(np.prod(shape)) * _BYTES_OF_A_NUMBER, len(content))
    arrays = scipy.io.loadmat(io.BytesIO(content), variable_names=wanted, squeeze_me=True)
    X, y = (arrays[name] for name in wanted)
    if y.dtype.kind == "U":  # MATLAB pads the rows of a matrix of characters
        y = np.char.rstrip(y)
    return _from_arrays(X, y)


def read_npz(content: bytes, options: ReadOptions) -> RawTable:
    check_archive(content)
    arrays = np.load(io.BytesIO(content), allow_pickle=False)
    x_name, y_name = _names_of_x_and_y(list(arrays))
    return _from_arrays(arrays[x_name], arrays[y_name])


def _names_of_x_and_y(names: list[str]) -> list[str]:
    wanted = ["X" if "X" in names else "x", "y" if "y" in names else "Y"]
    if not set(wanted) <= set(names):
        raise InputError(f"It needs arrays named X and y, and has: {list_some(names) or 'none'}.")
    return wanted


def _from_arrays(X: Any, y: Any) -> RawTable:
    if scipy.sparse.issparse(X):
        check_sparse_cells(*X.shape)
        X = X.toarray()
    y = np.squeeze(y)
    if X.ndim not in (1, 2) or y.shape != X.shape[:1]:
        raise InputError(
            f"X must be rows by features, and y a class for each row, but their shapes are "
            f"{X.shape} and {y.shape}."
        )
    frame = pd.DataFrame(_for_pandas(X)).add_prefix("x").assign(y=_for_pandas(y))
    return from_typed_frame(frame)._replace(target=frame.shape[1] - 1, declares_features=True)


def _for_pandas(array: NDArray[Any]) -> NDArray[Any]:
    """Make bytes text, and give numbers this machine's byte order."""
    if array.dtype.kind == "S":
        return np.char.decode(array, "utf-8", "backslashreplace")
    return array.astype(array.dtype.newbyteorder("="), copy=False)
