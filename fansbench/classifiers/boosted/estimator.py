"""BoostedFANS as a scikit-learn classifier."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from ...errors import unknown, whole_number
from ..common.explanation import (
    Pair,
    as_explanation,
    as_shares,
    feature_names,
    find_pair,
    unique_names,
)
from ..common.voting import class_pairs, class_probabilities
from ..kernels.arrays import Bins, Doubles
from .coding import as_table
from .errors import JACKKNIFE_FACTOR
from .model import PairModel
from .problem import BoostingProblem

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_CHUNK_ROWS = 8192


class BoostedFANSClassifier(ClassifierMixin, BaseEstimator):
    """BoostedFANS: log-odds as a sum of curves in one feature and surfaces in two.

    Each is a sum of kernel density ratios, estimated on what the model so far gets wrong.
    Missing values, text and dates need no preparation. Several classes are told apart One-vs-One.
    docs/boosted.md has the equations.

    Parameters
    ----------
    max_pairs : int, optional
        The most surfaces in the model of a class pair. 0 gives curves alone. By default there is
        no limit, which predicts best and may give hundreds of small ones.
    class_weight : dict or "balanced", optional
        Multiplies the weights of each class's rows.
    n_jobs : int, optional
        Threads for the class pairs. It does not change the result.
    random_state : int, RandomState or Generator, optional
        Seeds the members' rows and the terms that each round tries.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted class labels.
    feature_importances_ : ndarray of shape (n_features_in_,)
        Each feature's share of the terms' sizes in all class pairs. A surface counts half for
        each of its features.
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
        problem = BoostingProblem(self, X, y, sample_weight, groups)
        fits = (delayed(problem.fit)(pair) for pair in class_pairs(len(problem.classes)))
        # Threads suffice, as the kernels release the GIL.
        self._models: list[PairModel] = Parallel(self.n_jobs, prefer="threads")(fits)
        self.classes_ = problem.classes
        self._coding = problem.coding

        sizes = np.zeros(self.n_features_in_)
        for model in self._models:
            for features, size in zip(model.term_features(), model.sizes, strict=True):
                columns = [column for j in features for column in self._coding.columns_of(j)]
                np.add.at(sizes, columns, size / len(columns))
        self.feature_importances_ = as_shares(sizes)
        return self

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

    def _pair_model(self, pair: Pair) -> PairModel:
        """Find the model whose log-odds favour the second class of `pair`."""
        check_is_fitted(self, "classes_")
        index, sign = find_pair(self.classes_, pair)
        model = self._models[index]
        return model if sign > 0 else model.reversed()

    def _pair_classes(self, pair: Pair) -> list[Any]:
        return list(self.classes_.tolist() if pair is None else pair)

    def _term_names(self, model: PairModel) -> list[str]:
        """Name every feature, and then the model's surfaces."""
        names = feature_names(self)
        surfaces = [f"{names[a]} × {names[b]}" for a, b in model.features[model.pairs]]
        return unique_names(names + surfaces)

    def explain(self, X: ArrayLike, *, pair: Pair = None) -> pd.DataFrame:
        """Give each term's contribution to each row's log-odds.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        pair : tuple of two class labels, optional
            The log-odds are those of the second against the first. Needed with more than two
            classes, and otherwise `classes_`.

        Returns
        -------
        DataFrame
            A column for each feature, one such as "a × b" for each surface, and ``intercept``.
            Each row sums to the log-odds of the pair's model. With two classes they are those of
            `predict_proba`, and with more it couples all pairs. Over the pair's training rows,
            each term's mean is 0.

        Examples
        --------
        >>> import numpy as np
        >>> from sklearn.datasets import load_breast_cancer
        >>> from fansbench import BoostedFANSClassifier
        >>> X, y = load_breast_cancer(return_X_y=True, as_frame=True)
        >>> model = BoostedFANSClassifier(random_state=0).fit(X, y)
        >>> log_odds = model.explain(X).sum(axis=1)
        >>> np.allclose(1 / (1 + np.exp(-log_odds)), model.predict_proba(X)[:, 1])
        True
        """
        model = self._pair_model(pair)
        contributions = model.contributions(self._encode(X))
        return as_explanation(contributions, self._term_names(model), model.intercept, X)

    def term_importances(self, *, pair: Pair = None) -> pd.DataFrame:
        """List the terms, from the largest.

        Parameters
        ----------
        pair : tuple of two class labels, optional
            As in `explain`.

        Returns
        -------
        DataFrame
            By the term's name: its ``kind`` ("curve" or "surface"), its ``size``, which is its mean
            absolute contribution to the training rows' log-odds, and its ``share`` of all sizes.

        Examples
        --------
        >>> import numpy as np
        >>> from fansbench import BoostedFANSClassifier
        >>> X = np.random.default_rng(0).normal(size=(500, 4))
        >>> model = BoostedFANSClassifier(random_state=0).fit(X, X[:, 1] * X[:, 2] > 0)
        >>> model.term_importances().index[0]
        'x1 × x2'
        """
        model = self._pair_model(pair)
        names = self._term_names(model)
        sizes = np.zeros(len(names))
        sizes[model.term_indices(self.n_features_in_)] = model.sizes
        kinds = np.where(np.arange(len(names)) < self.n_features_in_, "curve", "surface")
        table = pd.DataFrame({"kind": kinds, "size": sizes, "share": as_shares(sizes)}, names)
        return table.rename_axis("term").sort_values("size", ascending=False, kind="stable")

    def plot_terms(self, terms: Sequence[str] | None = None, *, pair: Pair = None) -> "Figure":
        """Draw terms: curves, bars for categories and missing values, and heat maps.

        Parameters
        ----------
        terms : list of str, optional
            Names, as in `term_importances`. By default the six largest.
        pair : tuple of two class labels, optional
            As in `explain`.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from fansbench import BoostedFANSClassifier
        >>> X, y = load_iris(return_X_y=True, as_frame=True)
        >>> model = BoostedFANSClassifier(random_state=0).fit(X, y)
        >>> model.plot_terms(["petal width (cm)"], pair=(1, 2)).axes[0].get_xlabel()
        'petal width (cm)'
        """
        from .plots import plot_terms

        model = self._pair_model(pair)
        names = self._term_names(model)
        drawable = [names[term] for term in model.term_indices(self.n_features_in_)]
        if terms is None:
            chosen = np.argsort(-model.sizes, kind="stable")[:6].tolist()
        elif np.isscalar(terms):
            chosen = [_find_term(terms, drawable, names)]
        else:
            chosen = [_find_term(name, drawable, names) for name in terms]
        if not chosen:
            raise ValueError("There is no term to draw.")
        return plot_terms(model, self._coding, drawable, chosen, self._pair_classes(pair))

    def plot_explanation(self, row: Any, *, pair: Pair = None, terms: int = 10) -> "Figure":
        """Draw one prediction as bars that sum to its log-odds.

        Parameters
        ----------
        row : array-like of shape (n_features,) or (1, n_features)
        pair : tuple of two class labels, optional
            As in `explain`.
        terms : int, default=10
            So many of the largest contributions get a bar, and the rest share one.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from fansbench import BoostedFANSClassifier
        >>> X, y = load_iris(return_X_y=True, as_frame=True)
        >>> model = BoostedFANSClassifier(random_state=0).fit(X, y)
        >>> len(model.plot_explanation(X.iloc[70], pair=(1, 2), terms=3).axes[0].patches)
        5
        """
        from .plots import plot_explanation

        if np.ndim(row) == 1:
            row = row.to_frame().T if isinstance(row, pd.Series) else [list(row)]
        table = as_table(row)
        if len(table) != 1:
            raise ValueError(f"plot_explanation takes one row, not {len(table)}.")
        explanation = self.explain(table, pair=pair).iloc[0]
        values = pd.DataFrame(table).astype(object).iloc[0].tolist()
        max_terms = whole_number("terms", terms, 1)
        return plot_explanation(explanation, values, max_terms, self._pair_classes(pair))


def _find_term(name: Any, drawable: list[str], all_names: list[str]) -> int:
    """Find a term's index in `drawable`. A surface may name its features in either order."""
    if not isinstance(name, str):
        raise ValueError(f"terms must be names, such as {all_names[0]!r}, not {name!r}.")
    swapped = " × ".join(reversed(name.split(" × ")))
    for spelling in (name, swapped):
        if spelling in drawable:
            return drawable.index(spelling)
    if name in all_names:
        raise ValueError(f"{name!r} has no curve: it is the same in all rows.")
    raise unknown("term", name, drawable)
