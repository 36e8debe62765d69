"""The built-in methods as scikit-learn classifiers. docs/method.md defines them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ..errors import whole_number
from .base import PairwiseLasso
from .common.explanation import feature_names, find_pair
from .common.validation import one_of
from .densities import density_options
from .kernels.arrays import Doubles
from .terms import PAIRINGS, Recipe

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class LassoLogisticClassifier(PairwiseLasso):
    """PLR: lasso logistic regression with glmnet's conventions, One-vs-One for several classes.

    Parameters
    ----------
    cv : int, default=5
        Folds of the cross-validation that chooses the lasso's penalty.
    n_jobs : int, optional
        Threads for the class pairs. It does not change the result.
    random_state : int, RandomState or Generator, optional
        Seeds the folds.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted class labels.
    coef_ : ndarray of shape (n_class_pairs, n_features_in_)
        Log-odds of a pair's second class for each unit of a feature. Pairs come in the order
        (0, 1), (0, 2), ..., (1, 2), ... of `classes_`.
    intercept_ : ndarray of shape (n_class_pairs,)
        The log-odds where all features are 0.
    feature_importances_ : ndarray of shape (n_features_in_,)
        Each feature's share of the sizes in `selected_terms`.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if `fit` was given a DataFrame.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fansbench import LassoLogisticClassifier
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> LassoLogisticClassifier(random_state=0).fit(X, y).score(X, y) > 0.95
    True
    """

    def __init__(self, cv: int = 5, *, n_jobs: int | None = None, random_state: Any = None) -> None:
        self.cv = cv
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _method(self) -> tuple[Recipe, int]:
        cv = whole_number("cv", self.cv, 2)
        return Recipe(density=None, pairing=None, original=True, cv=cv), 1

    @property
    def coef_(self) -> Doubles:
        check_is_fitted(self, "classes_")
        coefficients = np.zeros((len(self._pairs), self.n_features_in_))
        for row, pair in zip(coefficients, self._pairs, strict=True):
            lasso = pair.members[0].models[0]
            features = pair.preparation.features[lasso.selected]
            row[features] = lasso.coefficients / pair.preparation.units[lasso.selected]
        return coefficients

    @property
    def intercept_(self) -> Doubles:
        check_is_fitted(self, "classes_")
        lassos = [pair.members[0].models[0] for pair in self._pairs]
        return np.array([lasso.intercept - lasso.coefficients @ lasso.centre for lasso in lassos])


class FANSClassifier(PairwiseLasso):
    """FANS: lasso logistic regression on each feature's log ratio of kernel densities.

    Half of the rows give the densities, and the other half the lasso. Several classes are told
    apart One-vs-One. docs/method.md has the equations.

    Parameters
    ----------
    n_splits : int, default=7
        L, the number of random halvings whose probabilities are averaged.
    include_original : bool, default=False
        Also give the lasso the features themselves, which makes FANS2.
    density_floor : float, default=0.01
        The least density of a standardised feature, from 1e-9 to 1.
    bandwidth : float, default=1.0
        Multiplies the rule-of-thumb bandwidths; from 0.01 to 100.
    cv : int, default=5
        Folds of the cross-validation that chooses the lasso's penalty.
    algorithm : {"auto", "exact", "binned"}, default="auto"
        Exact densities take time in the square of the rows. "auto" bins from 5,000 in a class pair.
    n_jobs : int, optional
        Threads for the class pairs and splits. It does not change the result.
    random_state : int, RandomState or Generator, optional
        Seeds the halves and the folds.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted class labels.
    feature_importances_ : ndarray of shape (n_features_in_,)
        Each feature's share of the sizes in `selected_terms`.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if `fit` was given a DataFrame.

    References
    ----------
    Fan, Feng, Jiang and Tong, "Feature Augmentation via Nonparametrics and Selection (FANS) in
    High-Dimensional Classification", JASA 111(513), 2016.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fansbench import FANSClassifier
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> FANSClassifier(random_state=0).fit(X, y).predict(X.iloc[[0, 50, 100]])
    array([0, 1, 2])
    """

    def __init__(
        self,
        n_splits: int = 7,
        *,
        include_original: bool = False,
        density_floor: float = 0.01,
        bandwidth: float = 1.0,
        cv: int = 5,
        algorithm: str = "auto",
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_splits = n_splits
        self.include_original = include_original
        self.density_floor = density_floor
        self.bandwidth = bandwidth
        self.cv = cv
        self.algorithm = algorithm
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _method(self) -> tuple[Recipe, int]:
        original = bool(one_of("include_original", self.include_original, (False, True)))
        density = density_options(self)
        cv = whole_number("cv", self.cv, 2)
        recipe = Recipe(density, pairing=None, original=original, cv=cv)
        return recipe, whole_number("n_splits (L)", self.n_splits, 1)

    def plot_log_ratios(
        self, features: Sequence[str] | None = None, *, pair: tuple[Any, Any] | None = None
    ) -> "Figure":
        """Draw each split's log density ratio against the feature's value.

        Parameters
        ----------
        features : list of str, optional
            Names, or "x0", "x1" and so on for an array. By default the six most often selected.
        pair : tuple of two class labels, optional
            By default the first two classes.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from fansbench import FANSClassifier
        >>> X, y = load_iris(return_X_y=True, as_frame=True)
        >>> model = FANSClassifier(random_state=0).fit(X, y)
        >>> model.plot_log_ratios(["petal width (cm)"], pair=(1, 2)).axes[0].get_xlabel()
        'petal width (cm)'
        """
        from .plots import plot_log_ratios

        check_is_fitted(self, "classes_")
        index = 0 if pair is None else find_pair(self.classes_, pair)[0]
        model = self._pairs[index]
        names = feature_names(self)
        if features is None:
            terms = self.selected_terms()
            selected = terms.feature[[classes == model.classes for classes in terms.pair]].tolist()
            varying = [names[j] for j in model.preparation.features]
            features = list(dict.fromkeys(selected or varying))[:6]
        elif isinstance(features, str):
            features = [features]
        few_values = getattr(self, "_few_values", {})  # older pickles lack them
        return plot_log_ratios(model, names, features, few_values)


class AODEFANSClassifier(FANSClassifier):
    """AODE-FANS: FANS with further terms from the densities of pairs of features.

    Parameters
    ----------
    n_splits : int, default=7
        L, the number of random halvings whose probabilities are averaged.
    include_original : bool, default=False
        Also give the lasso the features themselves, which makes AODE-FANS2.
    pairing : {"average", "triangle", "spode"}, default="average"
        "average" gives each feature the mean over its pairs, and "triangle" the sum over its pairs
        with later features. "spode" fits a lasso for each super-parent feature, and so costs as
        many times more as there are features.
    density_floor : float, default=0.01
        The least density of a standardised feature, from 1e-9 to 1.
    bandwidth : float, default=1.0
        Multiplies the rule-of-thumb bandwidths; from 0.01 to 100.
    cv : int, default=5
        Folds of the cross-validation that chooses the lasso's penalty.
    algorithm : {"auto", "exact", "binned"}, default="auto"
        Exact densities take time in the square of the rows. "auto" bins from 5,000 in a class pair.
    n_jobs : int, optional
        Threads for the class pairs and splits. It does not change the result.
    random_state : int, RandomState or Generator, optional
        Seeds the halves and the folds.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted class labels.
    feature_importances_ : ndarray of shape (n_features_in_,)
        Each feature's share of the sizes in `selected_terms`.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if `fit` was given a DataFrame.

    See Also
    --------
    FANSClassifier : The same without pair terms, whose cost grows with the square of the features.

    Examples
    --------
    Here only the product of two features tells the classes apart:

    >>> import numpy as np
    >>> from fansbench import AODEFANSClassifier
    >>> X = np.random.default_rng(0).normal(size=(600, 2))
    >>> y = X[:, 0] * X[:, 1] > 0
    >>> AODEFANSClassifier(random_state=0).fit(X[:400], y[:400]).score(X[400:], y[400:]) > 0.9
    True
    """

    def __init__(
        self,
        n_splits: int = 7,
        *,
        include_original: bool = False,
        pairing: str = "average",
        density_floor: float = 0.01,
        bandwidth: float = 1.0,
        cv: int = 5,
        algorithm: str = "auto",
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        super().__init__(
            n_splits,
            include_original=include_original,
            density_floor=density_floor,
            bandwidth=bandwidth,
            cv=cv,
            algorithm=algorithm,
            n_jobs=n_jobs,
            random_state=random_state,
        )
        self.pairing = pairing

    def _method(self) -> tuple[Recipe, int]:
        recipe, n_splits = super()._method()
        pairing = one_of("pairing", self.pairing, PAIRINGS)
        return recipe._replace(pairing=pairing), n_splits


BUILT_IN_TYPES = (LassoLogisticClassifier, FANSClassifier, AODEFANSClassifier)
