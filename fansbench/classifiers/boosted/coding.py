"""Turns a table of numbers, dates, text and gaps into small codes, once for all class pairs."""

import contextlib
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils import assert_all_finite, check_array

from ...column_types import as_days, as_pandas, category_names, is_date, settled
from ..codes import find_codes
from ..kernels.exact import Doubles
from ..kernels.rounds import Bins

MOST_LEVELS, MOST_CATEGORIES = 255, 1000
GAP, UNSEEN = -2, -1  # the last two codes
_MOST_ROWS = 200_000  # that levels are learnt from
_MANY = 10  # rows or categories, before which nothing is suspicious
_DATE = re.compile(r"\d{1,4}([-/.])(\d\d?|[A-Za-z]{3})\1\d{1,4}($|[ T])")
_LONGEST_STRIDE = 20  # between levels, in median strides: long tails are drawn in


class Numbers(NamedTuple):
    """A level is one value or, where there are too many, a run of them."""

    unit: str  # "numbers", or in days "dates" or "durations"
    edges: Doubles  # between levels
    values: Doubles  # the middle one of each
    apart: list[float]  # far values such as -9999, whose codes follow those of the levels

    @property
    def size(self) -> int:
        return len(self.values) + len(self.apart)

    def codes(self, column: Any) -> NDArray[np.intp]:
        x = _numbers(column, self.unit)
        codes = np.where(np.isnan(x), GAP, np.searchsorted(self.edges, x))
        for code, value in enumerate(self.apart, len(self.values)):
            codes[x == value] = code
        return codes

    def line(self) -> Doubles:
        """The values for straight lines, from 0 to 1."""
        if len(self.values) < 2:
            return np.zeros(len(self.values))
        strides = np.diff(self.values / np.abs(self.values).max())
        strides = np.minimum(strides, _LONGEST_STRIDE * np.median(strides[strides > 0]))
        return np.append(0, np.cumsum(strides) / strides.sum())


class Categories(NamedTuple):
    values: list[str]  # from the commonest

    @property
    def size(self) -> int:
        return len(self.values)

    def codes(self, column: Any) -> NDArray[np.intp]:
        codes, names = _text(column)
        known = {name: code for code, name in enumerate(self.values)}
        codes = np.array([*(known.get(name, UNSEEN) for name in names), GAP])[codes]
        unseen = np.count_nonzero(codes == UNSEEN)
        if self.values and unseen > max(_MANY, int(np.sum(codes >= 0))):
            _warn(column, "holds mostly categories that fit did not see. An id, or a new type?")
        return codes


class Coding:
    def __init__(self, X: Any, rows: NDArray[np.intp]) -> None:
        """`X` is from `as_table`. Only its `rows` are learnt from."""
        if len(rows) > _MOST_ROWS:
            rows = np.sort(np.random.default_rng(0).choice(rows, _MOST_ROWS, replace=False))
        columns = _columns(X) if len(rows) == len(X) else (c.take(rows) for c in _columns(X))
        self.features = list(map(_learn, columns))
        self.width = max(each.size for each in self.features) + 2
        self.lines = np.full((len(self.features), self.width), np.nan)  # where a code is no level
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
                raise ValueError(f"In column {getattr(column, 'name', j)!r}: {error}") from error
        return codes


def as_table(X: Any) -> Any:
    """Give a data frame of any library as one of pandas, and all else as a 2-D array."""
    X = as_pandas(X)
    X = pd.DataFrame(X) if np.ma.is_masked(X) else X  # or its hidden values would count
    if isinstance(X, pd.DataFrame):
        check_array(np.broadcast_to(0.0, X.shape), ensure_all_finite=False)  # for its size
        return X
    kind = object if isinstance(X, list | tuple) else None  # or one word makes text of all numbers
    return check_array(X, dtype=kind, ensure_all_finite=False)


def _columns(X: Any) -> Iterator[Any]:
    return (column for _, column in X.items()) if isinstance(X, pd.DataFrame) else iter(X.T)


def _learn(column: Any) -> Numbers | Categories:
    if isinstance(column, np.ndarray) and column.dtype.kind in "OSU":
        with contextlib.suppress(TypeError, ValueError):
            column = column.astype(float)  # an array has no types by column
    if _is_plain(column):
        return _levels(np.asarray(column, float), "numbers")
    typed = settled(column := pd.Series(column))
    return _levels(_as_floats(typed), unit) if (unit := _unit(typed)) else _categories(column)


