"""Fills and encodes what a step of the user's own leaves, if the next step could not take it."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import check_array

from ...column_types import as_pandas
from ...data.arrays import from_arrays
from ...data.containers import is_frame
from ...data.encoding import encode
from ..inputs.abilities import is_unknown_step, refusal
from ..inputs.columns import MISSING, TEXT, Column
from ..structure import components, is_estimator


class EncodeLeftovers(BaseEstimator):
    """A step that encodes text, and fills missing values if `fill`. All else passes untouched."""

    def __init__(self, fill: bool = True) -> None:
        self.fill = fill

    def fit(self, X: Any, y: Any = None) -> Self:
        self.training_rows_ = X
        self.encodes_ = self._would_be_refused(X)
        return self

    def transform(self, X: Any) -> Any:
        if not (self.encodes_ or self._would_be_refused(X)):
            return X
        values, names = self._encoded(X)
        if is_frame(X):
            return pd.DataFrame(values, index=getattr(X, "index", None), columns=names)
        return values

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        return self._encoded(self.training_rows_)[1] if self.encodes_ else input_features

    def _would_be_refused(self, X: Any) -> bool:
        if not (is_frame(X) or (isinstance(X, np.ndarray) and X.ndim == 2)):
            return False
        try:
            numbers = check_array(X, dtype=np.float64, ensure_all_finite=False)
        except (TypeError, ValueError):
            return True
        return self.fill and isinstance(numbers, np.ndarray) and bool(np.isnan(numbers).any())

    def _encoded(self, X: Any) -> tuple[Any, list[str]]:
        train = pd.DataFrame(as_pandas(self.training_rows_))
        rows = pd.concat([train, pd.DataFrame(as_pandas(X))], ignore_index=True)
        table = from_arrays(rows, np.arange(len(rows)) % 2)  # the classes play no part
        values, names = encode(table, np.arange(len(train)), self.fill)
        return values[len(train) :], names


def add_leftovers_step(pipeline: Pipeline) -> None:
    """Insert `EncodeLeftovers` after the last unknown step, if only numbers may follow that."""
    unknown = [
        position
        for position, (_, step) in enumerate(pipeline.steps[:-1])
        if is_estimator(step) and any(map(is_unknown_step, components(step)))
    ]
    if not unknown:
        return
    position = unknown[-1] + 1
    rest = Pipeline(pipeline.steps[position:])
    if refusal(rest, [Column(frozenset([TEXT]))]):
        fill = bool(refusal(rest, [Column(frozenset([MISSING]))]))
        step = ("encodeleftovers", EncodeLeftovers(fill))
        pipeline.steps = [*pipeline.steps[:position], step, *pipeline.steps[position:]]
