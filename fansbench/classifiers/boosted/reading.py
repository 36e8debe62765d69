"""The methods of BoostedFANSClassifier that explain and draw a fitted model."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_is_fitted

from ...errors import InputError, whole_number
from ..common.explanation import Pair, feature_names, find_pair
from ..kernels.arrays import Bins, Doubles
from .coding import Coding, as_table
from .model import PairModel
from .views import View, choose_pairs

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_DRAWN_BY_DEFAULT = 6


class ReadingMixin:
    classes_: NDArray[Any]
    predict_proba: Callable[..., Doubles]
    _encode: Callable[..., Bins]
    _coding: Coding
    _models: list[PairModel]
    _rarer_class = 1  # of the first two. Pickles of format 2 have none

    def _view(self, about: Any, pair: Pair) -> View:
        check_is_fitted(self, "classes_")
        pairs = choose_pairs(self.classes_, about, pair, self._rarer_class)
        models = []
        for indices in pairs:
            index, sign = find_pair(np.arange(len(self.classes_)), indices)
            model = self._models[index]
            models.append(model if sign > 0 else model.reversed())
        labels = pd.Index(self.classes_).tolist()
        against = [labels[other] for other, _ in pairs]
        return View(models, self._coding, feature_names(self), labels[pairs[0][1]], against)

    def explain(self, X: ArrayLike, *, about: Any = None, pair: Pair = None) -> pd.DataFrame:
        """Give each term's contribution to each row's log-odds.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        about : class label, optional
            The class that positive values favour. Of two classes, it is by default the one with
            fewer training rows, or the second if they tie. More classes need `about` or `pair`.
        pair : tuple of two class labels, optional
            In place of `about`: the model of the second class against the first.

        Returns
        -------
        DataFrame
            A column for each feature, one for each further term, and ``intercept``. The class is
            shown in its corner, and is ``attrs["about"]``.

            With two classes, a row sums to that class's log-odds in `predict_proba`. With more, it
            sums to the mean of its log-odds against each other class, or to those of `pair`.
            `predict_proba` then couples all pairs, so it does not follow from that sum alone.

        Examples
        --------
        >>> import numpy as np
        >>> from sklearn.datasets import load_breast_cancer
        >>> from fansbench import BoostedFANSClassifier
        >>> X, y = load_breast_cancer(return_X_y=True, as_frame=True)
        >>> model = BoostedFANSClassifier(random_state=0).fit(X, y)
        >>> model.explain(X).attrs["about"]
        0
        >>> log_odds = model.explain(X, about=1).sum(axis=1)
        >>> np.allclose(1 / (1 + np.exp(-log_odds)), model.predict_proba(X)[:, 1])
        True
        """
        return self._view(about, pair).explain(self._encode(X), X)

    def term_importances(self, *, about: Any = None, pair: Pair = None) -> pd.DataFrame:
        """List the terms, from the largest.

        Parameters
        ----------
        about, pair : optional
            As in `explain`.

        Returns
        -------
        DataFrame
            By the term's name: its ``kind``, its ``size`` and its ``share`` of all sizes. The kinds
            are "curve" (a), "ratio" (a / b), "combination" (a & b), "surface" (a × b) and "triple"
            (a × b × c, or (a / b) × c). A size is the mean absolute contribution to the training
            rows' log-odds. About one of several classes, it is the mean size in that class's pairs.
            Each feature is listed, with the size 0 if its curve was dropped.

        Examples
        --------
        >>> import numpy as np
        >>> from fansbench import BoostedFANSClassifier
        >>> X = np.random.default_rng(0).normal(size=(500, 4))
        >>> model = BoostedFANSClassifier(random_state=0).fit(X, X[:, 1] * X[:, 2] > 0)
        >>> model.term_importances().index[0]
        'x1 × x2'
        """
        return self._view(about, pair).importances()

    def plot_terms(
        self, terms: Sequence[str] | None = None, *, about: Any = None, pair: Pair = None
    ) -> "Figure":
        """Draw terms: curves and bars with 95% bands, and heat maps.

        Parameters
        ----------
        terms : list of str, optional
            Names, as in `term_importances`. By default the six largest that were not dropped.
        about, pair : optional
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
        >>> model.plot_terms(["petal width (cm)"], about=2).axes[0].get_xlabel()
        'petal width (cm)'
        """
        from .plots.terms import plot_terms

        view = self._view(about, pair)
        if terms is None:
            sizes = view.importances()["size"]
            names = sizes.index[sizes > 0][:_DRAWN_BY_DEFAULT].tolist()
            if not names:
                raise InputError("There is no term to draw: no feature told the classes apart.")
        elif np.isscalar(terms):
            names = [view.find(terms)]
        else:
            names = [view.find(name) for name in terms]
        if not names:
            raise InputError("There is no term to draw.")
        return plot_terms(view, names)

    def plot_explanation(
        self, row: Any, *, about: Any = None, pair: Pair = None, terms: int = 10
    ) -> "Figure":
        """Draw one row of `explain` as bars, each with the row's values in that term.

        Parameters
        ----------
        row : array-like of shape (n_features,) or (1, n_features)
        about, pair : optional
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
        >>> len(model.plot_explanation(X.iloc[70], about=2, terms=1).axes[0].patches)
        3
        """
        from .plots.explanation import plot_explanation

        if np.ndim(row) == 1:
            row = row.to_frame().T if isinstance(row, pd.Series) else [list(row)]
        table = as_table(row)
        if len(table) != 1:
            raise InputError(f"plot_explanation takes one row, not {len(table)}.")
        max_terms = whole_number("terms", terms, 1)
        view = self._view(about, pair)
        explanation = view.explain(self._encode(table), table).iloc[0]
        values = pd.DataFrame(table).astype(object).iloc[0].tolist()
        chances = pd.Series(self.predict_proba(table)[0], self.classes_)
        return plot_explanation(view, explanation, values, chances.loc[view.about], max_terms)
