"""The log density ratios as a scikit-learn transformer, for use with any classifier."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from ..errors import whole_number
from ..labels import list_some
from .common.explanation import feature_names
from .common.splitting import Groups, assign_groups
from .common.validation import encode_classes, encode_groups, one_of, seed_from
from .common.voting import class_pairs
from .densities import Densities, density_options
from .ensemble import PairProblem, Preparation, chunks
from .kernels.arrays import Doubles
from .terms import KINDS, Recipe, Terms

_FittedPairs = list[tuple[Preparation, Densities]]


class DensityRatioTransformer(TransformerMixin, BaseEstimator):
    """A transformer from features to their log density ratios, in a block for each class pair.

    `fit_transform` cross-fits: a row's values come from densities that never saw it, or the next
    step would trust them too much. So it differs from `fit` followed by `transform`. A term that
    does not exist, as for a constant feature, is a column of zeros.

    Parameters
    ----------
    pairing : {None, "average", "triangle"}, default=None
        Adds a pair term for each feature, as in `AODEFANSClassifier`.
    density_floor : float, default=0.01
        The least density of a standardised feature, from 1e-9 to 1.
    bandwidth : float, default=1.0
        Multiplies the rule-of-thumb bandwidths; from 0.01 to 100.
    cv : int, default=5
        Folds of the cross-fitting.
    algorithm : {"auto", "exact", "binned"}, default="auto"
        Exact densities take time in the square of the rows. "auto" bins from 5,000 in a class pair.
    random_state : int, RandomState or Generator, optional
        Seeds those folds.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted class labels.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if `fit` was given a DataFrame.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fansbench import DensityRatioTransformer
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> transformer = DensityRatioTransformer(random_state=0)
    >>> transformer.fit_transform(X, y).shape  # 4 features in each of 3 pairs
    (150, 12)
    >>> transformer.get_feature_names_out()[0]
    'ratio(sepal length (cm), 1/0)'
    """

    __metadata_request__fit: ClassVar = {"groups": True}

    def __init__(
        self,
        pairing: str | None = None,
        *,
        density_floor: float = 0.01,
        bandwidth: float = 1.0,
        cv: int = 5,
        algorithm: str = "auto",
        random_state: Any = None,
    ) -> None:
        self.pairing = pairing
        self.density_floor = density_floor
        self.bandwidth = bandwidth
        self.cv = cv
        self.algorithm = algorithm
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Estimate the densities from all rows.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Finite numbers.
        y : array-like of shape (n_samples,)
            Class labels, with at least two rows of each.
        groups : array-like of shape (n_samples,), optional
            Only checked, since `fit` makes no folds. See `fit_transform`.

        Returns
        -------
        self
        """
        self._fit(X, y, groups)
        return self

    def _fit(
        self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None
    ) -> tuple[Doubles, NDArray[np.intp], Groups]:
        """Fit, and return the checked rows with the numbers of their classes and groups."""
        pairing = one_of("pairing", self.pairing, (None, "average", "triangle"))
        density = density_options(self)
        cv = whole_number("cv", self.cv, 2)
        rows, y = validate_data(self, X, y, dtype=np.float64)
        group_numbers = encode_groups(groups, len(rows))
        self.classes_, class_indices = encode_classes(y)
        too_small = self.classes_[np.bincount(class_indices) < 2].tolist()
        if too_small:
            names = list_some(too_small)
            raise ValueError(f"Each class needs 2 training rows, but these have 1 sample: {names}.")
        self._recipe = Recipe(density, pairing, original=False, cv=cv)
        self._kinds = KINDS[:2] if pairing else KINDS[:1]
        self._pairs = self._estimate_densities(rows, class_indices)
        return rows, class_indices, group_numbers

    def _estimate_densities(self, X: Doubles, y: NDArray[np.intp]) -> _FittedPairs:
        options = density_options(self)
        pairs = []
        for pair in class_pairs(len(self.classes_)):
            problem = PairProblem(X, y, pair)
            pairs.append((problem.preparation, Densities(problem.rows.scaled, problem.y, options)))
        return pairs

    def _log_ratios(self, pairs: _FittedPairs, X: Doubles) -> Doubles:
        result = np.zeros((len(X), len(pairs), len(self._kinds), X.shape[1]))
        for chunk in chunks(X):
            for i, (preparation, densities) in enumerate(pairs):
                terms = Terms(densities, preparation(X[chunk]))
                (blocks,) = terms.designs(self._recipe)
                for kind, features, values in blocks:
                    result[chunk, i, kind, preparation.features[features]] = values.T
        return result.reshape(len(X), -1)

    def transform(self, X: ArrayLike) -> Doubles:
        """Give the log ratios of new rows.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Finite numbers.

        Returns
        -------
        ndarray of shape (n_samples, n_terms)
        """
        check_is_fitted(self, "classes_")
        rows = validate_data(self, X, reset=False, dtype=np.float64)
        return self._log_ratios(self._pairs, rows)

    def fit_transform(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Doubles:
        """Fit, and give each row its log ratios under the densities of the other folds.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Finite numbers.
        y : array-like of shape (n_samples,)
            Class labels, with at least two rows of each.
        groups : array-like of shape (n_samples,), optional
            Labels, such as patients, whose rows stay together in the folds.

        Returns
        -------
        ndarray of shape (n_samples, n_terms)
        """
        rows, class_indices, group_numbers = self._fit(X, y, groups)
        rng = np.random.default_rng(seed_from(self.random_state))
        fold = assign_groups(class_indices, group_numbers, self._recipe.cv, rng)
        result = np.empty((len(rows), len(self._pairs) * len(self._kinds) * rows.shape[1]))
        for k in np.unique(fold):
            held_out = fold == k
            pairs = self._estimate_densities(rows[~held_out], class_indices[~held_out])
            result[held_out] = self._log_ratios(pairs, rows[held_out])
        return result

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[Any]:
        """Name the output's columns, as in "ratio(age, sick/healthy)".

        Parameters
        ----------
        input_features : array-like of str, optional
            By default the names seen in `fit`.

        Returns
        -------
        ndarray of str
        """
        check_is_fitted(self, "classes_")
        names = feature_names(self) if input_features is None else np.ravel(input_features).tolist()
        if hasattr(self, "feature_names_in_") and names != feature_names(self):
            raise ValueError("input_features is not equal to feature_names_in_")
        if len(names) != self.n_features_in_:
            raise ValueError(f"input_features should have length equal to {self.n_features_in_}")
        columns = []
        for a, b in class_pairs(len(self.classes_)):
            ratio = f"{self.classes_[b]}/{self.classes_[a]}"
            for kind in self._kinds:
                columns += [f"{kind}({name}, {ratio})" for name in names]
        return np.array(columns, dtype=object)
