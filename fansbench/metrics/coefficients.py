"""Compares a fitted model's coefficients with the true ones, on the scale of the data.

The steps of a Pipeline are not read but tried: each feature is moved in turn, to see what reaches
the last step. That follows any scaler, selection or rotation, and shows up what is not linear.
"""

import math
import warnings
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit
from sklearn.pipeline import Pipeline

from ..catch_warnings import caught_warnings
from ..column_types import as_pandas
from ..errors import describe_error
from .metric import OWN_VALUE, is_from_sklearn
from .names import ALONG, COVERED, SIGNED_ERROR

Doubles = NDArray[np.float64]

_INTERCEPT = "intercept"
_ROWS_AT_A_TIME = 500
_TOLERANCE = 1e-4  # a step may compute in float32


class TrueCoefficients(NamedTuple):
    values: dict[str, float]  # of the positive class's log-odds, by feature
    positive: Any
    columns: list[str]  # the names of the method's input


class _Estimate(NamedTuple):
    value: float
    interval: Doubles | None


class _IncomparableError(Exception):
    """Why a model has no coefficients that mean what the true ones do."""


def coefficient_error(estimator: Any, X: Any, y: Any, truth: TrueCoefficients) -> dict[str, float]:
    """Give each coefficient's error, whether its interval covers, and the slopes' RMS error."""
    try:
        model = _LinearModel(estimator, X, truth.columns)
        features = [name for name in truth.values if name != _INTERCEPT or name in truth.columns]
        estimates = model.slopes(features)
        if len(features) < len(truth.values):
            estimates |= model.intercept()
    except _IncomparableError as error:
        warnings.warn(f"The coefficients are not scored, since {error}.", stacklevel=1)
        return {OWN_VALUE: math.nan}

    first_class = np.asarray(getattr(estimator, "classes_", np.unique(y)))[0]
    sign = -1 if first_class == truth.positive else 1
    errors = {name: sign * value - truth.values[name] for name, (value, _) in estimates.items()}
    values = {OWN_VALUE: math.sqrt(np.mean([errors[name] ** 2 for name in features]))}
    for name, (_, interval) in estimates.items():
        values[f"{SIGNED_ERROR}{ALONG}{name}"] = errors[name]
        if interval is not None and not np.isnan(interval).any():
            low, high = sorted(sign * interval)
            values[f"{COVERED}{ALONG}{name}"] = low <= truth.values[name] <= high
    return values


