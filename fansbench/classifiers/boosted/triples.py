"""Chooses a few terms in three features (docs/boosted-method.md, "Triples").

Its first two features form one axis of coarse bins. So to the kernels, a triple is a surface.
"""

from itertools import combinations

import numpy as np
from scipy.special import expit

from ..kernels.arrays import Bins, Doubles, Indices
from ..kernels.surveys import triple_gains
from .bins import BinLayout, binned
from .rows import Rows

MAX_TRIPLES = 12
NO_TRIPLES = np.zeros((0, 3), np.intp)
_MAX_FEATURES = 16
_MIN_ROWS = 250
_MAX_ROWS = 20_000


def choose_triples(
    layout: BinLayout, codes: Bins, rows: Rows, strength: Doubles, eligible: Indices
) -> Indices:
    """Find the triples of the strongest features whose cells tell most of the held-out errors."""
    if len(eligible) < 3 or len(rows) < _MIN_ROWS:
        return NO_TRIPLES
    features = eligible[np.argsort(-strength[eligible], kind="stable")[:_MAX_FEATURES]]
    # The last of a triple keeps its fine bins.
    features = features[np.argsort(layout.surfaces.sizes[features], kind="stable")]
    triples = np.array(list(combinations(range(len(features)), 3)))

    margins = rows.held_out_margins(slice(_MAX_ROWS))
    weights = rows.arrays.weights[:_MAX_ROWS].astype(float)
    h = weights * expit(margins) * expit(-margins)
    bins = binned(layout.surveys.of_code[features], codes[features, :_MAX_ROWS])
    gains = triple_gains(bins, layout.surveys.sizes[features], triples, rows.residuals(margins), h)
    best = np.argsort(-gains, kind="stable")[:MAX_TRIPLES]
    return np.asarray(features[triples[best]])
