"""Draws the terms that each round tries (docs/boosted-method.md, "Surveys").

A term is written as two features for a surface, or as one feature and -1 for a curve.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri

from ..kernels.arrays import Doubles, Indices
from ..kernels.rounds import Axes, Schedule
from ..kernels.surveys import chi_squares

_MAX_PAIRED_FEATURES = 128
# The least numbers of terms in a round.
_MIN_CURVES = 5
_MIN_SURFACES = 6
_TRIPLES = 3
# Many rows make candidates costly, and their steps are seldom wrong. They get a share of those.
_MANY_ROWS = 10_000
_SHARE_FOR_MANY_ROWS = 0.6
# The ranges of the kernels' widths, as shares of an axis.
_CURVE_WIDTHS = (0.02, 1.0)
_SURFACE_WIDTHS = (0.03, 0.7)
# The shares of the draws that go to terms which a survey found, and to all with their features.
_SURVEY_SHARE = 0.15
_FEATURE_SHARE = 0.4
_FALSE_ALARMS = 0.1  # the expected number in a survey


def survey(axes: Axes, terms: Indices, residuals: Doubles) -> Doubles:
    """Test each term for structure in the residuals. Return how far its χ² exceeds chance.

    All members share this evidence, so it must leave out what chance can explain. A term picked
    for a fluke would look good on their held-out rows too, and they would stop too late.
    """
    n_cells = axes.sizes[terms].prod(axis=1)
    statistics = chi_squares(axes.bins, axes.sizes, terms, residuals, n_cells.max())
    critical_values = chdtri(np.arange(n_cells.max() + 1), _FALSE_ALARMS / len(terms))
    return np.asarray(np.maximum(statistics - critical_values[n_cells], 0))


def curve_terms(n_features: int) -> Indices:
    return np.column_stack([np.arange(n_features), np.full(n_features, -1)])


def pairs_to_try(evidence: Doubles, n_columns: Indices, rng: np.random.Generator) -> Indices:
    """List all pairs of features. If the features are too many, take those of most `evidence`.

    `n_columns` counts the columns behind each feature. A pair may have three.
    """
    tie_breakers = rng.random(len(evidence))
    strongest_first = np.lexsort((tie_breakers, -evidence))
    strongest_first = strongest_first[n_columns[strongest_first] < 3]
    features = np.sort(strongest_first[:_MAX_PAIRED_FEATURES])
    pairs = features[np.column_stack(np.triu_indices(len(features), 1))]
    return np.asarray(pairs[n_columns[pairs].sum(axis=1) <= 3])


@dataclass
class _Pool:
    """The terms of one kind."""

    first: int  # its place among all terms
    chances: Doubles  # as the surveys set them
    per_round: int
    widths: tuple[float, float]


class Candidates:
    """The terms that a fit may use: a curve for each feature, the surfaces, and any triples."""

    def __init__(
        self, n_features: int, pairs: Indices, n_rows: int, rng: np.random.Generator
    ) -> None:
        self.surveyed = np.concatenate([curve_terms(n_features), pairs])
        self._n_features = n_features
        self._pairs = pairs
        self._rng = rng
        self._strength = np.zeros(len(self.surveyed))  # the root of a term's best evidence so far

        n_curves = max(_MIN_CURVES, int(np.sqrt(n_features)))
        n_surfaces = max(_MIN_SURFACES, int(np.sqrt(len(pairs)) / 5)) if len(pairs) else 0
        if n_rows >= _MANY_ROWS:
            n_curves = round(_SHARE_FOR_MANY_ROWS * n_curves)
            n_surfaces = round(_SHARE_FOR_MANY_ROWS * n_surfaces)
        self._pools = [
            _Pool(0, _evenly(n_features), n_curves, _CURVE_WIDTHS),
            _Pool(n_features, _evenly(len(pairs)), n_surfaces, _SURFACE_WIDTHS),
        ]

    @property
    def per_round(self) -> int:
        return sum(pool.per_round for pool in self._pools)

    def add_triples(self, n_triples: int) -> None:
        """Let some further terms take the place of half of a round's others."""
        for pool in self._pools:
            pool.per_round = (pool.per_round + 1) // 2
        first = len(self.surveyed)
        self._pools.append(_Pool(first, _evenly(n_triples), _TRIPLES, _SURFACE_WIDTHS))

    def feature_strength(self) -> Doubles:
        """Sum what the surveys have found in each feature's curve and surfaces."""
        n_features = self._n_features
        pair_strength = np.repeat(self._strength[n_features:], 2)
        in_pairs = np.bincount(self._pairs.ravel(), pair_strength, n_features)
        return np.asarray(self._strength[:n_features] + in_pairs)

    def favour(self, evidence: Doubles) -> None:
        """Raise the chances of the terms that a survey found, and of all with their features.

        Favouring the terms that members chose would leak each one's held-out rows to it.
        """
        n_features = self._n_features
        curves, surfaces = self._pools[:2]
        self._strength = np.maximum(self._strength, np.sqrt(evidence))
        curves.chances = _mix_chances(
            (_SURVEY_SHARE, evidence[:n_features]),
            (_FEATURE_SHARE, self.feature_strength()),
        )
        surfaces.chances = _mix_chances(
            (_SURVEY_SHARE, evidence[n_features:]),
            (_SURVEY_SHARE, self._strength[n_features:]),
            (_FEATURE_SHARE, curves.chances[self._pairs].prod(axis=1)),
        )

    def draw(self, n_rounds: int, rate: float) -> Schedule:
        """Draw the terms of some rounds, and their kernels' widths."""
        terms = []
        widths = []
        for pool in self._pools:
            shape = (n_rounds, pool.per_round)
            edges = np.cumsum(pool.chances[:-1])
            terms.append(pool.first + edges.searchsorted(self._rng.random(shape)))
            narrowest, widest = pool.widths
            widths.append(narrowest * (widest / narrowest) ** self._rng.random(shape))
        return Schedule(np.hstack(terms), np.hstack(widths), rate)


def _evenly(n_terms: int) -> Doubles:
    return np.ones(n_terms) / max(1, n_terms)


def _mix_chances(*parts: tuple[float, Doubles]) -> Doubles:
    """Spread each part's share in proportion to its weights, and what is left evenly."""
    chances = np.zeros(len(parts[0][1]))
    for share, weights in parts:
        chances += weights * (share / (weights.sum() + 1e-300))
    return np.asarray(chances + (1 - chances.sum()) / max(1, len(chances)))
