"""Fits several lasso methods to one class pair at once, sharing what they have in common.

The methods share halves and densities, and fewer splits are a prefix of more. Each result is
what the classifier computes alone, through the same functions. Each is charged the whole time of
every stage that it uses.
"""

import time
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import ArrayLike, NDArray

from ..catch_warnings import caught_warnings
from .base import Parameters
from .common.validation import encode_groups
from .ensemble import Halving, PairProblem, average, chunks, pair_to_fit
from .kernels.arrays import Doubles
from .terms import PreparedRows, Recipe, Terms


class PairResult(NamedTuple):
    probability: Doubles  # of the pair's second class
    selected: float  # the mean number of terms in a lasso
    fit_seconds: float
    predict_seconds: float
    warnings: set[str]


def predict_pair(
    X: Doubles,
    y: NDArray[np.intp],
    X_new: Doubles,
    pair: tuple[int, int],
    classifiers: Sequence[Parameters],
    groups: ArrayLike | None = None,
) -> list[PairResult]:
    """Fit each classifier to a pair of classes, and predict `X_new`."""
    start = time.thread_time()
    problem = pair_to_fit(X, y, pair, encode_groups(groups, len(X)))
    prepared = time.thread_time()
    new_chunks = [problem.preparation(X_new[chunk]) for chunk in chunks(X_new)]
    train_seconds = prepared - start
    new_seconds = time.thread_time() - prepared

    recipes_by_split: dict[tuple[Hashable, int, int], list[Recipe]] = defaultdict(list)
    for recipe, n_splits, seed in classifiers:
        for index in range(n_splits):
            recipes = recipes_by_split[recipe.density, seed, index]
            if recipe not in recipes:
                recipes.append(recipe)
    # Serial, unless a worker has several threads. Each split is timed by its own thread's clock.
    by_split = Parallel(prefer="threads")(
        delayed(list)(_predict_split(problem, new_chunks, seed, index, recipes))
        for (_, seed, index), recipes in recipes_by_split.items()
    )
    member_results = {}
    for (_, seed, index), of_split in zip(recipes_by_split, by_split, strict=True):
        for recipe, result in of_split:
            member_results[recipe, seed, index] = result

    results = []
    for recipe, n_splits, seed in classifiers:
        members = [member_results[recipe, seed, index] for index in range(n_splits)]
        result = PairResult(
            probability=average([member.probability for member in members]),
            selected=sum(member.selected for member in members) / n_splits,
            fit_seconds=train_seconds + sum(member.fit_seconds for member in members),
            predict_seconds=new_seconds + sum(member.predict_seconds for member in members),
            warnings=set().union(*(member.warnings for member in members)),
        )
        results.append(result)
    return results


class _Costs:
    """The CPU time and the warnings of the stages that each recipe uses."""

    def __init__(self) -> None:
        self.seconds: dict[Recipe, float] = defaultdict(float)
        self.warnings: dict[Recipe, set[str]] = defaultdict(set)

    @contextmanager
    def charged_to(self, recipes: list[Recipe]) -> Iterator[None]:
        start = time.thread_time()
        with caught_warnings() as caught:
            yield
        for recipe in recipes:
            self.warnings[recipe] |= caught
            self.seconds[recipe] += time.thread_time() - start


def _predict_split(
    problem: PairProblem,
    new_chunks: list[PreparedRows],
    seed: int,
    index: int,
    recipes: list[Recipe],
) -> Iterator[tuple[Recipe, PairResult]]:
    """Fit the recipes to one split, and predict. They must have the same density options."""
    fitting = _Costs()
    with fitting.charged_to(recipes):
        split = Halving(problem, recipes[0].density, seed, index)
    _compute_shared_terms(split.terms, recipes, fitting)
    members = {}
    for recipe in recipes:
        with fitting.charged_to([recipe]):
            members[recipe] = split.fit(recipe)

    predicting = _Costs()
    probabilities = defaultdict(list)
    for rows in new_chunks:
        terms = Terms(split.densities, rows)
        _compute_shared_terms(terms, recipes, predicting)
        for recipe, member in members.items():
            with predicting.charged_to([recipe]):
                probabilities[recipe].append(member.probability(terms, recipe))

    for recipe, member in members.items():
        result = PairResult(
            probability=np.concatenate(probabilities[recipe]),
            selected=len(member.selected) / len(member.models),
            fit_seconds=fitting.seconds[recipe],
            predict_seconds=predicting.seconds[recipe],
            warnings=fitting.warnings[recipe] | predicting.warnings[recipe],
        )
        yield recipe, result


def _compute_shared_terms(terms: Terms, recipes: list[Recipe], costs: _Costs) -> None:
    """Compute shared terms beforehand, or the first recipe to use them would pay alone."""
    with costs.charged_to(recipes):
        terms.compute_ratios()
    with_pair_sums = [recipe for recipe in recipes if recipe.pairing in ("average", "triangle")]
    if with_pair_sums:
        with costs.charged_to(with_pair_sums):
            terms.compute_pair_sums()
