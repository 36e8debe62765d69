"""The estimator that `fit` returns. Users keep its pickle, so its attributes keep their meaning."""

import pickle
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.metaestimators import available_if

from ..column_types import as_pandas
from ..data.containers import take_columns
from ..data.encoding import Encoding, Input, apply_encoding, dense_if_needed
from ..data.new_rows.frames import with_categories
from ..data.new_rows.reading import read_like
from ..data.schema import Schema
from ..errors import InputError
from .imports import pack

PICKLE_FORMAT = 1


class FinalModel(ClassifierMixin, BaseEstimator):
    """A method that was trained on all rows, with the reading and encoding of its study.

    Each of its methods takes as `X` a data frame, a list or array of rows, a dict of one row's
    values or of columns, or the path of a file. Columns are matched by name, and further ones are
    ignored.

    Attributes
    ----------
    classes_ : ndarray
        The labels, in the order of the columns of `predict_proba`.
    estimator_ : estimator
        The fitted method. It takes what `prepare` gives.
    """

    estimator_: Any
    classes_: NDArray[Any]
    schema_: Schema
    input_: dict[str, Any]  # the fields of an Input
    encoding_: dict[str, Any]  # and of an Encoding
    kernel_columns_: NDArray[np.intp] | None  # for a precomputed kernel: the rows trained on
    takes_pandas_: bool
    categories_: dict[int, tuple[list[Any], bool]]  # and if they are ordered, by input column

    def prepare(self, X: Any) -> Any:
        """Read and encode rows, and give them as `estimator_` takes them."""
        input = Input(**self.input_)
        table = dense_if_needed(read_like(X, self.schema_), input)
        features = apply_encoding(table, Encoding(**self.encoding_), input)
        if self.kernel_columns_ is not None:
            features = take_columns(features, self.kernel_columns_)
        if not self.takes_pandas_:
            return features
        frame = pd.DataFrame(as_pandas(features)).copy()
        for j, (categories, ordered) in self.categories_.items():
            frame.isetitem(j, with_categories(frame.iloc[:, j], categories, ordered))
        return frame if input.form == "raw" else frame.reset_index(drop=True)

    def predict(self, X: Any) -> NDArray[Any]:
        """Predict each row's class."""
        return np.ravel(self.estimator_.predict(self.prepare(X)))

    @available_if(lambda self: hasattr(self.estimator_, "predict_proba"))
    def predict_proba(self, X: Any) -> NDArray[Any]:
        """Predict each row's probability of each class."""
        return np.asarray(self.estimator_.predict_proba(self.prepare(X)))

    @available_if(lambda self: hasattr(self.estimator_, "decision_function"))
    def decision_function(self, X: Any) -> NDArray[Any]:
        """Give the method's decision values."""
        return np.asarray(self.estimator_.decision_function(self.prepare(X)))

    def fit(self, X: Any, y: Any = None) -> NoReturn:
        """Refuse to be fitted again. scikit-learn's tools ask that an estimator have this."""
        raise InputError("This model is trained already. For other rows, fit a study of those.")

    def __repr__(self) -> str:
        return f"FinalModel({self.estimator_!r})"

    def __getstate__(self) -> dict[str, Any]:
        # The user's own classes go in with their code, since their files may be far away by then.
        return vars(self) | {"estimator_": pack(self.estimator_), "format": PICKLE_FORMAT}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state.pop("format") > PICKLE_FORMAT:
            raise InputError("A later fansbench wrote this model. Upgrade fansbench.")
        self.__dict__.update(state, estimator_=pickle.loads(state["estimator_"]))
