"""A data set: the user's columns, with their types and gaps, and a class for each row."""

import hashlib
import json
import zlib
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..column_types import as_pandas
from ..errors import InputError
from .classes import checked_classes

_VALUES_AT_A_TIME = 4_000_000  # so that no step needs a second copy of a large table


class Table(NamedTuple):
    """`values` has every column as numbers: text as positions in `categories`, a date as days.

    A sparse matrix, or a list of documents or other objects, has no columns here. It is in `given`.
    """

    values: NDArray[np.float64]  # NaN where missing
    names: list[str]
    categories: dict[int, list[str]]
    y: NDArray[Any]
    target: str
    notes: list[str]
    origin: Literal["file", "frame", "array", "sparse", "objects"] = "file"
    given: Any = None  # the user's own X, unless `values` and `names` say all of it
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

    @property
    def feature_count(self) -> int:
        return int(self.given.shape[1]) if self.origin == "sparse" else len(self.names)

    def columns_with_missing(self) -> NDArray[np.bool_]:
        return np.asarray(np.isnan(self.values).any(axis=0))

    def ids_of(self, rows: NDArray[np.intp]) -> NDArray[np.intp]:
        return rows if self.row_ids is None else self.row_ids[rows]

    def groups_of(self, rows: NDArray[np.intp]) -> NDArray[Any] | None:
        return None if self.groups is None or rows.max() >= len(self.groups) else self.groups[rows]

    def count_units(self) -> int:
        """Those that a split keeps whole: the groups, or else the rows."""
        return len(self.y if self.groups is None else np.unique(self.groups))

    def frame(self) -> pd.DataFrame:
        """Each column as float64 or as a category."""
        frame = pd.DataFrame(self.values, columns=self.names)
        for j, categories in self.categories.items():
            codes = np.fmax(frame.iloc[:, j].to_numpy(), -1).astype(int)  # a gap is -1
            frame.isetitem(j, pd.Categorical.from_codes(codes, categories))
        return frame

    def digest(self) -> str:
        """Of the values alone, so the same table in another file or format has the same one."""
        digest = hashlib.sha256(json.dumps([self.y.tolist(), self.categories]).encode())
        for part in np.array_split(self.values, 1 + self.values.size // _VALUES_AT_A_TIME):
            digest.update(np.nan_to_num(part + 0.0, nan=np.inf).tobytes())
        if self.row_digests is not None:
            digest.update(self.row_digests.astype("<u8").tobytes())
        if self.groups is not None or self.test_from is not None:
            groups = None if self.groups is None else self.groups.tolist()
            digest.update(json.dumps([groups, self.test_from]).encode())
        return digest.hexdigest()

    def columns_digest(self) -> str:
        """Of the names and types, by which a method may pick columns."""
        types = ["O" if j in self.categories else "f" for j in range(len(self.names))]
        if self.given is not None and self.names:
            types = [_type_name(each) for each in pd.DataFrame(as_pandas(self.given)).dtypes]
        return hashlib.sha256(json.dumps([self.names, types]).encode()).hexdigest()[:16]

    def row_checksums(self) -> NDArray[np.int64]:
        """Their sum is the same for the same labelled rows in any order."""
        codes = np.unique(self.y, return_inverse=True)[1]
        rows = self.values if self.row_digests is None else self.row_digests
        return np.fromiter(map(zlib.crc32, np.column_stack([rows, codes])), np.int64)


def _type_name(dtype: Any) -> str:
    if isinstance(dtype, pd.CategoricalDtype):
        return repr([list(map(str, dtype.categories)), dtype.ordered])
    return "f4" if dtype == np.float32 else str(dtype.kind)


def make_table(
    X: pd.DataFrame, y: pd.Series, notes: list[str], allow_infinity: bool = False
) -> Table:
    """Each column of `X` is numbers or categories, and its index numbers the rows.

    Rows without a class are dropped.
    """
    row_ids, rows = np.flatnonzero(y.notna()) if y.hasnans else None, len(y)
    if row_ids is not None:
        X, y = X.iloc[row_ids], y.iloc[row_ids]
    X, categories = X.copy(deep=False), {}
    for j in (j for j, dtype in enumerate(X.dtypes) if dtype.kind not in "iufb"):
        codes, distinct = pd.factorize(X.iloc[:, j])
        categories[j] = distinct.tolist()
        X.isetitem(j, np.where(codes < 0, np.nan, codes))
    values, step = np.empty(X.shape), max(1, _VALUES_AT_A_TIME // X.shape[1])
    for start in range(0, len(X), step):
        values[start : start + step] = part = X.iloc[start : start + step].to_numpy(float)
        if not allow_infinity and np.isinf(part).any():
            i, j = np.argwhere(np.isinf(part))[0]
            raise InputError(f"Row {X.index[start + i]} of column {X.columns[j]!r} is infinite.")
    table = Table(values, list(X), categories, checked_classes(y), str(y.name), notes)
    return table._replace(row_ids=row_ids, unlabelled=rows - len(y))
