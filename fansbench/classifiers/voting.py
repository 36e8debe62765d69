"""One-vs-One: from the probabilities of the class pairs to those of the classes."""

from itertools import combinations

import numpy as np

from .kernels.exact import Doubles

_LEAD = 1e-9
_CHUNK_VALUES = 2_000_000


def class_pairs(classes: int) -> list[tuple[int, int]]:
    return list(combinations(range(classes), 2))


def class_probabilities(pairwise: Doubles, classes: int) -> Doubles:
    """`pairwise` has a row for each of `class_pairs`: the probability of its second class.

    The most probable class of the result is always the winner of the vote.
    """
    if classes == 2:
        return np.column_stack([1 - pairwise[0], pairwise[0]])
    pieces = 1 + pairwise.shape[1] * classes**2 // _CHUNK_VALUES
    return np.concatenate([_vote(each, classes) for each in np.array_split(pairwise.T, pieces)])


def _vote(pairwise: Doubles, classes: int) -> Doubles:
    first, second = np.triu_indices(classes, 1)
    beats = np.zeros((len(pairwise), classes, classes))
    beats[:, second, first], beats[:, first, second] = pairwise, 1 - pairwise
    wins = np.zeros(beats.shape, bool)
    wins[:, second, first], wins[:, first, second] = pairwise > 0.5, pairwise <= 0.5
    winner = np.argmax(wins.sum(axis=2) + beats.sum(axis=2) / classes, axis=1)

    probabilities = _couple(beats)
    for row in np.flatnonzero(probabilities.argmax(axis=1) != winner):
        shares = probabilities[row]
        leaders = shares >= shares[winner[row]]
        shares[leaders] = shares[leaders].mean() - _LEAD / leaders.sum()
        shares[winner[row]] += _LEAD
    return probabilities


def _couple(beats: Doubles) -> Doubles:
    """The second method of Wu, Lin and Weng (2004): the least p'Qp whose p sums to 1."""
    rows, classes, _ = beats.shape
    system = np.ones((rows, classes + 1, classes + 1))
    system[:, :classes, :classes] = -beats * beats.transpose(0, 2, 1)
    diagonal = np.arange(classes)
    system[:, diagonal, diagonal] = (beats**2).sum(axis=1)
    system[:, classes, classes] = 0
    solution = np.linalg.solve(system, np.eye(classes + 1)[None, :, classes:])
    probabilities = np.maximum(solution[:, :classes, 0], 0)
    return np.asarray(probabilities / probabilities.sum(axis=1, keepdims=True))
