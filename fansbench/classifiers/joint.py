"""Several built-in classifiers on one class pair at once, sharing what they have in common.

The methods share halves and densities, and fewer splits are a prefix of more. Each result is
what the classifier computes alone, through the same functions.
"""

import time
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..catch_warnings import caught_warnings
from .base import Parameters
from .ensemble import PairProblem, Split, average, chunks, pair_to_fit
from .kernels.exact import Doubles
from .terms import Recipe, Rows, Terms
from .validation import encode_groups


class PairResult(NamedTuple):
    probability: Doubles
    selected: float
    fit_seconds: float
    predict_seconds: float
    warnings: set[str]


def predict_pair(
    X: Doubles,
    codes: NDArray[np.intp],
    X_new: Doubles,
    pair: tuple[int, int],
    classifiers: Sequence[Parameters],
    groups: ArrayLike | None = None,
) -> list[PairResult]:
    start = time.thread_time()
    problem = pair_to_fit(X, codes, pair, encode_groups(groups, len(X)))
    prepared = time.thread_time()
    new = [problem.preparation(X_new[chunk]) for chunk in chunks(X_new)]
    preparing_new = time.thread_time() - prepared

    sharing: dict[tuple[Hashable, int, int], dict[Recipe, None]] = defaultdict(dict)
    for recipe, splits, seed in classifiers:
        for index in range(splits):
            sharing[recipe.density, seed, index][recipe] = None
    members = {
        (recipe, seed, index): result
        for (_, seed, index), recipes in sharing.items()
        for recipe, result in _predict_split(problem, new, seed, index, list(recipes))
    }
    results = []
    for recipe, splits, seed in classifiers:
        probabilities, selected, fitting, predicting, warned = zip(
            *(members[recipe, seed, index] for index in range(splits)), strict=True
        )
        costs = (
            sum(selected) / splits,
            prepared - start + sum(fitting),
            preparing_new + sum(predicting),
        )
        results.append(PairResult(average(list(probabilities)), *costs, set().union(*warned)))
    return results


def _predict_split(
    problem: PairProblem, new: list[Rows], seed: int, index: int, recipes: list[Recipe]
) -> Iterator[tuple[Recipe, PairResult]]:
    seconds: dict[Recipe, float] = defaultdict(float)
    warned: dict[Recipe, set[str]] = defaultdict(set)
    summing = [recipe for recipe in recipes if recipe.pairing in ("average", "triangle")]

    @contextmanager
    def charged_to(users: list[Recipe]) -> Iterator[None]:
        start = time.thread_time()
        with caught_warnings() as caught:
            yield
        for recipe in users:
            warned[recipe] |= caught
            seconds[recipe] += time.thread_time() - start

    def compute_shared(terms: Terms) -> None:
        with charged_to(recipes):
            terms.compute_ratios()
        if summing:
            with charged_to(summing):
                terms.compute_pair_sums()

    with charged_to(recipes):
        split = Split(problem, recipes[0].density, seed, index)
    compute_shared(split.terms)
    members, parts = {}, defaultdict(list)
    for recipe in recipes:
        with charged_to([recipe]):
            members[recipe] = split.fit(recipe)
    fitting = dict(seconds)
    seconds.clear()
    for rows in new:
        compute_shared(terms := Terms(split.densities, rows))
        for recipe, member in members.items():
            with charged_to([recipe]):
                parts[recipe].append(member.probability(terms, recipe))
    for recipe, member in members.items():
        selected = len(member.selected) / len(member.models)
        probability = np.concatenate(parts[recipe])
        yield (
            recipe,
            PairResult(probability, selected, fitting[recipe], seconds[recipe], warned[recipe]),
        )