class _LinearModel:
    """A fitted model as a linear function of the method's input, of which `X` has some rows."""

    def __init__(self, estimator: Any, X: Any, columns: list[str]) -> None:
        *steps, self._last = _flatten(estimator)
        self._steps = [step for step in steps if hasattr(step, "transform")]  # not the samplers
        self._name = type(self._last).__name__
        if not hasattr(self._last, "coef_"):
            raise _IncomparableError(f"{self._name} has no coef_")
        self._positions = {name: j for j, name in enumerate(columns)}
        self._frame = as_pandas(X) if hasattr(X, "columns") else None
        self._rows = _dense(X[:_ROWS_AT_A_TIME])
        if self._rows.shape[1] != len(columns):
            raise _IncomparableError("the method's input is not the features")
        if self._rows.dtype.kind in "iufb":
            self._rows = self._rows.astype(float)

        self._weights = _dense(self._last.coef_).astype(float).ravel()
        inputs = self._transform(self._rows)
        if inputs.shape[1] != len(self._weights):
            raise _IncomparableError(f"the coef_ of {self._name} is not one for each feature")
        if is_from_sklearn(type(self._last)) and not self._gives_log_odds(inputs):
            raise _IncomparableError(f"the coef_ of {self._name} are not log-odds")

    def _gives_log_odds(self, inputs: Doubles) -> bool:
        if not hasattr(self._last, "predict_proba"):
            return False
        with caught_warnings():  # about the columns' names
            probabilities = self._last.predict_proba(inputs)[:, -1]
        linear = inputs @ self._weights + self._last.intercept_
        return bool(np.allclose(expit(linear), probabilities, atol=_TOLERANCE))

    def slopes(self, features: list[str]) -> dict[str, _Estimate]:
        """Find the change in the log-odds for each unit of some features."""
        positions = np.array([self._positions[name] for name in features])
        try:
            values = self._rows[:, positions].astype(float)
        except (TypeError, ValueError) as error:
            raise _IncomparableError("the method gets a feature that is no number") from error
        values = np.nan_to_num(values)
        # A power of two keeps the division exact.
        units = np.ldexp(1.0, np.frexp(abs(values).max(axis=0))[1] - 1)
        origin = self._with(self._rows[:1], positions, 0.0)
        intervals = self._intervals("coef_interval_", (len(self._weights), 2))

        estimates = []
        for start in range(0, len(features), _ROWS_AT_A_TIME):
            part = np.arange(start, min(start + _ROWS_AT_A_TIME, len(features)))
            moved = np.repeat(origin, len(part), axis=0)
            moved[np.arange(len(part)), positions[part]] = units[part]
            changes = (self._transform(moved) - self._transform(origin)) / units[part, None]
            estimates += [self._slope(change, intervals) for change in changes]

        without = self._transform(self._with(self._rows, positions, 0.0))
        whole = self._transform(self._with(self._rows, positions, values))
        actual = (whole - without) @ self._weights
        linear = values @ [estimate.value for estimate in estimates]
        if not np.allclose(linear, actual, rtol=_TOLERANCE, atol=_TOLERANCE):
            raise _IncomparableError(f"the steps before {self._name} are not linear")
        return dict(zip(features, estimates, strict=True))

    def _slope(self, change: Doubles, intervals: Doubles | None) -> _Estimate:
        """Estimate a feature's slope from the change that one unit of it makes to the last step."""
        reached = np.flatnonzero(change)
        interval = None
        if intervals is not None and len(reached) == 1:  # that of a sum would need covariances
            interval = change[reached[0]] * intervals[reached[0]]
        return _Estimate(float(change @ self._weights), interval)

    def intercept(self) -> dict[str, _Estimate]:
        """Find the log-odds where all features are 0, if the model has an intercept."""
        if not hasattr(self._last, "intercept_"):
            return {}
        (shift,) = self._transform(np.zeros((1, len(self._positions))))
        value = shift @ self._weights + np.ravel(self._last.intercept_)[0]
        interval = None if shift.any() else self._intervals("intercept_interval_", (2,))
        return {_INTERCEPT: _Estimate(float(value), interval)}

    def _intervals(self, attribute: str, shape: tuple[int, ...]) -> Doubles | None:
        intervals = getattr(self._last, attribute, None)
        if intervals is None:
            return None
        if np.shape(intervals) not in (shape, (1, *shape)):
            raise ValueError(f"{attribute} has the shape {np.shape(intervals)}, not {shape}.")
        return np.asarray(intervals, float).reshape(shape)

    @staticmethod
    def _with(rows: NDArray[Any], positions: NDArray[np.intp], values: Any) -> NDArray[Any]:
        rows = rows.copy()
        rows[:, positions] = values
        return rows

    def _transform(self, rows: NDArray[Any]) -> Doubles:
        """Give what the last step gets for some rows."""
        X: Any = rows.copy()  # a step may write to it
        if self._frame is not None:
            X = pd.DataFrame(X, columns=self._frame.columns).infer_objects()
        try:
            with caught_warnings():
                for step in self._steps:
                    X = step.transform(X)
            return _dense(X).astype(float)
        except Exception as error:  # from any step, on rows that it was not made for
            cause = describe_error(error).rstrip(".")
            message = f"the input of {self._name} cannot be followed. {cause}"
            raise _IncomparableError(message) from error


def _flatten(estimator: Any) -> list[Any]:
    if not isinstance(estimator, Pipeline):
        return [estimator]
    return [inner for _, step in estimator.steps for inner in _flatten(step)]


def _dense(values: Any) -> NDArray[Any]:
    return np.asarray(values.toarray() if sparse.issparse(values) else values)
