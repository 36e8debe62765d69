"""What the classifiers share: a model for each class pair and split, and a vote."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from .ensemble import Member, PairProblem, Preparation, Split, average, chunks, pair_to_fit
from .explanation import FEW_VALUES, Pair, as_explanation, as_shares, feature_names, find_pair
from .kernels.exact import Doubles
from .terms import KINDS, PAIR, Recipe, Terms
from .validation import encode_classes, encode_groups, seed_from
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

    def selection(self) -> dict[tuple[int, int], Doubles]:
        """By feature and kind, the members' means of: being selected, the coefficient, the size."""
        sums: dict[tuple[int, int], Doubles] = defaultdict(lambda: np.zeros(3))
        for member in self.members:
            terms = iter(member.selected.tolist())
            for model in member.models:
                sizes = np.nan * model.coefficients if model.sizes is None else model.sizes
                for coefficient, size in zip(model.coefficients, sizes, strict=True):
                    kind, j = next(terms)
                    sums[self.preparation.features[j], kind] += 1, coefficient, size
        fits = sum(len(member.models) for member in self.members)
        return {term: each / fits for term, each in sums.items()}


class PairwiseLasso(ClassifierMixin, BaseEstimator):
    __metadata_request__fit: ClassVar = {"groups": True}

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

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fit a model to each pair of classes.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Finite numbers.
        y : array-like of shape (n_samples,)
            Class labels. A class of one row is told from the others by its share alone.
        groups : array-like of shape (n_samples,), optional
            Labels, such as patients, whose rows stay together in the halves and the folds.

        Returns
        -------
        self
        """
        recipe, splits, seed = checked_parameters(self)
        rows, y = validate_data(self, X, y, dtype=np.float64)
        classes, codes = encode_classes(y)
        group_codes = encode_groups(groups, len(rows))
        labels, pairs = classes.tolist(), []

        def tasks() -> Iterable[tuple[PairProblem, int]]:
            for a, b in class_pairs(len(classes)):  # lazily: each problem copies its rows
                problem = pair_to_fit(rows, codes, (a, b), group_codes)
                pairs.append(((labels[a], labels[b]), problem.preparation))
                yield from ((problem, index) for index in range(splits))

        members = self._map(
            lambda problem, index: Split(problem, recipe.density, seed, index).fit(recipe), tasks()
        )
        self.classes_, self._recipe = classes, recipe
        self._few_values = _few_values(rows) if recipe.density else {}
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

    def explain(self, X: ArrayLike, *, pair: Pair = None) -> pd.DataFrame:
        """Give each term's contribution to the members' mean log-odds.

        `predict_proba` averages the members' probabilities instead, so with more than one member
        its log-odds differ from this sum.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Finite numbers.
        pair : tuple of two class labels, optional
            The log-odds are those of the second against the first. Needed with more than two
            classes, and otherwise `classes_`.

        Returns
        -------
        DataFrame
            A column for each feature, with its ratio and its original term together; one such as
            "a × others" for each selected pair term; and ``intercept``.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from fansbench import FANSClassifier
        >>> X, y = load_iris(return_X_y=True, as_frame=True)
        >>> parts = FANSClassifier(random_state=0).fit(X, y).explain(X.iloc[[50, 100]], pair=(1, 2))
        >>> (parts.sum(axis=1) > 0).tolist()
        [False, True]
        """
        check_is_fitted(self, "classes_")
        index, sign = find_pair(self.classes_, pair)
        _, preparation, members = self._pairs[index]
        rows, names = validate_data(self, X, reset=False, dtype=np.float64), feature_names(self)
        sums, intercept = np.zeros((2, len(names), len(rows))), 0.0
        is_paired = np.zeros(len(names), bool)
        for member in members:
            share = sign / len(members) / len(member.models)
            intercept += share * sum(model.intercept for model in member.models)
            paired = (member.selected[:, 0] == PAIR).astype(int)
            features = preparation.features[member.selected[:, 1]]
            is_paired[features[paired == 1]] = True
            for chunk in chunks(rows):
                terms = Terms(member.densities, preparation(rows[chunk]))
                parts = share * member.contributions(terms, self._recipe)
                np.add.at(sums[:, :, chunk], (paired, features), parts)
        names += [f"{names[j]} × others" for j in np.flatnonzero(is_paired)]
        return as_explanation(np.concatenate([sums[0], sums[1, is_paired]]), names, intercept, X)

    @property
    def feature_importances_(self) -> Doubles:
        """Each feature's share of the sizes in `selected_terms`."""
        check_is_fitted(self, "classes_")
        sizes = np.zeros(self.n_features_in_)
        for model in self._pairs:
            for (j, _), (_, _, size) in model.selection().items():
                sizes[j] += size
        if np.isnan(sizes).any():
            raise AttributeError(
                "An earlier release fitted this model, without them. Fit it again."
            )
        return as_shares(sizes)

    def selected_terms(self) -> pd.DataFrame:
        """List the terms with a nonzero coefficient, most often selected first in each class pair.

        Returns
        -------
        DataFrame
            The columns are ``pair`` (the two classes), ``feature``, ``kind`` ("ratio", "pair" or
            "original") and ``share``, of the splits that selected the term. With pairing="spode" a
            split counts by the share of its super-parent models that did. ``sign`` is that of the
            mean coefficient, where 1 favours the second class as the term grows. ``size`` is the
            term's mean absolute contribution to the log-odds, over the lasso's rows and all splits.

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
        for model in self._pairs:
            terms = sorted(model.selection().items(), key=lambda item: (-item[1][0], item[0]))
            rows += [
                (model.classes, names[j], KINDS[kind], share, int(np.sign(coefficient)), size)
                for (j, kind), (share, coefficient, size) in terms
            ]
        return pd.DataFrame(rows, columns=["pair", "feature", "kind", "share", "sign", "size"])


def _few_values(X: Doubles) -> dict[int, Doubles]:
    """The values of each feature that has few."""
    counts = np.count_nonzero(np.diff(np.sort(X[:100], axis=0), axis=0), axis=0)  # rules out most
    values = {j: np.unique(X[:, j]) for j in np.flatnonzero(counts < FEW_VALUES).tolist()}
    return {j: each for j, each in values.items() if len(each) <= FEW_VALUES}


def checked_parameters(classifier: PairwiseLasso) -> Parameters:
    return Parameters(*classifier._method(), seed_from(classifier.random_state))  # noqa: SLF001
