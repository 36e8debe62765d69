"""Fills and encodes what a step of the user's own leaves, if the next step could not take it."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import check_array

from ...column_types import as_pandas
from ...data.arrays import unlabelled_table
from ...data.containers import is_frame
from ...data.encoding import Encoding, Input, as_numbers, learn_encoding
from ..inputs.abilities import is_unknown_step, refusal
from ..inputs.columns import MISSING, TEXT, Column
from ..structure import components, is_estimator


class EncodeLeftovers(BaseEstimator):
    """A step that encodes text, and fills missing values if `fill`. All else passes untouched."""

    def __init__(self, fill: bool = True) -> None:
        self.fill = fill

    def fit(self, X: Any, y: Any = None) -> Self:
        self.encodes_ = self._would_be_refused(X)
        if _is_table(X):
            frame = pd.DataFrame(as_pandas(X))
            # Other rows may have text where these have nothing.
            is_empty = (frame.dtypes == "object") & frame.isna().all()
            table = unlabelled_table(frame, np.flatnonzero(is_empty).tolist())
            to_fill = range(frame.shape[1] if self.fill else 0)
            encoding = learn_encoding(
                table, np.arange(len(frame)), Input("encoded", False), to_fill
            )
            self.fills_ = encoding.fills
            self.indicators_ = encoding.indicators
            self.names_ = self._encoded(frame[:1])[1]
        return self

    def transform(self, X: Any) -> Any:
        if not (self.encodes_ or self._would_be_refused(X)):
            return X
        values, names = self._encoded(X)
        if is_frame(X):
            return pd.DataFrame(values, index=getattr(X, "index", None), columns=names)
        return values

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        return self.names_ if self.encodes_ else input_features

    def _would_be_refused(self, X: Any) -> bool:
        if not _is_table(X):
            return False
        try:
            numbers = check_array(X, dtype=np.float64, ensure_all_finite=False)
        except (TypeError, ValueError):
            return True
        return self.fill and isinstance(numbers, np.ndarray) and bool(np.isnan(numbers).any())

    def _encoded(self, X: Any) -> tuple[Any, list[str]]:
        table = unlabelled_table(pd.DataFrame(as_pandas(X)), self.indicators_)
        for j in table.categories.keys() - self.indicators_.keys():
            raise ValueError(f"The column {table.names[j]!r} holds text, unlike in training.")
        return as_numbers(table, Encoding(self.fills_, self.indicators_))


def _is_table(X: Any) -> bool:
    return is_frame(X) or (isinstance(X, np.ndarray) and X.ndim == 2)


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
