"""Holds a data set: its columns, with their types and missing values, and each row's class."""

import hashlib
import json
import zlib
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..column_types import as_pandas
from ..errors import InputError
from .classes import as_classes

_VALUES_AT_A_TIME = 4_000_000  # so that no step needs a second copy of a large table
_ROWS_AT_A_TIME = 10_000  # few enough to be transposed within the CPU's cache
_VALUES_IN_CACHE = 50_000  # several passes over so few cost little more than one


class Table(NamedTuple):
    """A data set in the one form that all sources give.

    `values` has every column as numbers: text as positions in `categories`, a date as days.
    A sparse matrix, or a list of documents or other objects, has no columns here. It is `original`.
    """

    values: NDArray[np.float64]  # NaN where missing
    names: list[str]
    categories: dict[int, list[str]]
    y: NDArray[Any]
    target: str
    notes: list[str]
    origin: Literal["file", "frame", "array", "sparse", "objects"] = "file"
    original: Any = None  # the user's own X, unless `values` and `names` say all of it
    dates: tuple[int, ...] = ()
    dropped_dates: dict[str, bool] | None = None  # whether the rows are sorted by each
    row_ids: NDArray[np.intp] | None = None  # positions as read, where rows were dropped or joined
    unlabelled: int = 0  # rows that were dropped
    groups: NDArray[Any] | None = None  # it ends early if a test set has none
    test_from: int | None = None  # where a fixed test set begins
    truth: Any = None
    name: str | None = None  # where its source has one, and no file name
    row_digests: NDArray[np.uint64] | None = None  # where there are no columns
    y_index: pd.Index | None = None  # where the user's y was a pandas Series
    file_schema: Any = None  # a `Schema`: how a file's columns were read, for reading further rows
    # The true ones, by class or of the second class alone. Training rows may have NaN.
    probabilities: NDArray[np.float64] | None = None
    coefficients: dict[str, float] | None = None  # the true ones, by feature

    @property
    def feature_count(self) -> int:
        return int(self.original.shape[1]) if self.origin == "sparse" else len(self.names)

    def count_by_column(self, test: np.ufunc) -> NDArray[np.intp]:
        """Count the values of each column that pass a test, such as `np.isinf`."""
        counts = np.zeros(self.values.shape[1], np.intp)
        for rows in self.row_blocks():
            passed = test(self.values[rows])
            if passed.any():  # far quicker than counting
                counts += passed.sum(axis=0)
        return counts

    def count_missing(self) -> NDArray[np.intp]:
        return self.count_by_column(np.isnan)

    def columns_with_missing(self) -> NDArray[np.bool_]:
        return self.count_missing() > 0

    def row_blocks(self) -> Iterator[slice]:
        """Cut the rows into blocks that stay in the CPU's cache."""
        step = max(1, _VALUES_IN_CACHE // max(1, self.values.shape[1]))
        for start in range(0, len(self.values), step):
            yield slice(start, start + step)

    def ids_of(self, rows: NDArray[np.intp]) -> NDArray[np.intp]:
        """Return the positions that some rows had in the user's data."""
        return rows if self.row_ids is None else self.row_ids[rows]

    def groups_of(self, rows: NDArray[np.intp]) -> NDArray[Any] | None:
        """Return the groups of some rows, or None unless all of them have one."""
        if self.groups is None or rows.max() >= len(self.groups):
            return None
        return self.groups[rows]

    def count_units(self) -> int:
        """Count what a split keeps whole: the groups, or else the rows."""
        return len(self.y if self.groups is None else np.unique(self.groups))

    def frame(self) -> pd.DataFrame:
        """Make a frame in which each column is float64 or a category."""
        frame = pd.DataFrame(self.values, columns=self.names)
        for j, categories in self.categories.items():
            codes = np.fmax(frame.iloc[:, j].to_numpy(), -1).astype(int)  # missing is -1
            frame.isetitem(j, pd.Categorical.from_codes(codes, categories))
        return frame

    def digest(self) -> str:
        """Hash the values alone, so that the file or the format makes no difference."""
        digest = hashlib.sha256(json.dumps([self.y.tolist(), self.categories]).encode())
        for rows in self.row_blocks():
            block = self.values[rows] + 0.0  # turns -0.0 into 0.0
            if not np.isfinite(block).all():
                block = np.nan_to_num(block, nan=np.inf)
            digest.update(block.tobytes())
        if self.row_digests is not None:
            digest.update(self.row_digests.astype("<u8").tobytes())
        if self.groups is not None or self.test_from is not None:
            groups = None if self.groups is None else self.groups.tolist()
            digest.update(json.dumps([groups, self.test_from]).encode())
        # In float32, as the last digits of what a simulation computes may differ between CPU types.
        if self.probabilities is not None:
            digest.update(np.nan_to_num(self.probabilities, nan=-1).astype("<f4").tobytes())
        if self.coefficients is not None:
            rounded = {name: f"{value:.7g}" for name, value in self.coefficients.items()}
            digest.update(json.dumps(rounded, sort_keys=True).encode())
        return digest.hexdigest()

    def columns_digest(self) -> str:
        """Hash the names and types, by which a method may pick columns."""
        types = ["O" if j in self.categories else "f" for j in range(len(self.names))]
        if self.original is not None and self.names:
            types = [_type_name(dtype) for dtype in pd.DataFrame(as_pandas(self.original)).dtypes]
        return hashlib.sha256(json.dumps([self.names, types]).encode()).hexdigest()[:16]

    def row_checksums(self) -> NDArray[np.int64]:
        """Hash each row with its class. The sum is the same for the same rows in any order."""
        _, codes = np.unique(self.y, return_inverse=True)
        rows = self.values if self.row_digests is None else self.row_digests
        return np.fromiter(map(zlib.crc32, np.column_stack([rows, codes])), np.int64)


def _type_name(dtype: Any) -> str:
    if isinstance(dtype, pd.CategoricalDtype):
        return repr([list(map(str, dtype.categories)), dtype.ordered])
    return "f4" if dtype == np.float32 else str(dtype.kind)


def make_table(
    X: pd.DataFrame, y: pd.Series, notes: list[str], allow_infinity: bool = False
) -> Table:
    """Make a table of the rows that have a class.

    Each column of `X` is numbers or categories, and its index numbers the rows for messages.
    """
    unlabelled = int(y.isna().sum())
    row_ids = None
    if unlabelled:
        row_ids = np.flatnonzero(y.notna())
        X = X.iloc[row_ids]
        y = y.iloc[row_ids]
    X = X.copy(deep=False)
    categories = {}
    for j, dtype in enumerate(X.dtypes):
        if dtype.kind not in "iufb":
            codes, distinct = pd.factorize(X.iloc[:, j])
            categories[j] = distinct.tolist()
            X.isetitem(j, np.where(codes < 0, np.nan, codes))
    values = np.empty(X.shape)
    step = min(_ROWS_AT_A_TIME, max(1, _VALUES_AT_A_TIME // max(1, X.shape[1])))
    for start in range(0, len(X), step):
        part = X.iloc[start : start + step].to_numpy(float)
        if not allow_infinity and np.isinf(part).any():
            i, j = np.argwhere(np.isinf(part))[0]
            raise InputError(f"Row {X.index[start + i]} of column {X.columns[j]!r} is infinite.")
        values[start : start + step] = part
    table = Table(values, list(X), categories, as_classes(y), str(y.name), notes)
    return table._replace(row_ids=row_ids, unlabelled=unlabelled)
