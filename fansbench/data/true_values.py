"""Checks the true probabilities and coefficients of `Data`, and puts them in a table's order."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..column_types import as_pandas
from ..errors import InputError, unknown
from ..labels import find_class, list_some
from .containers import is_frame
from .table import Table

INTERCEPT = "intercept"
_ROUNDING = 1e-4  # how far probabilities may be from adding up to 1


class TrueValuesError(InputError):
    """True values that do not fit their data. Unlike a draw that fails, they stop the run."""


def checked_probabilities(given: Any, y: Any, classes: NDArray[Any]) -> NDArray[np.float64]:
    """Give a column for each class, for the rows that have one. A lone column is left alone."""
    if is_frame(given) and not isinstance(as_pandas(given).columns, pd.RangeIndex):
        given = dict(as_pandas(given).items())
    if isinstance(given, Mapping):
        given = _in_order_of(classes, given)
    probabilities = _as_numbers("probabilities", given)

    shapes: list[tuple[int, ...]] = [(len(y), len(classes))]
    if len(classes) == 2:
        shapes.append((len(y),))
    if probabilities.shape not in shapes:
        raise TrueValuesError(
            f"probabilities must have the shape {' or '.join(map(str, shapes))}, for {len(y):,} "
            f"rows and the classes {list_some(classes.tolist())}, not {probabilities.shape}."
        )
    has_class = pd.notna(np.asarray(y, object))
    by_class = with_all_columns(probabilities)
    is_valid = (by_class >= -1e-9).all(axis=1) & (abs(by_class.sum(axis=1) - 1) <= _ROUNDING)
    invalid = np.flatnonzero(has_class & ~is_valid)
    if len(invalid):
        raise TrueValuesError(
            "probabilities must lie from 0 to 1, and add up to 1 over the classes, but row "
            f"{invalid[0] + 1} has {probabilities[invalid[0]].tolist()}."
        )
    return np.asarray(probabilities[has_class])


def with_all_columns(probabilities: NDArray[np.float64]) -> NDArray[np.float64]:
    """Add the first class's column to the probabilities of the second alone."""
    if probabilities.ndim == 2:
        return probabilities
    return np.column_stack([1 - probabilities, probabilities])


def _in_order_of(classes: NDArray[Any], named: Mapping[Any, Any]) -> NDArray[np.float64]:
    columns = {}
    for name, column in named.items():
        try:
            columns[find_class(classes, name)] = _as_numbers("probabilities", column)
        except InputError as error:
            raise TrueValuesError(f"probabilities has a column {name!r}. {error}") from error
    lacking = [label for label in classes.tolist() if label not in columns]
    if len(classes) == 2 and len(lacking) == 1:
        (other,) = columns.values()
        columns[lacking.pop()] = 1 - other
    if lacking:
        raise TrueValuesError(f"probabilities has no column for: {list_some(lacking)}.")
    return _as_numbers("probabilities", [columns[label] for label in classes.tolist()]).T


def checked_coefficients(given: Any, table: Table) -> dict[str, float]:
    """Give the coefficients by the names of their features."""
    class_count = len(np.unique(table.y))
    if class_count != 2:
        raise TrueValuesError(
            f"coefficients are log-odds between two classes, and the data has {class_count}."
        )
    features = feature_names(table)
    if isinstance(given, pd.Series) and not isinstance(given.index, pd.RangeIndex):
        given = given.to_dict()
    names = features
    if isinstance(given, Mapping):
        names = list(map(str, given))
        given = list(given.values())
    values = np.atleast_1d(_as_numbers("coefficients", given).squeeze())
    if values.shape != (len(names),):
        raise TrueValuesError(
            f"coefficients must have a number for each of the {len(names):,} features, but its "
            f"shape is {values.shape}. To add the intercept or leave out features, give a dict, "
            "as in {'intercept': -1, 'x0': 2}."
        )
    if not np.isfinite(values).all():
        raise TrueValuesError("coefficients must be finite.")
    _check_names(names, features, text=[features[j] for j in table.categories])
    return dict(zip(names, values.tolist(), strict=True))


def _check_names(names: list[str], features: list[str], text: list[str]) -> None:
    unknown_names = set(names) - {*features, INTERCEPT}
    if unknown_names:
        raise TrueValuesError(str(unknown("feature in coefficients", min(unknown_names), features)))
    if set(names).isdisjoint(features):
        raise TrueValuesError("coefficients must have that of at least one feature.")
    if text and not set(names).isdisjoint([*text, INTERCEPT]):
        raise TrueValuesError(
            f"The coefficients of text ({list_some(text)}), and the intercept beside them, depend "
            "on how a method encodes it. Give a dict of the other coefficients, or encode it in X."
        )


def feature_names(table: Table) -> list[str]:
    """Name the features, also those of a sparse matrix."""
    return table.names or [f"x{j}" for j in range(table.feature_count)]


def _as_numbers(subject: str, values: Any) -> NDArray[np.float64]:
    try:
        return np.array(values, float)
    except (TypeError, ValueError) as error:
        raise TrueValuesError(f"{subject} must be an array of numbers: {error}.") from error
