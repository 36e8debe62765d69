"""One pair of classes: its splits, and the lasso fits to each (steps 2 and 6 of docs/method.md)."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .dealing import Groups, deal_groups, most_folds
from .densities import Densities, DensityOptions, Scaling
from .kernels.exact import Doubles
from .lasso import LinearModel, fit_lasso
from .terms import ORIGINAL, Recipe, Rows, Terms, stack
from .voting import class_pairs

_RATIO_NOISE = 1e-5  # log ratios that vary less differ by float32 rounding alone
_CHUNK_VALUES = 2_000_000
_HALVES, _FOLDS = range(2)


def chunks(X: Doubles) -> Iterator[slice]:
    """Runs of rows to predict at a time, so that their terms take bounded memory."""
    size = max(1, _CHUNK_VALUES // X.shape[1])
    return (slice(start, start + size) for start in range(0, len(X), size))


class Preparation:
    """Picks and scales the features that vary within a pair of classes."""

    def __init__(self, X: Doubles, y: NDArray[np.bool_]) -> None:
        self.features = np.flatnonzero(X.min(axis=0) < X.max(axis=0))
        x = X.T[self.features]
        self.scaling = Scaling(x, y)
        # Division by a power of two is exact, and keeps the lasso's variances from overflowing.
        self._unit = np.ldexp(0.5, np.frexp(np.abs(x).max(axis=1, keepdims=True))[1])

    @property
    def units(self) -> Doubles:
        """What each feature is divided by, as a column of the lasso."""
        return np.asarray(self._unit[:, 0])

    def __call__(self, X: Doubles) -> Rows:
        x = np.ascontiguousarray(X.T[self.features])
        with np.errstate(over="ignore"):
            return Rows(np.clip(x / self._unit, -1e100, 1e100), self.scaling(x))


class Member(NamedTuple):
    """The model of one split."""

    densities: Densities | None
    models: list[LinearModel]
    selected: NDArray[np.intp]  # the kind and the feature of each term that a model selected

    def probability(self, terms: Terms, recipe: Recipe) -> Doubles:
        designs = zip(self.models, terms.designs(recipe), strict=True)
        return average([model.probability(stack(blocks)) for model, blocks in designs])

    def contributions(self, terms: Terms, recipe: Recipe) -> Doubles:
        """A row for each of `selected`."""
        designs = zip(self.models, terms.designs(recipe), strict=True)
        return np.concatenate([model.contributions(stack(blocks)) for model, blocks in designs])


def average(probabilities: list[Doubles]) -> Doubles:
    return sum(probabilities[1:], probabilities[0]) / len(probabilities)


class PairProblem:
    """The training rows of two classes; the second is class 1."""

    def __init__(
        self,
        X: Doubles,
        codes: NDArray[np.intp],
        pair: tuple[int, int],
        groups: Groups | None = None,
    ) -> None:
        chosen = (codes == pair[0]) | (codes == pair[1])
        self.pair, self.y, X = pair, codes[chosen] == pair[1], X[chosen]
        self.groups = np.arange(len(X)) if groups is None else groups[chosen]
        self.preparation = Preparation(X, self.y)
        self.rows = self.preparation(X)


def pair_to_fit(
    X: Doubles, codes: NDArray[np.intp], pair: tuple[int, int], groups: Groups
) -> PairProblem:
    """A class of one row cannot be halved. Its pairs get no features, so their shares decide."""
    has_single = np.bincount(codes)[list(pair)].min() < 2
    return PairProblem(np.zeros((len(X), 1)) if has_single else X, codes, pair, groups)


def meets_codes(X: Doubles, codes: NDArray[np.intp]) -> bool:
    """Whether a fit to these rows would draw in far-off codes, for any pair of classes."""
    problems = (PairProblem(X, codes, pair) for pair in class_pairs(codes.max() + 1))
    return any(each.preparation.scaling.codes for each in problems)


class Split:
    """Densities from one half of the rows, and the terms of the other half. PLR has no halves.

    It depends on the seed, the pair and `index` alone, so fewer splits are a prefix of more.
    """

    def __init__(
        self, problem: PairProblem, options: DensityOptions | None, seed: int, index: int
    ) -> None:
        rows, self._y, self.densities = problem.rows, problem.y, None
        self._groups = problem.groups
        self._fold_seed = [*problem.pair, _FOLDS, index, seed]
        if options:
            rng = np.random.default_rng([*problem.pair, _HALVES, index // 2, seed])
            first = deal_groups(self._y, self._groups, 2, rng) == index % 2
            second = ~first
            if not 1 < self._y.sum() < len(self._y) - 1:  # a class of one row serves in both halves
                first = second = np.ones_like(first)
            self.densities = Densities(rows.scaled[:, first], self._y[first], options)
            rows, self._y = rows.take(second), self._y[second]
            self._groups = self._groups[second]
        self.terms = Terms(self.densities, rows)

    def fit(self, recipe: Recipe) -> Member:
        folds = min(recipe.cv, most_folds(self._y, self._groups))
        fold = deal_groups(self._y, self._groups, folds, np.random.default_rng(self._fold_seed))
        models, selected = [], []
        for blocks in self.terms.designs(recipe):
            kinds = np.concatenate([np.full(len(each.features), each.kind) for each in blocks])
            features = np.concatenate([each.features for each in blocks])
            noise = np.where(kinds == ORIGINAL, 0.0, _RATIO_NOISE)
            models.append(model := fit_lasso(stack(blocks), noise, self._y, fold))
            selected.append([kinds[model.selected], features[model.selected]])
        return Member(self.densities, models, np.concatenate(selected, axis=1).T)
