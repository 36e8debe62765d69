"""One pair of classes: its splits, and the lasso fits to each (steps 2 and 6 of docs/method.md)."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .common.splitting import Groups, assign_groups, max_folds
from .common.voting import class_pairs
from .densities import Densities, DensityOptions, Scaling
from .kernels.arrays import Doubles
from .lasso import LinearModel, fit_lasso
from .terms import ORIGINAL, PreparedRows, Recipe, Terms, stack

_RATIO_NOISE = 1e-5  # log ratios that vary less differ by float32 rounding alone
_CHUNK_VALUES = 2_000_000
# These keep the random streams of the halves and of the folds apart.
_HALVES_STREAM = 0
_FOLDS_STREAM = 1


def chunks(X: Doubles) -> Iterator[slice]:
    """Cut the rows into runs to predict at a time, so that their terms take bounded memory."""
    size = max(1, _CHUNK_VALUES // X.shape[1])
    return (slice(start, start + size) for start in range(0, len(X), size))


class Preparation:
    """A map that picks and scales the features that vary within a pair of classes."""

    def __init__(self, X: Doubles, y: NDArray[np.bool_]) -> None:
        self.features = np.flatnonzero(X.min(axis=0) < X.max(axis=0))
        x = X.T[self.features]
        self.scaling = Scaling(x, y)
        # Division by a power of two is exact, and keeps the lasso's variances from overflowing.
        _, exponents = np.frexp(np.abs(x).max(axis=1, keepdims=True))
        self._unit = np.ldexp(0.5, exponents)

    @property
    def units(self) -> Doubles:
        """What each feature is divided by, as a column of the lasso."""
        return np.asarray(self._unit[:, 0])

    def __call__(self, X: Doubles) -> PreparedRows:
        x = np.ascontiguousarray(X.T[self.features])
        with np.errstate(over="ignore"):
            return PreparedRows(np.clip(x / self._unit, -1e100, 1e100), self.scaling(x))


class Member(NamedTuple):
    """The model of one split."""

    densities: Densities | None
    models: list[LinearModel]  # one, or one for each super-parent
    selected: NDArray[np.intp]  # the kind and the feature of each term that a model selected

    def probability(self, terms: Terms, recipe: Recipe) -> Doubles:
        designs = zip(self.models, terms.designs(recipe), strict=True)
        return average([model.probability(stack(blocks)) for model, blocks in designs])

    def contributions(self, terms: Terms, recipe: Recipe) -> Doubles:
        """Compute what each of `selected` adds to its model's log-odds, with a row for each."""
        designs = zip(self.models, terms.designs(recipe), strict=True)
        return np.concatenate([model.contributions(stack(blocks)) for model, blocks in designs])


def average(probabilities: list[Doubles]) -> Doubles:
    return sum(probabilities[1:], probabilities[0]) / len(probabilities)


class PairProblem:
    """The training rows of two classes, of which the second is class 1.

    `y` and `pair` hold indices into the sorted classes.
    """

    def __init__(
        self, X: Doubles, y: NDArray[np.intp], pair: tuple[int, int], groups: Groups | None = None
    ) -> None:
        in_pair = (y == pair[0]) | (y == pair[1])
        X = X[in_pair]
        self.pair = pair
        self.y = y[in_pair] == pair[1]
        self.groups = np.arange(len(X)) if groups is None else groups[in_pair]
        self.preparation = Preparation(X, self.y)
        self.rows = self.preparation(X)


def pair_to_fit(
    X: Doubles, y: NDArray[np.intp], pair: tuple[int, int], groups: Groups
) -> PairProblem:
    """Set up the problem that a classifier fits for a pair of classes."""
    if np.bincount(y)[list(pair)].min() < 2:
        # A class of one row cannot be halved. Its pairs get no features, so class sizes decide.
        X = np.zeros((len(X), 1))
    return PairProblem(X, y, pair, groups)


def meets_codes(X: Doubles, y: NDArray[np.intp]) -> bool:
    """Tell whether a fit to these rows would move codes such as -9999, for any pair of classes."""
    problems = (PairProblem(X, y, pair) for pair in class_pairs(y.max() + 1))
    return any(problem.preparation.scaling.codes for problem in problems)


class Halving:
    """One split: densities from one half of the rows, and the terms of the other half.

    Without `options` it is PLR's, whose terms have all rows. A split depends on the seed, the pair
    and `index` alone, so fewer splits are a prefix of more.
    """

    def __init__(
        self, problem: PairProblem, options: DensityOptions | None, seed: int, index: int
    ) -> None:
        self._fold_seed = [*problem.pair, _FOLDS_STREAM, index, seed]
        self._y = problem.y
        self._groups = problem.groups
        self.densities = None
        rows = problem.rows
        if options:
            for_densities, for_lasso = _halve(problem, seed, index)
            scaled = rows.scaled[:, for_densities]
            self.densities = Densities(scaled, problem.y[for_densities], options)
            self._y = problem.y[for_lasso]
            self._groups = problem.groups[for_lasso]
            rows = rows.take(for_lasso)
        self.terms = Terms(self.densities, rows)

    def fit(self, recipe: Recipe) -> Member:
        n_folds = min(recipe.cv, max_folds(self._y, self._groups))
        rng = np.random.default_rng(self._fold_seed)
        fold = assign_groups(self._y, self._groups, n_folds, rng)
        models = []
        selected = []
        for blocks in self.terms.designs(recipe):
            kinds = np.concatenate([np.full(len(block.features), block.kind) for block in blocks])
            features = np.concatenate([block.features for block in blocks])
            noise = np.where(kinds == ORIGINAL, 0.0, _RATIO_NOISE)
            model = fit_lasso(stack(blocks), noise, self._y, fold)
            models.append(model)
            selected.append([kinds[model.selected], features[model.selected]])
        return Member(self.densities, models, np.concatenate(selected, axis=1).T)


def _halve(
    problem: PairProblem, seed: int, index: int
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Return masks of the two halves. Every second split swaps those of the one before."""
    y = problem.y
    if not 1 < y.sum() < len(y) - 1:  # a class of one row must serve in both halves
        all_rows = np.ones(len(y), bool)
        return all_rows, all_rows
    rng = np.random.default_rng([*problem.pair, _HALVES_STREAM, index // 2, seed])
    in_first = assign_groups(y, problem.groups, 2, rng) == index % 2
    return in_first, ~in_first
