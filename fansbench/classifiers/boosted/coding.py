"""Turns each value of a table into a small integer, its code, once for all class pairs.

The table may hold numbers, dates, text and missing values.
"""

import contextlib
import re
import warnings
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils import assert_all_finite, check_array

from ...column_types import as_days, as_pandas, category_names, infer_type, is_date
from ..codes import find_codes
from ..kernels.arrays import Bins, Doubles
from ..kernels.tables import find_levels
from .threads import Map

# The last two codes of every feature, counted from the end.
MISSING_CODE = -2
UNSEEN_CODE = -1
MAX_LEVELS = 255
_SHARE_OF_IDS = 0.5  # of categories to rows
_MAX_CATEGORIES = (1000, 8000)  # in the widest tables, and in the narrowest
_MAX_CODES = 2_000_000  # of all columns, since each has room for as many as any
_MAX_ROWS = 200_000  # that levels are learnt from
_MAX_STRIDE = 20  # between levels, in median strides, so that long tails are drawn in
# Up to so many unseen values, or so many categories, a column gives no warning.
_FEW_UNSEEN = 10
_FEW_CATEGORIES = 20
_DATE = re.compile(r"\d{1,4}([-/.])(\d\d?|[A-Za-z]{3})\1\d{1,4}($|[ T])")


class Numbers(NamedTuple):
    """The levels of a numeric feature.

    Each distinct value is a level. If there are too many, a level is a run of neighbouring values.
    """

    unit: str  # "numbers", or "dates" or "durations", which are counted in days
    edges: Doubles  # between levels
    values: Doubles  # the middle value of each level
    apart: list[float]  # far values such as -9999, whose codes follow those of the levels

    @property
    def size(self) -> int:
        return len(self.values) + len(self.apart)

    def encode(self, column: Any) -> NDArray[np.intp]:
        x = read_numbers(column, self.unit)
        codes = find_levels(self.edges.copy(), x, MISSING_CODE)
        for code, value in enumerate(self.apart, len(self.values)):
            codes[x == value] = code
        return codes

    def line(self) -> Doubles:
        """Give each level the value, from 0 to 1, that it has on a straight line."""
        if len(self.values) < 2:
            return np.zeros(len(self.values))
        strides = np.diff(self.values / np.abs(self.values).max())
        strides = np.minimum(strides, _MAX_STRIDE * np.median(strides[strides > 0]))
        return np.append(0, np.cumsum(strides) / strides.sum())


class Categories(NamedTuple):
    """The categories of a feature, from the commonest."""

    values: list[str]

    @property
    def size(self) -> int:
        return len(self.values)

    def encode(self, column: Any) -> NDArray[np.intp]:
        indices, names = _factorize(column)
        code_of_name = {name: code for code, name in enumerate(self.values)}
        lookup = [code_of_name.get(name, UNSEEN_CODE) for name in names]
        codes = np.array([*lookup, MISSING_CODE])[indices]
        n_unseen = np.count_nonzero(codes == UNSEEN_CODE)
        n_seen = int(np.sum(codes >= 0))
        if self.values and n_unseen > max(_FEW_UNSEEN, n_seen):
            _warn(column, "holds mostly categories that fit did not see. An id, or a new type?")
        return codes


