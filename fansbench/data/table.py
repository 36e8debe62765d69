"""A data set: the user's columns, with their types and gaps, and a class for each row."""

import hashlib
import json
import zlib
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..errors import InputError

LEAST_CLASS = 3
MAX_CLASSES = 100


class Table(NamedTuple):
    """`values` has every column as numbers: text as positions in `categories`, a date as days."""

    values: NDArray[np.float64]  # NaN where missing
    names: list[str]
    categories: dict[int, list[str]]
    y: NDArray[Any]
    target: str
    notes: list[str]
    origin: Literal["file", "frame", "array"] = "file"
    given: Any = None  # the user's own frame or array, where `values` loses its types or names
    dates: tuple[int, ...] = ()
    row_ids: NDArray[np.intp] | None = None  # positions as read, where rows were dropped or joined
    unlabelled: int = 0  # rows that were dropped
    groups: NDArray[Any] | None = None  # it ends early if a test set has none
    test_from: int | None = None  # where a fixed test set begins
    truth: Any = None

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
            codes = np.nan_to_num(self.values[:, j], nan=-1).astype(int)
            frame[self.names[j]] = pd.Categorical.from_codes(codes, categories)
        return frame

    def digest(self) -> str:
        """Of the values alone, so the same table in another file or format has the same one."""
        digest = hashlib.sha256(json.dumps([self.y.tolist(), self.categories]).encode())
        digest.update(np.nan_to_num(self.values + 0.0, nan=np.inf).tobytes())
        if self.groups is not None or self.test_from is not None:
            groups = None if self.groups is None else self.groups.tolist()
            digest.update(json.dumps([groups, self.test_from]).encode())
        return digest.hexdigest()

    def columns_digest(self) -> str:
        """Of the names and types, by which a method may pick columns."""
        types = ["O" if j in self.categories else "f" for j in range(len(self.names))]
        if self.given is not None:
            types = [_type_name(each) for each in pd.DataFrame(self.given).dtypes]
        return hashlib.sha256(json.dumps([self.names, types]).encode()).hexdigest()[:16]

    def row_checksums(self) -> NDArray[np.int64]:
        """Their sum is the same for the same labelled rows in any order."""
        codes = np.unique(self.y, return_inverse=True)[1]
        return np.fromiter(map(zlib.crc32, np.column_stack([self.values, codes])), np.int64)


def _type_name(dtype: Any) -> str:
    if isinstance(dtype, pd.CategoricalDtype):
        return repr([list(map(str, dtype.categories)), dtype.ordered])
    return "f4" if dtype == np.float32 else str(dtype.kind)


def list_some(names: list[Any]) -> str:
    return ", ".join(map(str, names[:12])) + (f" and {len(names) - 12} more" * (len(names) > 12))


def list_counts(labels: NDArray[Any], counts: NDArray[np.intp]) -> str:
    return list_some([f"{label} ({count:,})" for label, count in zip(labels, counts, strict=True)])


def make_table(X: pd.DataFrame, y: pd.Series, notes: list[str]) -> Table:
    """Each column of `X` is float64 or categorical, and its index numbers the rows."""
    row_ids = None
    if unlabelled := list(y.index[y.isna()]):
        notes.append(
            f"Dropped {len(unlabelled):,} row(s) without a class: {list_some(unlabelled)}. "
            "If NA or none is a class, name the target in --text."
        )
        row_ids = np.flatnonzero(y.notna())
        X, y = X.iloc[row_ids], y.iloc[row_ids]
    values, categories = np.empty(X.shape), {}
    for j, (name, column) in enumerate(X.items()):
        if column.dtype == float:
            values[:, j] = column
        else:
            codes, distinct = pd.factorize(column)
            values[:, j], categories[j] = np.where(codes < 0, np.nan, codes), list(distinct)
        if len(infinite := X.index[np.isinf(values[:, j])]):
            raise InputError(f"Row {infinite[0]} of column {name!r} is infinite.")
    labels = checked_classes(np.asarray(y.tolist()), str(y.name), y.index.to_numpy())
    return Table(
        values,
        list(X),
        categories,
        labels,
        str(y.name),
        notes,
        row_ids=row_ids,
        unlabelled=len(unlabelled),
    )


def checked_classes(y: NDArray[Any], name: str, rows: NDArray[Any]) -> NDArray[Any]:
    other = "Choose the column of classes with --target"
    if y.dtype.kind == "f":
        if len(fractions := y[y % 1 != 0]):
            raise InputError(
                f"The target {name!r} is continuous, with values such as {fractions[0]}. "
                f"{other}, or name it in --text if these are classes."
            )
        y = y.astype(np.int64)
    labels, counts = np.unique(y, return_counts=True)
    small = counts < LEAST_CLASS
    if len(labels) > MAX_CLASSES or small.sum() > 10:
        raise InputError(
            f"The target {name!r} has {len(labels):,} distinct values in {len(y):,} rows, so it "
            f"looks continuous, or like an id; the limit is {MAX_CLASSES} classes. {other}."
        )
    if len(labels) < 2:
        raise InputError(f"The target {name!r} has fewer than two classes. {other}.")
    if small.any():
        raise InputError(
            f"A class needs {LEAST_CLASS} rows, two to train on and one to test, but in {name!r} "
            f"these have fewer: {list_counts(labels[small], counts[small])}. "
            f"See row {rows[y == labels[small][0]][0]}."
        )
    return y.copy()
