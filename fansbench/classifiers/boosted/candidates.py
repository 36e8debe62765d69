"""Draws the terms that each round tries."""

import numpy as np
from scipy.special import chdtri

from ..kernels.exact import Doubles
from ..kernels.rounds import Axes, Indices, chi_squares

MOST_PAIRED = 128  # features
CURVE_WIDTHS, SURFACE_WIDTHS = (0.02, 1.0), (0.03, 0.7)  # as shares of an axis
_CURVES, _SURFACES = 5, 6  # in a round, and more where there are many
_BY_SURVEY, _BY_FEATURES = 0.15, 0.4  # shares of the draws; the rest are even
_FALSE_ALARMS = 0.1  # expected of a survey


class Survey:
    """Tests many terms at once, on few bins, for structure in the residuals.

    All members share what it finds, so it reports only what chance cannot explain. A term picked
    for a fluke would look good on their held-out rows too, and they would stop too late.
    """

    def __init__(self, axes: Axes) -> None:
        self._axes, self.rows = axes, axes.bins.shape[1]

    def __call__(self, terms: Indices, residuals: Doubles) -> Doubles:
        """How far each term's χ² exceeds that. A term is two features, or one and -1."""
        cells = self._axes.sizes[terms].prod(axis=1)
        found = chi_squares(self._axes.bins, self._axes.sizes, terms, residuals, cells.max())
        chance = chdtri(np.arange(cells.max() + 1), _FALSE_ALARMS / len(terms))
        return np.asarray(np.maximum(found - chance[cells], 0))


def curves_of(features: int) -> Indices:
    return np.column_stack([np.arange(features), np.full(features, -1)])


def pairs_to_try(evidence: Doubles, rng: np.random.Generator) -> Indices:
    """All pairs of features or, with too many, those of the features with most `evidence`."""
    paired = np.sort(np.lexsort((rng.random(len(evidence)), -evidence))[:MOST_PAIRED])
    return paired[np.column_stack(np.triu_indices(len(paired), 1))]


class Candidates:
    """Terms are numbered with a curve for each feature first, and then the `pairs`."""

    def __init__(self, features: int, pairs: Indices, rng: np.random.Generator) -> None:
        self._features, self._pairs, self._rng = features, pairs, rng
        self.terms = np.concatenate([curves_of(features), pairs])
        self._found = np.zeros(len(self.terms))
        self._curves = max(_CURVES, int(np.sqrt(features)))
        self._surfaces = max(_SURFACES, int(np.sqrt(len(pairs)) / 5)) if len(pairs) else 0
        self.in_round = self._curves + self._surfaces
        widths = [CURVE_WIDTHS] * self._curves + [SURFACE_WIDTHS] * self._surfaces
        self._log_widths = np.log(widths).T

    def favour(self, evidence: Doubles) -> None:
        """Terms that a survey has just found are drawn more often, as are all with their features.

        Favouring the terms that members chose would leak each one's held-out rows to it.
        """
        count, (first, second) = self._features, self._pairs.T
        self._found = np.maximum(self._found, np.sqrt(evidence))
        of_pairs = self._found[count:]
        of_features = self._found[:count] + np.bincount(first, of_pairs, count)
        of_features += np.bincount(second, of_pairs, count)
        curves = _mixture((_BY_SURVEY, evidence[:count]), (_BY_FEATURES, of_features))
        by_features = curves[first] * curves[second]
        surfaces = _mixture(
            (_BY_SURVEY, evidence[count:]), (_BY_SURVEY, of_pairs), (_BY_FEATURES, by_features)
        )
        self._curve_edges, self._surface_edges = np.cumsum(curves[:-1]), np.cumsum(surfaces[:-1])

    def draw(self, rounds: int) -> tuple[Indices, Doubles]:
        """A row of terms for each round, and the widths of their kernels."""
        curves = np.searchsorted(self._curve_edges, self._rng.random((rounds, self._curves)))
        surfaces = np.searchsorted(self._surface_edges, self._rng.random((rounds, self._surfaces)))
        terms = np.hstack([curves, self._features + surfaces])
        low, high = self._log_widths
        return terms, np.exp(low + (high - low) * self._rng.random(terms.shape))


def _mixture(*parts: tuple[float, Doubles]) -> Doubles:
    """Chances in which each part's weights have its share. What is left is spread evenly."""
    chances = sum(weights * (share / (weights.sum() + 1e-300)) for share, weights in parts)
    assert isinstance(chances, np.ndarray)
    return np.asarray(chances + (1 - chances.sum()) / max(1, len(chances)))
