"""One-vs-One: from the probabilities of the class pairs to those of the classes."""

from itertools import combinations

import numpy as np

from ..kernels.arrays import Doubles

_WINNERS_LEAD = 1e-9
_CHUNK_VALUES = 2_000_000


def class_pairs(n_classes: int) -> list[tuple[int, int]]:
    return list(combinations(range(n_classes), 2))


def class_probabilities(pairwise: Doubles, n_classes: int) -> Doubles:
    """Combine the pairs' probabilities, so that the most probable class is the vote's winner.

    `pairwise` has a row for each of `class_pairs`, with the probability of its second class.
    """
    if n_classes == 2:
        return np.column_stack([1 - pairwise[0], pairwise[0]])
    n_chunks = 1 + pairwise.shape[1] * n_classes**2 // _CHUNK_VALUES
    chunks = np.array_split(pairwise.T, n_chunks)
    return np.concatenate([_vote(chunk, n_classes) for chunk in chunks])


def _vote(pairwise: Doubles, n_classes: int) -> Doubles:
    first, second = np.triu_indices(n_classes, 1)
    beats = np.zeros((len(pairwise), n_classes, n_classes))  # [row, a, b] is P(a) against b
    beats[:, second, first] = pairwise
    beats[:, first, second] = 1 - pairwise
    wins = np.zeros(beats.shape, bool)
    wins[:, second, first] = pairwise > 0.5
    wins[:, first, second] = pairwise <= 0.5
    tie_breakers = beats.sum(axis=2) / n_classes
    winners = np.argmax(wins.sum(axis=2) + tie_breakers, axis=1)

    probabilities = _couple(beats)
    # Coupling may put other classes above the vote's winner. Those and the winner then get their
    # mean probability, and the winner a trifle more.
    for row in np.flatnonzero(probabilities.argmax(axis=1) != winners):
        shares = probabilities[row]
        leaders = shares >= shares[winners[row]]
        shares[leaders] = shares[leaders].mean() - _WINNERS_LEAD / leaders.sum()
        shares[winners[row]] += _WINNERS_LEAD
    return probabilities


def _couple(beats: Doubles) -> Doubles:
    """Find the p of least p'Qp that sums to 1: the second method of Wu, Lin and Weng (2004)."""
    n_rows, n_classes, _ = beats.shape
    system = np.ones((n_rows, n_classes + 1, n_classes + 1))
    system[:, :n_classes, :n_classes] = -beats * beats.transpose(0, 2, 1)
    diagonal = np.arange(n_classes)
    system[:, diagonal, diagonal] = (beats**2).sum(axis=1)
    system[:, n_classes, n_classes] = 0
    solution = np.linalg.solve(system, np.eye(n_classes + 1)[None, :, n_classes:])
    probabilities = np.maximum(solution[:, :n_classes, 0], 0)
    return np.asarray(probabilities / probabilities.sum(axis=1, keepdims=True))