class Coding:
    """The codes of each column, and then of each feature that is derived from two of them."""

    derived: Sequence[Any] = ()

    def __init__(self, features: list[Numbers | Categories], derived: Sequence[Any] = ()) -> None:
        self.features = features
        self.derived = derived
        self.width = max(feature.size for feature in [*features, *derived]) + 2  # of codes
        # Each level's value on a straight line, and NaN for the codes that are no levels.
        self.lines = np.full((len(features) + len(derived), self.width), np.nan)
        for line, feature in zip(self.lines, [*features, *derived], strict=True):
            levels = getattr(feature, "levels", feature)
            if isinstance(levels, Numbers):
                line[: len(levels.values)] = levels.line()

    def columns_of(self, feature: int) -> tuple[int, ...]:
        """Give the columns that a feature is made from."""
        if feature < len(self.features):
            return (feature,)
        return tuple(self.derived[feature - len(self.features)].columns)

    def __call__(self, X: Any, in_threads: Map = map) -> Bins:
        """Encode a table. The result has a row for each feature."""
        columns = _columns(X)
        codes = np.empty((len(self.lines), len(X)), np.uint16)

        def encode(j: int) -> None:
            if j >= len(columns):
                signed = self.derived[j - len(columns)].encode(columns, self.features)
            else:
                try:
                    signed = self.features[j].encode(columns[j])
                except (TypeError, ValueError) as error:
                    name = getattr(columns[j], "name", j)
                    raise ValueError(f"In column {name!r}: {error}") from error
            codes[j] = np.where(signed < 0, signed + self.width, signed)

        list(in_threads(encode, range(len(codes))))
        return codes


def training_columns(X: Any, rows: NDArray[np.intp]) -> list[Any]:
    """Take the rows that codes are learnt from, out of a table from `as_table`."""
    if len(rows) > _MAX_ROWS:
        rows = np.sort(np.random.default_rng(0).choice(rows, _MAX_ROWS, replace=False))
    if len(rows) < len(X):
        X = X.take(rows, axis=0)
    return _columns(X)


