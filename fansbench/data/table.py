"""A fixed data set, checked for what would make a benchmark on it wrong."""

import hashlib
import json
import re
import zlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..errors import InputError
from .readers.columns import convert

LEAST_CLASS = 3
SMALL_CLASS = 20
MAX_CLASSES = 100
MAX_CATEGORIES = 50
_MANY_DUPLICATES = 0.05


class Table(NamedTuple):
    values: NDArray[np.float64]  # NaN where missing; a text column holds positions in `categories`
    names: list[str]
    categories: dict[int, list[str]]
    y: NDArray[Any]
    target: str
    notes: list[str]

    def frame(self) -> pd.DataFrame:
        frame = pd.DataFrame(self.values, columns=self.names)
        for j, categories in self.categories.items():
            codes = np.nan_to_num(self.values[:, j], nan=-1).astype(int)
            frame[self.names[j]] = pd.Categorical.from_codes(codes, categories)
        return frame

    def digest(self) -> str:
        """Of the values alone, so the same table in another file or format has the same one."""
        digest = hashlib.sha256(json.dumps([self.y.tolist(), self.categories]).encode())
        digest.update(np.nan_to_num(self.values + 0.0, nan=np.inf).tobytes())
        return digest.hexdigest()

    def checksum(self) -> int:
        """The same for the same labelled rows in any order."""
        codes = np.unique(self.y, return_inverse=True)[1]
        return sum(map(zlib.crc32, np.column_stack([self.values, codes]))) % 2**32

    def describe(self) -> Iterator[str]:
        yield f"{len(self.y):,} rows, {len(self.names):,} features, target {self.target!r}."
        yield f"Classes: {_counts(*np.unique(self.y, return_counts=True))}."
        yield from self.notes
        if text := [self.names[j] for j in self.categories]:
            yield f"Text columns, encoded from training rows: {_some(text)}."
        if many := [
            self.names[j] for j, each in self.categories.items() if len(each) > MAX_CATEGORIES
        ]:
            yield f"Only the {MAX_CATEGORIES} commonest values get a column in: {_some(many)}."
        if (missing := np.isnan(self.values)).any():
            columns = _some([self.names[j] for j in np.flatnonzero(missing.any(axis=0))])
            yield f"{missing.sum():,} missing cell(s), filled from training rows, in: {columns}."

    def doubts(self) -> Iterator[str]:
        labels, counts = np.unique(self.y, return_counts=True)
        if (small := counts < SMALL_CLASS).any():
            classes = _counts(labels[small], counts[small])
            yield f"Classes under {SMALL_CLASS} rows give unsteady results: {classes}."
        for j, name in enumerate(self.names):
            if self._looks_like_id(j):
                yield f"{name!r} looks like an id column, which can leak the class. See --drop."
        duplicates = pd.util.hash_pandas_object(self.frame(), index=False).duplicated()
        if duplicates.mean() > _MANY_DUPLICATES:
            yield (
                f"{duplicates.sum():,} rows ({duplicates.mean():.0%}) are duplicates of an earlier "
                "row. Copies on both sides of a split make every method look better."
            )

    def _looks_like_id(self, j: int) -> bool:
        column = self.values[~np.isnan(self.values[:, j]), j]
        if len(column) < SMALL_CLASS or len(np.unique(column)) < 0.9 * len(column):
            return False
        if j in self.categories or re.search(r"(?i)(\b|_)id\b", self.names[j]):
            return True
        return bool((column % 1 == 0).all() and (j == 0 or (np.diff(column) >= 0).all()))


def _some(names: list[Any]) -> str:
    return ", ".join(map(str, names[:12])) + (f" and {len(names) - 12} more" * (len(names) > 12))


def _counts(labels: NDArray[Any], counts: NDArray[np.intp]) -> str:
    return _some([f"{label} ({count:,})" for label, count in zip(labels, counts, strict=True)])


def from_arrays(X: Any, y: Any) -> Table:
    """From arrays or frames. Messages count their rows from 1."""
    X = X.toarray() if hasattr(X, "toarray") else X
    if np.ndim(y) == 2 and np.shape(y)[1] == 1:
        y = np.ravel(y)
    if np.ndim(X) != 2 or np.ndim(y) != 1 or len(X) != len(y) or 0 in np.shape(X):
        raise InputError(
            f"X must be rows by features, and y a class for each row, but their shapes are "
            f"{np.shape(X)} and {np.shape(y)}."
        )
    rows = np.arange(1, len(y) + 1)
    if all(isinstance(each, np.ndarray) for each in (X, y)) and (
        X.dtype.kind in "fiub" and y.dtype.kind in "iubU" and not np.isinf(X).any()
    ):  # spares each repetition of a simulation the milliseconds that pandas takes
        names = [f"x{j}" for j in range(X.shape[1])]
        return Table(np.array(X, float, order="C"), names, {}, _classes(y, "y", rows), "y", [])
    frame = pd.DataFrame(X).set_axis(rows)
    frame = frame.rename(columns=str) if isinstance(X, pd.DataFrame) else frame.add_prefix("x")
    if not frame.columns.is_unique:
        raise InputError(f"X repeats the column {frame.columns[frame.columns.duplicated()][0]!r}.")
    target = pd.Series(y).set_axis(rows)
    return make_table(convert(frame, ".", ()), target.rename(target.name or "y"), [])


def make_table(X: pd.DataFrame, y: pd.Series, notes: list[str]) -> Table:
    """Each column of `X` is float64 or categorical, and its index numbers the rows."""
    if unlabelled := list(y.index[y.isna()]):
        notes.append(
            f"Dropped {len(unlabelled):,} row(s) without a class: {_some(unlabelled)}. "
            "If NA or none is a class, name the target in --text."
        )
        X, y = X[y.notna()], y.dropna()
    values, categories = np.empty(X.shape), {}
    for j, (name, column) in enumerate(X.items()):
        if column.dtype == float:
            values[:, j] = column
        else:
            codes, distinct = pd.factorize(column)
            values[:, j], categories[j] = np.where(codes < 0, np.nan, codes), list(distinct)
        if len(infinite := X.index[np.isinf(values[:, j])]):
            raise InputError(f"Row {infinite[0]} of column {name!r} is infinite.")
    labels = _classes(np.asarray(y.tolist()), str(y.name), y.index.to_numpy())
    return Table(values, list(X), categories, labels, str(y.name), notes)


def _classes(y: NDArray[Any], name: str, rows: NDArray[Any]) -> NDArray[Any]:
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
            f"these have fewer: {_counts(labels[small], counts[small])}. "
            f"See row {rows[y == labels[small][0]][0]}."
        )
    return y.copy()