def _categories(column: pd.Series) -> Categories:
    (codes, names), counts = _text(column), Counter[str]()
    for code, count in zip(*np.unique(codes[codes >= 0], return_counts=True), strict=True):
        counts[names[code]] += count
    names = sorted(sorted(counts), key=lambda name: -counts[name])
    if len(names) > 2 * _MANY and column.dtype != "category" and (kind := _spelt_kind(names)):
        _warn(column, f"is text that holds mostly {kind}. They count as categories, in no order.")
    # All that tie at the limit go. Ids that were cut by name would leak the order of the rows.
    least = counts[names[MOST_CATEGORIES]] if len(names) > MOST_CATEGORIES else 0
    return Categories([name for name in names if counts[name] > least])


def _spelt_kind(names: list[str]) -> str | None:
    numbers, dates = pd.notna(pd.to_numeric(names, errors="coerce")), map(_DATE.match, names)
    shares = {"numbers": np.mean(numbers), "dates": np.mean(list(map(bool, dates)))}
    return next((kind for kind, share in shares.items() if share > 0.9), None)


def _levels(x: Doubles, unit: str) -> Numbers | Categories:
    if not len(x := np.nan_to_num(x[~np.isnan(x)])):  # infinity is refused when it is coded
        return Categories([])  # whatever it holds later is unseen
    values, counts = np.unique(x, return_counts=True)
    with np.errstate(all="ignore"):
        knots = find_codes(x[None]).get(0) if unit == "numbers" else None
    is_near = (values >= knots.bulk[0]) & (values <= knots.bulk[1]) if knots else values == values
    apart, values, counts = values[~is_near].tolist(), values[is_near], counts[is_near]
    starts = np.arange(len(values))
    if len(values) > MOST_LEVELS:
        weights = np.sqrt(counts)  # so that a common value leaves levels for the others
        levels = ((np.cumsum(weights) - weights / 2) / weights.sum() * MOST_LEVELS).astype(int)
        starts = np.flatnonzero(np.diff(levels, prepend=-1))
    middles = (starts + np.append(starts[1:], len(values)) - 1) // 2
    below, above = values[starts[1:] - 1], values[starts[1:]]
    edges = np.minimum(below / 2 + above / 2, np.nextafter(above, -np.inf))
    return Numbers(unit, edges, values[middles], apart)


def _is_plain(column: Any) -> bool:
    return isinstance(column.dtype, np.dtype) and column.dtype.kind in "fiub"


def _unit(column: pd.Series) -> str | None:
    if is_date(column):
        return "durations" if column.dtype.kind == "m" else "dates"
    return "numbers" if pd.api.types.is_numeric_dtype(column) else None


def _as_floats(column: pd.Series) -> Doubles:
    if column.dtype.kind == "c":
        raise ValueError("Complex data not supported.")
    return np.asarray(as_days(column) if is_date(column) else column.astype(float))


def _numbers(column: Any, unit: str) -> Doubles:
    if unit != "numbers" or not _is_plain(column):
        column = pd.Series(column)
        column = column.astype(object) if column.dtype == "category" else column
        column = settled(column.infer_objects())
        if (_unit(column) or "numbers") != unit and column.notna().any():
            raise ValueError(f"It held {unit} in fit, but not now.")
        column = _as_floats(column)
    x = np.asarray(column, float)
    if np.isinf(x).any():
        assert_all_finite(x, allow_nan=True, input_name="X")
    return x


def _warn(column: Any, finding: str) -> None:
    name = getattr(column, "name", None)
    warnings.warn(f"{'A column' if name is None else f'Column {name!r}'} {finding}", stacklevel=1)


def _text(column: Any) -> tuple[NDArray[np.intp], list[str]]:
    """Codes, with -1 for a gap, and their names."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.array.codes.astype(np.intp), category_names(column.dtype.categories)
    try:
        codes, values = pd.factorize(column)
    except TypeError:  # lists and the like
        codes, values = pd.factorize(pd.Series(column).map(str, na_action="ignore"))
    return codes, category_names(values)
