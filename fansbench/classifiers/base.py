"""What the classifiers share: a model for each class pair and split, and a vote."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from .ensemble import Member, PairProblem, Preparation, Split, average, chunks, pair_to_fit
from .kernels.exact import Doubles
from .terms import KINDS, Recipe, Terms
from .validation import encode_classes, seed_from
from .voting import class_pairs, class_probabilities


class Parameters(NamedTuple):
    """A classifier's parameters, checked."""

    recipe: Recipe
    splits: int
    seed: int


class PairModel(NamedTuple):
    classes: tuple[Any, Any]
    preparation: Preparation
    members: list[Member]


class PairwiseLasso(ClassifierMixin, BaseEstimator):
    n_jobs: int | None
    random_state: Any

    def _method(self) -> tuple[Recipe, int]:
        """The recipe and the number of splits."""
        raise NotImplementedError

    def _map(self, function: Callable[..., Any], arguments: Iterable[tuple[Any, ...]]) -> list[Any]:
        # Threads suffice, as the kernels release the GIL.
        return list(
            Parallel(self.n_jobs, prefer="threads")(delayed(function)(*each) for each in arguments)
        )

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit a model to each pair of classes.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Finite numbers.
        y : array-like of shape (n_samples,)
            Class labels. A class of one row is told from the others by its share alone.

        Returns
        -------
        self
        """
        recipe, splits, seed = checked_parameters(self)
        rows, y = validate_data(self, X, y, dtype=np.float64)
        classes, codes = encode_classes(y)
        labels, pairs = classes.tolist(), []

        def tasks() -> Iterable[tuple[PairProblem, int]]:
            for a, b in class_pairs(len(classes)):  # lazily: each problem copies its rows
                problem = pair_to_fit(rows, codes, (a, b))
                pairs.append(((labels[a], labels[b]), problem.preparation))
                yield from ((problem, index) for index in range(splits))

        members = self._map(
            lambda problem, index: Split(problem, recipe.density, seed, index).fit(recipe), tasks()
        )
        self.classes_, self._recipe = classes, recipe
        self._pairs = [
            PairModel(*pair, members[i * splits : (i + 1) * splits]) for i, pair in enumerate(pairs)
        ]
        return self

    def predict_proba(self, X: ArrayLike) -> Doubles:
        """Estimate the probability of each class.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Finite numbers.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            In the order of `classes_`. The largest is always that of the predicted class.
        """
        check_is_fitted(self, "classes_")
        rows = validate_data(self, X, reset=False, dtype=np.float64)
        return np.concatenate([self._predict_chunk(rows[chunk]) for chunk in chunks(rows)])

    def _predict_chunk(self, X: Doubles) -> Doubles:
        pairwise = []
        for _, preparation, members in self._pairs:
            rows = preparation(X)
            probabilities = self._map(
                lambda member, rows: member.probability(
                    Terms(member.densities, rows), self._recipe
                ),
                ((member, rows) for member in members),
            )
            pairwise.append(average(probabilities))
        return class_probabilities(np.array(pairwise), len(self.classes_))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Predict the class that wins the most pairs.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Finite numbers.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        winners = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[winners])

    def selected_terms(self) -> pd.DataFrame:
        """List the terms with a nonzero coefficient, most often selected first in each class pair.

        Returns
        -------
        DataFrame
            The columns are ``pair`` (the two classes), ``feature``, ``kind`` ("ratio", "pair" or
            "original") and ``share``, of the splits that selected the term. With pairing="spode" a
            split counts by the share of its super-parent models that did.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from fansbench import FANSClassifier
        >>> X, y = load_iris(return_X_y=True, as_frame=True)
        >>> terms = FANSClassifier(random_state=0).fit(X, y).selected_terms()
        >>> terms.iloc[0][["pair", "kind"]].tolist()
        [(0, 1), 'ratio']
        """
        check_is_fitted(self, "classes_")
        names, rows = feature_names(self), []
        for classes, preparation, members in self._pairs:
            counts: dict[tuple[int, int], float] = defaultdict(float)
            for member in members:
                for (kind, j), fits in Counter(map(tuple, member.selected.tolist())).items():
                    counts[preparation.features[j], kind] += fits / len(member.models)
            for (j, kind), count in sorted(counts.items(), key=lambda item: (-item[1], item[0])):
                rows.append((classes, names[j], KINDS[kind], count / len(members)))
        return pd.DataFrame(rows, columns=["pair", "feature", "kind", "share"])


def checked_parameters(classifier: PairwiseLasso) -> Parameters:
    return Parameters(*classifier._method(), seed_from(classifier.random_state))  # noqa: SLF001


def feature_names(estimator: Any) -> list[str]:
    numbered = (f"x{j}" for j in range(estimator.n_features_in_))
    return list(getattr(estimator, "feature_names_in_", numbered))
