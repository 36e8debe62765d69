"""BoostedFANS as a scikit-learn classifier."""

from typing import Any, ClassVar, Self

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from ..common.explanation import as_shares
from ..common.voting import class_pairs, class_probabilities
from ..kernels.arrays import Bins, Doubles
from .coding import Coding, as_table
from .errors import JACKKNIFE_FACTOR
from .json_reader import read_json
from .json_writer import write_json
from .model import PairModel
from .problem import BoostingProblem
from .reading import ReadingMixin

_CHUNK_ROWS = 8192


class BoostedFANSClassifier(ReadingMixin, ClassifierMixin, BaseEstimator):
    """BoostedFANS: log-odds as a sum of tables in one, two or three features.

    Each is a sum of kernel density ratios, estimated on what the model so far gets wrong. Terms
    that held-out rows do not support are dropped. Missing values, text and dates need no
    preparation. Several classes are told apart One-vs-One. docs/boosted.md is the manual.

    Parameters
    ----------
    max_pairs : int, optional
        The most surfaces in the model of a class pair. Any number also switches off ratios,
        combinations and triples, so 0 gives curves alone. By default there is no limit, which
        predicts best.
    monotonic_cst : array-like of shape (n_features,) or dict, optional
        As in scikit-learn's boosting: 1 where the probability of ``classes_[1]`` may only rise
        with a feature, -1 where it may only fall, and 0 elsewhere. A dict goes by the names of the
        columns. It needs two classes, and numbers or dates. It holds for the whole model, and not
        for each term.
    class_weight : dict or "balanced", optional
        Multiplies the weights of each class's rows.
    n_jobs : int, optional
        Threads for the class pairs, or with two classes for the rows of a large table. It does not
        change the result.
    random_state : int, RandomState or Generator, optional
        Seeds the members' rows and the terms that each round tries.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted class labels.
    feature_importances_ : ndarray of shape (n_features_in_,)
        Each feature's share of the terms' sizes in all class pairs. A term in several features
        counts equally for each.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if `fit` was given a DataFrame.

    Examples
    --------
    >>> import pandas as pd
    >>> from fansbench import BoostedFANSClassifier
    >>> X = pd.DataFrame({"sky": ["grey", "blue", None, "blue"], "wind": [3.5, None, 1, 2]})
    >>> X, y = pd.concat([X] * 20), ["rain", "dry", "rain", "dry"] * 20
    >>> BoostedFANSClassifier(random_state=0).fit(X, y).predict(X.head(2)).tolist()
    ['rain', 'dry']
    """

    __metadata_request__fit: ClassVar = {"groups": True}

    def __init__(
        self,
        max_pairs: int | None = None,
        *,
        monotonic_cst: Any = None,
        class_weight: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.max_pairs = max_pairs
        self.monotonic_cst = monotonic_cst
        self.class_weight = class_weight
        self.n_jobs = n_jobs
        self.random_state = random_state

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Convert a pickle of format 2, which held the members' sd in place of standard errors."""
        if "monotonic_cst" not in state:
            state = state | {"monotonic_cst": None}
            if "_models" in state:
                state["_models"] = [
                    model._replace(errors=JACKKNIFE_FACTOR * model.errors)
                    for model in state["_models"]
                ]
        super().__setstate__(state)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Fit a model to each pair of classes.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Finite numbers, dates, text or categories, with or without missing values. A data
            frame may be of pandas or polars.
        y : array-like of shape (n_samples,)
            Class labels.
        sample_weight : array-like of shape (n_samples,), optional
            Only their ratios matter. A row of weight 0 is left out.
        groups : array-like of shape (n_samples,), optional
            Labels, such as patients, whose rows a member holds out together.

        Returns
        -------
        self
        """
        self.__dict__.pop("classes_", None)  # or a failed fit would leave a model of other columns
        n_threads = effective_n_jobs(self.n_jobs)
        problem = BoostingProblem(self, X, y, sample_weight, groups, n_threads)
        fits = (delayed(problem.fit)(pair) for pair in class_pairs(len(problem.classes)))
        # Threads suffice, as the kernels release the GIL.
        models = Parallel(self.n_jobs, prefer="threads")(fits)
        rarer_class = int(problem.class_rows[1] <= problem.class_rows[0])
        self._keep(problem.classes, problem.coding, models, rarer_class)
        return self

    def _keep(
        self, classes: NDArray[Any], coding: Coding, models: list[PairModel], rarer_class: int
    ) -> None:
        """Become the fitted estimator of these models."""
        self.classes_ = classes
        self._coding = coding
        self._models = models
        self._rarer_class = rarer_class

        sizes = np.zeros(self.n_features_in_)
        for model in self._models:
            for features, size in zip(model.term_features(), model.sizes, strict=True):
                columns = [column for j in features for column in self._coding.columns_of(j)]
                np.add.at(sizes, columns, size / len(columns))
        self.feature_importances_ = as_shares(sizes)

    def _encode(self, X: ArrayLike) -> Bins:
        check_is_fitted(self, "classes_")
        table = validate_data(self, as_table(X), reset=False, skip_check_array=True)
        return self._coding(table)

    def predict_proba(self, X: ArrayLike) -> Doubles:
        """Estimate the probability of each class.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            As in `fit`. A category or a missing value that `fit` did not see is no evidence.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            In the order of `classes_`. The largest is always that of the predicted class.
        """
        codes = self._encode(X)
        probabilities = []
        for start in range(0, codes.shape[1], _CHUNK_ROWS):
            chunk = codes[:, start : start + _CHUNK_ROWS]
            log_odds = [model.log_odds(chunk) for model in self._models]
            probabilities.append(class_probabilities(expit(log_odds), len(self.classes_)))
        return np.concatenate(probabilities)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Predict the class that wins the most pairs.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        winners = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[winners])

    def to_json(self) -> str:
        """Write the fitted model as JSON, which can be scored without this package.

        Returns
        -------
        str
            In the form that docs/boosted-json.md defines.

        Examples
        --------
        >>> import json
        >>> from sklearn.datasets import load_iris
        >>> from fansbench import BoostedFANSClassifier
        >>> model = BoostedFANSClassifier(random_state=0).fit(*load_iris(return_X_y=True))
        >>> [each["classes"] for each in json.loads(model.to_json())["models"]]
        [[0, 1], [0, 2], [1, 2]]
        """
        check_is_fitted(self, "classes_")
        return write_json(self, self._coding, self._models, self._rarer_class)

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        """Read a model from `to_json`. It predicts, explains and draws as the original does.

        Parameters
        ----------
        text : str or bytes
            The JSON itself, and not a file's name.

        Returns
        -------
        BoostedFANSClassifier

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from fansbench import BoostedFANSClassifier
        >>> X, y = load_iris(return_X_y=True)
        >>> text = BoostedFANSClassifier(random_state=0).fit(X, y).to_json()
        >>> BoostedFANSClassifier.from_json(text).predict(X[:2]).tolist()
        [0, 0]
        """
        stored = read_json(text)
        estimator = cls(**stored.parameters)
        estimator.n_features_in_ = len(stored.coding.features)
        if stored.column_names is not None:
            estimator.feature_names_in_ = np.array(stored.column_names, object)
        estimator._keep(stored.classes, stored.coding, stored.models, stored.rarer_class)
        return estimator
