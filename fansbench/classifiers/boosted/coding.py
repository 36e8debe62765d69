"""Turns a table of numbers, dates, text and gaps into small codes, once for all class pairs."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils import assert_all_finite, check_array

from ...kinds import as_days, is_date, settled
from ..kernels.exact import Doubles
from ..kernels.rounds import Bins

MOST_LEVELS, MOST_CATEGORIES = 255, 1000
GAP, UNSEEN = -2, -1  # the last two codes
_MOST_ROWS = 200_000  # that levels are learnt from
_LONGEST_STRIDE = 20  # between levels, in median strides: tails and codes like -9999 are drawn in


class Numbers(NamedTuple):
    """A level is one value or, where there are too many, a run of them."""

    edges: Doubles  # between levels
    values: Doubles  # the middle one of each
    is_date: bool

    def codes(self, column: Any) -> NDArray[np.intp]:
        x = _numbers(column, self.is_date)
        return np.where(np.isnan(x), GAP, np.searchsorted(self.edges, x))

    def line(self) -> Doubles:
        """The values for straight lines, from 0 to 1."""
        if len(self.values) < 2:
            return np.zeros(len(self.values))
        strides = np.diff(self.values / np.abs(self.values).max())
        strides = np.minimum(strides, _LONGEST_STRIDE * np.median(strides[strides > 0]))
        return np.append(0, np.cumsum(strides) / strides.sum())


class Categories(NamedTuple):
    values: list[str]  # from the commonest

    def codes(self, column: Any) -> NDArray[np.intp]:
        codes, names = _text(column)
        known = {name: code for code, name in enumerate(self.values)}
        return np.array([*(known.get(name, UNSEEN) for name in names), GAP])[codes]


class Coding:
    def __init__(self, X: Any, rows: NDArray[np.intp]) -> None:
        """`X` is from `as_table`. Only its `rows` are learnt from."""
        if len(rows) > _MOST_ROWS:
            rows = np.sort(np.random.default_rng(0).choice(rows, _MOST_ROWS, replace=False))
        columns = _columns(X) if len(rows) == len(X) else (c.take(rows) for c in _columns(X))
        self.features = list(map(_learn, columns))
        self.width = max(len(each.values) for each in self.features) + 2
        self.is_text = np.array([isinstance(each, Categories) for each in self.features])
        self.lines = np.zeros((len(self.features), self.width))
        for line, feature in zip(self.lines, self.features, strict=True):
            if isinstance(feature, Numbers):
                line[: len(feature.values)] = feature.line()

    def __call__(self, X: Any) -> Bins:
        """With a feature in each row."""
        codes = np.empty(X.shape[::-1], np.uint16)
        for j, (feature, column) in enumerate(zip(self.features, _columns(X), strict=True)):
            try:
                codes[j] = feature.codes(column) % self.width
            except (TypeError, ValueError) as error:
                name = X.columns[j] if isinstance(X, pd.DataFrame) else j
                raise ValueError(f"In column {name!r}: {error}") from error
        return codes


def as_table(X: Any) -> Any:
    """A DataFrame as it is, and all else as a two-dimensional array."""
    if isinstance(X, pd.DataFrame):
        check_array(np.broadcast_to(0.0, X.shape), ensure_all_finite=False)  # for its size
        return X
    kind = object if isinstance(X, list | tuple) else None  # or one word makes text of all numbers
    return check_array(X, dtype=kind, ensure_all_finite=False)


def _columns(X: Any) -> Iterator[Any]:
    return (column for _, column in X.items()) if isinstance(X, pd.DataFrame) else iter(X.T)


def _learn(column: Any) -> Numbers | Categories:
    if isinstance(column, np.ndarray) and column.dtype.kind not in "fiub":
        try:  # an array has no types by column, so its numbers may be spelt out
            column = column if column.dtype.kind in "mM" else column.astype(float)
        except (TypeError, ValueError):
            column = column.astype(object)
    if isinstance(column, np.ndarray) and column.dtype.kind in "fiub":
        return _levels(column.astype(float), False)
    column = pd.Series(column) if isinstance(column, np.ndarray) else column
    typed = settled(column)
    if is_date(typed) or pd.api.types.is_numeric_dtype(typed):
        return _levels(_numbers(typed, is_date(typed)), is_date(typed))
    (codes, names), counts = _text(column), Counter[str]()
    for code, count in zip(*np.unique(codes[codes >= 0], return_counts=True), strict=True):
        counts[names[code]] += count
    return Categories(sorted(sorted(counts), key=lambda name: -counts[name])[:MOST_CATEGORIES])


def _levels(x: Doubles, is_date: bool) -> Numbers | Categories:
    values, counts = np.unique(x[np.isfinite(x)], return_counts=True)
    if not len(values):
        return Categories([])  # whatever it holds later is unseen
    starts = np.arange(len(values))
    if len(values) > MOST_LEVELS:
        weights = np.sqrt(counts)  # so that a common value leaves levels for the others
        levels = ((np.cumsum(weights) - weights / 2) / weights.sum() * MOST_LEVELS).astype(int)
        starts = np.flatnonzero(np.diff(levels, prepend=-1))
    middles = (starts + np.append(starts[1:], len(values)) - 1) // 2
    below, above = values[starts[1:] - 1], values[starts[1:]]
    edges = np.minimum(below / 2 + above / 2, np.nextafter(above, -np.inf))
    return Numbers(edges, values[middles], is_date)


def _numbers(column: Any, as_date: bool) -> Doubles:
    if as_date or not (isinstance(column.dtype, np.dtype) and column.dtype.kind in "fiub"):
        column = pd.Series(column)
        column = settled(column.astype(object) if column.dtype == "category" else column)
        if column.dtype.kind == "c":
            raise ValueError("Complex data not supported.")
        if is_date(column) != as_date and column.notna().any():
            raise ValueError(f"It held {'dates' if as_date else 'numbers'} in fit, but not now.")
        column = as_days(column) if is_date(column) else column.astype(float)
    x = np.asarray(column, float)
    if np.isinf(x).any():
        assert_all_finite(x, allow_nan=True, input_name="X")
    return x


def _text(column: Any) -> tuple[NDArray[np.intp], list[str]]:
    """Codes, with -1 for a gap, and their names."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.array.codes.astype(np.intp), _names(column.dtype.categories)
    try:
        codes, values = pd.factorize(column)
    except TypeError:  # lists and the like
        codes, values = pd.factorize(pd.Series(column).map(str, na_action="ignore"))
    return codes, _names(values)


def _names(values: Any) -> list[str]:
    """A gap may have turned the category 1 into 1.0."""
    return [str(v).removesuffix(".0") if isinstance(v, float) else str(v) for v in values.tolist()]