def most_categories(n_columns: int) -> int:
    return int(np.clip(_MAX_CODES // n_columns, *_MAX_CATEGORIES))


def as_table(X: Any) -> Any:
    """Give a data frame of any library as one of pandas, and all else as a 2-D array."""
    X = as_pandas(X)
    if np.ma.is_masked(X):
        X = pd.DataFrame(X)  # or its hidden values would count
    if isinstance(X, pd.DataFrame):
        check_array(np.broadcast_to(0.0, X.shape), ensure_all_finite=False)  # checks only its size
        return X
    dtype = object if isinstance(X, list | tuple) else None  # or one word makes text of all numbers
    return check_array(X, dtype=dtype, ensure_all_finite=False)


def _columns(X: Any) -> list[Any]:
    if isinstance(X, pd.DataFrame):
        return [column for _, column in X.items()]
    return list(np.transpose(X))


def learn_feature(column: Any, is_monotonic: bool, max_categories: int) -> Numbers | Categories:
    """Learn a column's codes. In a monotonic one, even the farthest value keeps its order."""
    if isinstance(column, np.ndarray) and column.dtype.kind in "OSU":
        with contextlib.suppress(TypeError, ValueError):
            column = column.astype(float)  # an array has no types by column
    if _is_numpy_numeric(column):
        return learn_levels(np.asarray(column, float), "numbers", is_monotonic)
    column = pd.Series(column)
    typed = infer_type(column)
    unit = _unit_of(typed)
    if unit is None:
        return _learn_categories(column, max_categories)
    return learn_levels(_as_floats(typed), unit, is_monotonic)


def _learn_categories(column: pd.Series, max_categories: int) -> Categories:
    indices, names = _factorize(column)
    counts = Counter[str]()
    for index, count in zip(*np.unique(indices[indices >= 0], return_counts=True), strict=True):
        counts[names[index]] += count
    names = sorted(counts, key=lambda name: (-counts[name], name))
    if len(names) > _FEW_CATEGORIES and column.dtype != "category":
        _warn_of_numbers_as_text(column, names)
    too_rare = 0
    if len(names) > max_categories:
        # All that tie at the limit go. Ids that were cut by name would leak the order of the rows.
        too_rare = counts[names[max_categories]]
    elif len(names) > max(_FEW_CATEGORIES, counts.total() * _SHARE_OF_IDS):
        too_rare = 1  # a curve over ids would be large, and tell nothing of new rows
    names = [name for name in names if counts[name] > too_rare]
    return Categories(names)


def _warn_of_numbers_as_text(column: pd.Series, names: list[str]) -> None:
    is_number = pd.notna(pd.to_numeric(names, errors="coerce"))
    looks_like_date = [bool(_DATE.match(name)) for name in names]
    if np.mean(is_number) > 0.9:
        kind = "numbers"
    elif np.mean(looks_like_date) > 0.9:
        kind = "dates"
    else:
        return
    _warn(column, f"is text that holds mostly {kind}. They count as categories, in no order.")


def learn_levels(x: Doubles, unit: str, is_monotonic: bool = False) -> Numbers | Categories:
    x = np.nan_to_num(x[~np.isnan(x)])  # infinity is refused later, when it is encoded
    if not len(x):
        return Categories([])  # whatever the column holds later is unseen
    values, counts = np.unique(x, return_counts=True)
    is_far = np.zeros(len(values), bool)
    if unit == "numbers" and not is_monotonic:
        with np.errstate(all="ignore"):
            knots = find_codes(x[None]).get(0)
        if knots:
            is_far = (values < knots.bulk[0]) | (values > knots.bulk[1])
    far_values = values[is_far].tolist()
    values = values[~is_far]

    starts = _level_starts(counts[~is_far])
    stops = np.append(starts[1:], len(values))
    middles = values[(starts + stops - 1) // 2]
    below = values[starts[1:] - 1]
    above = values[starts[1:]]
    edges = np.minimum(below / 2 + above / 2, np.nextafter(above, -np.inf))
    return Numbers(unit, edges, middles, far_values)


def _level_starts(counts: NDArray[np.intp]) -> NDArray[np.intp]:
    """Find where each level starts among the sorted distinct values, which have these counts."""
    if len(counts) <= MAX_LEVELS:
        return np.arange(len(counts))
    weights = np.sqrt(counts)  # so that a common value leaves levels for the others
    ranks = (np.cumsum(weights) - weights / 2) / weights.sum()
    levels = (ranks * MAX_LEVELS).astype(int)
    return np.flatnonzero(np.diff(levels, prepend=-1))


def _is_numpy_numeric(column: Any) -> bool:
    return isinstance(column.dtype, np.dtype) and column.dtype.kind in "fiub"


def _unit_of(column: pd.Series) -> str | None:
    if is_date(column):
        return "durations" if column.dtype.kind == "m" else "dates"
    if pd.api.types.is_numeric_dtype(column):
        return "numbers"
    return None


def _as_floats(column: pd.Series) -> Doubles:
    if column.dtype.kind == "c":
        raise ValueError("Complex data not supported.")
    if is_date(column):
        return np.asarray(as_days(column))
    return np.asarray(column.astype(float))


def read_numbers(column: Any, unit: str) -> Doubles:
    """Convert a column to floats. Refuse infinity, and another unit than it had in fit."""
    if unit != "numbers" or not _is_numpy_numeric(column):
        column = pd.Series(column)
        if column.dtype == "category":
            column = column.astype(object)
        column = infer_type(column.infer_objects())
        new_unit = _unit_of(column) or "numbers"  # text may spell numbers
        if new_unit != unit and column.notna().any():
            raise ValueError(f"It held {unit} in fit, but not now.")
        column = _as_floats(column)
    x = np.array(column, float)  # a copy is contiguous, and writable as the kernels expect
    if np.isinf(x).any():
        assert_all_finite(x, allow_nan=True, input_name="X")
    return x


def _factorize(column: Any) -> tuple[NDArray[np.intp], list[str]]:
    """Return each row's index among the column's categories, or -1 if missing, and their names."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.array.codes.astype(np.intp), category_names(column.dtype.categories)
    try:
        indices, values = pd.factorize(column)
    except TypeError:  # lists and other values that cannot be hashed
        indices, values = pd.factorize(pd.Series(column).map(str, na_action="ignore"))
    return indices, category_names(values)


def _warn(column: Any, finding: str) -> None:
    name = getattr(column, "name", None)
    subject = "A column" if name is None else f"Column {name!r}"
    warnings.warn(f"{subject} {finding}", stacklevel=1)
