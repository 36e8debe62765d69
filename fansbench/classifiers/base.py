"""What the lasso methods share: a model for each class pair and split, and a vote."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from .common.explanation import (
    FEW_VALUES,
    Pair,
    as_explanation,
    as_shares,
    feature_names,
    find_pair,
)
from .common.validation import encode_classes, encode_groups, seed_from
from .common.voting import class_pairs, class_probabilities
from .ensemble import Halving, Member, PairProblem, Preparation, average, chunks, pair_to_fit
from .kernels.arrays import Doubles
from .terms import KINDS, PAIR, PreparedRows, Recipe, Terms


class Parameters(NamedTuple):
    """A classifier's parameters, checked."""

    recipe: Recipe
    n_splits: int
    seed: int


class TermSummary(NamedTuple):
    """Means over all lasso fits of a class pair. A fit that left the term out counts as 0."""

    feature: int
    kind: int
    share: float  # of the fits that selected it
    coefficient: float
    size: float


class PairModel(NamedTuple):
    """The model of one class pair, with a member for each split."""

    classes: tuple[Any, Any]
    preparation: Preparation
    members: list[Member]

    def summarise_terms(self) -> list[TermSummary]:
        """Summarise each term that any member selected."""
        sums: dict[tuple[int, int], Doubles] = defaultdict(lambda: np.zeros(3))
        for member in self.members:
            terms = iter(member.selected.tolist())
            for model in member.models:
                sizes = np.nan * model.coefficients if model.sizes is None else model.sizes
                for coefficient, size in zip(model.coefficients, sizes, strict=True):
                    kind, j = next(terms)
                    sums[self.preparation.features[j], kind] += (1, coefficient, size)
        n_fits = sum(len(member.models) for member in self.members)
        return [TermSummary(*term, *(total / n_fits)) for term, total in sums.items()]


class PairwiseLasso(ClassifierMixin, BaseEstimator):
    """The base of PLR and the FANS methods, which differ only in `_method`."""

    __metadata_request__fit: ClassVar = {"groups": True}

    n_jobs: int | None
    random_state: Any

    def _method(self) -> tuple[Recipe, int]:
        """Check the parameters, and return the recipe and the number of splits."""
        raise NotImplementedError

    def _in_threads(self, calls: Iterable[Any]) -> list[Any]:
        # Threads suffice, as the kernels release the GIL.
        return list(Parallel(self.n_jobs, prefer="threads")(calls))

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
        recipe, n_splits, seed = checked_parameters(self)
        rows, y = validate_data(self, X, y, dtype=np.float64)
        classes, class_indices = encode_classes(y)
        group_numbers = encode_groups(groups, len(rows))
        labels = classes.tolist()
        pairs: list[PairModel] = []

        def fit_member(problem: PairProblem, index: int) -> Member:
            return Halving(problem, recipe.density, seed, index).fit(recipe)

        def calls() -> Iterator[Any]:
            # A generator, because each problem holds a copy of its rows.
            for a, b in class_pairs(len(classes)):
                problem = pair_to_fit(rows, class_indices, (a, b), group_numbers)
                pairs.append(PairModel((labels[a], labels[b]), problem.preparation, members=[]))
                for index in range(n_splits):
                    yield delayed(fit_member)(problem, index)

        for i, member in enumerate(self._in_threads(calls())):
            pairs[i // n_splits].members.append(member)
        self.classes_ = classes
        self._recipe = recipe
        self._few_values = _find_few_values(rows) if recipe.density else {}
        self._pairs = pairs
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
        def predict_member(member: Member, rows: PreparedRows) -> Doubles:
            return member.probability(Terms(member.densities, rows), self._recipe)

        pairwise = []
        for model in self._pairs:
            rows = model.preparation(X)
            calls = (delayed(predict_member)(member, rows) for member in model.members)
            pairwise.append(average(self._in_threads(calls)))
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
        rows = validate_data(self, X, reset=False, dtype=np.float64)
        names = feature_names(self)

        # The first layer is for each feature's own terms, and the second for its pair term.
        sums = np.zeros((2, len(names), len(rows)))
        has_pair_term = np.zeros(len(names), bool)
        intercept = 0.0
        for member in members:
            weight = sign / len(members) / len(member.models)
            intercept += weight * sum(model.intercept for model in member.models)
            is_pair_term = member.selected[:, 0] == PAIR
            features = preparation.features[member.selected[:, 1]]
            has_pair_term[features[is_pair_term]] = True
            for chunk in chunks(rows):
                terms = Terms(member.densities, preparation(rows[chunk]))
                contributions = weight * member.contributions(terms, self._recipe)
                np.add.at(sums[:, :, chunk], (is_pair_term.astype(int), features), contributions)

        names += [f"{names[j]} × others" for j in np.flatnonzero(has_pair_term)]
        contributions = np.concatenate([sums[0], sums[1, has_pair_term]])
        return as_explanation(contributions, names, intercept, X)

    @property
    def feature_importances_(self) -> Doubles:
        """Each feature's share of the sizes in `selected_terms`."""
        check_is_fitted(self, "classes_")
        sizes = np.zeros(self.n_features_in_)
        for model in self._pairs:
            for term in model.summarise_terms():
                sizes[term.feature] += term.size
        if np.isnan(sizes).any():
            raise AttributeError("This model was pickled without its terms' sizes. Fit it again.")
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
        names = feature_names(self)
        rows = []
        for model in self._pairs:
            terms = model.summarise_terms()
            terms.sort(key=lambda term: (-term.share, term.feature, term.kind))
            for feature, kind, share, coefficient, size in terms:
                sign = int(np.sign(coefficient))
                rows.append((model.classes, names[feature], KINDS[kind], share, sign, size))
        return pd.DataFrame(rows, columns=["pair", "feature", "kind", "share", "sign", "size"])


def _find_few_values(X: Doubles) -> dict[int, Doubles]:
    """Collect the distinct values of each feature that has few."""
    # The first rows rule out most features.
    n_steps = np.count_nonzero(np.diff(np.sort(X[:100], axis=0), axis=0), axis=0)
    distinct = {j: np.unique(X[:, j]) for j in np.flatnonzero(n_steps < FEW_VALUES).tolist()}
    return {j: values for j, values in distinct.items() if len(values) <= FEW_VALUES}


def checked_parameters(classifier: PairwiseLasso) -> Parameters:
    recipe, n_splits = classifier._method()  # noqa: SLF001
    return Parameters(recipe, n_splits, seed_from(classifier.random_state))
