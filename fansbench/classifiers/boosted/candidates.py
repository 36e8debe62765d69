"""Draws the terms that each round tries (docs/boosted.md, "Surveys").

A term is written as two features for a surface, or as one feature and -1 for a curve.
"""

import numpy as np
from scipy.special import chdtri

from ..kernels.arrays import Doubles, Indices
from ..kernels.rounds import Axes, chi_squares

_MAX_PAIRED_FEATURES = 128
# The least numbers of terms in a round.
_MIN_CURVES = 5
_MIN_SURFACES = 6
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


def pairs_to_try(evidence: Doubles, rng: np.random.Generator) -> Indices:
    """List all pairs of features. If the features are too many, take those of most `evidence`."""
    tie_breakers = rng.random(len(evidence))
    strongest_first = np.lexsort((tie_breakers, -evidence))
    features = np.sort(strongest_first[:_MAX_PAIRED_FEATURES])
    return features[np.column_stack(np.triu_indices(len(features), 1))]


class Candidates:
    """The terms that a fit may use: a curve for each feature, and then a surface for each pair."""

    def __init__(self, n_features: int, pairs: Indices, rng: np.random.Generator) -> None:
        self.terms = np.concatenate([curve_terms(n_features), pairs])
        self._n_features = n_features
        self._pairs = pairs
        self._rng = rng
        self._strength = np.zeros(len(self.terms))  # the root of each term's best evidence so far

        self._curves_per_round = max(_MIN_CURVES, int(np.sqrt(n_features)))
        self._surfaces_per_round = 0
        if len(pairs):
            self._surfaces_per_round = max(_MIN_SURFACES, int(np.sqrt(len(pairs)) / 5))
        self.per_round = self._curves_per_round + self._surfaces_per_round
        widths = [_CURVE_WIDTHS] * self._curves_per_round
        widths += [_SURFACE_WIDTHS] * self._surfaces_per_round
        self._log_widths = np.log(widths).T

    def favour(self, evidence: Doubles) -> None:
        """Raise the chances of the terms that a survey found, and of all with their features.

        Favouring the terms that members chose would leak each one's held-out rows to it.
        """
        n_features = self._n_features
        first, second = self._pairs.T
        self._strength = np.maximum(self._strength, np.sqrt(evidence))
        pair_strength = self._strength[n_features:]
        feature_strength = self._strength[:n_features].copy()
        feature_strength += np.bincount(first, pair_strength, n_features)
        feature_strength += np.bincount(second, pair_strength, n_features)

        curve_chances = _mix_chances(
            (_SURVEY_SHARE, evidence[:n_features]),
            (_FEATURE_SHARE, feature_strength),
        )
        surface_chances = _mix_chances(
            (_SURVEY_SHARE, evidence[n_features:]),
            (_SURVEY_SHARE, pair_strength),
            (_FEATURE_SHARE, curve_chances[first] * curve_chances[second]),
        )
        self._curve_edges = np.cumsum(curve_chances[:-1])
        self._surface_edges = np.cumsum(surface_chances[:-1])

    def draw(self, n_rounds: int) -> tuple[Indices, Doubles]:
        """Draw indices into `terms` and their kernels' widths, with a row for each round."""
        uniform = self._rng.random
        curves = self._curve_edges.searchsorted(uniform((n_rounds, self._curves_per_round)))
        surfaces = self._surface_edges.searchsorted(uniform((n_rounds, self._surfaces_per_round)))
        drawn = np.hstack([curves, self._n_features + surfaces])
        low, high = self._log_widths
        widths = np.exp(low + (high - low) * uniform(drawn.shape))
        return drawn, widths


def _mix_chances(*parts: tuple[float, Doubles]) -> Doubles:
    """Spread each part's share in proportion to its weights, and what is left evenly."""
    chances = np.zeros(len(parts[0][1]))
    for share, weights in parts:
        chances += weights * (share / (weights.sum() + 1e-300))
    return np.asarray(chances + (1 - chances.sum()) / max(1, len(chances)))
