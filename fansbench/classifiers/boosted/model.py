"""The model of one class pair: an intercept, centred curves, and surfaces that hold the rest."""

from typing import NamedTuple

import numpy as np

from ..kernels.arrays import Bins, Doubles, Floats, Indices
from ..kernels.tables import add_terms

NO_PAIRS = np.zeros((0, 2), np.intp)


class Triple(NamedTuple):
    """A term in three features."""

    features: Indices  # three indices into its model's
    bins: Bins  # of each code of each. Those that were not seen have the last, where it is 0
    table: Floats

    def evaluate(self, codes: Bins) -> Floats:
        """Look up the rows, of which `codes` has the model's features."""
        bins = np.take_along_axis(self.bins, codes[self.features], 1)
        return np.asarray(self.table[tuple(bins)])


class PairModel(NamedTuple):
    """The log-odds of a pair's second class against its first.

    `curves`, `errors`, `shares` and `bins` have a row for each of `features`, and a column for
    each code.
    """

    intercept: float
    features: Indices  # those that vary in this class pair. Derived ones follow the columns
    curves: Floats
    errors: Floats  # the curves' standard errors
    shares: Floats  # of the training rows' weight
    bins: Bins  # on the surfaces, whose last row and column are 0, for codes that were not seen
    pairs: Indices  # two indices into `features` for each surface
    surfaces: Floats
    sizes: Doubles  # the mean absolute contribution of each curve, surface and triple
    triples: tuple[Triple, ...] = ()

    def log_odds(self, codes: Bins) -> Doubles:
        result = np.full(codes.shape[1], self.intercept)
        codes = codes[self.features]
        add_terms(codes, self.curves, self.bins, self.pairs, self.surfaces, result)
        for triple in self.triples:
            result += triple.evaluate(codes)
        return result

    def reversed(self) -> "PairModel":
        """Return the model of the first class against the second."""
        triples = tuple(triple._replace(table=-triple.table) for triple in self.triples)
        return self._replace(
            intercept=-self.intercept, curves=-self.curves, surfaces=-self.surfaces, triples=triples
        )

    def term_features(self) -> list[tuple[int, ...]]:
        """List each term's features by their numbers in the coding, in the order of `sizes`."""
        terms = [*np.arange(len(self.features))[:, None], *self.pairs]
        terms += [triple.features for triple in self.triples]
        return [tuple(self.features[term].tolist()) for term in terms]


def constant_model(intercept: float, n_codes: int) -> PairModel:
    no_curves = np.zeros((0, n_codes), np.float32)
    return PairModel(
        intercept=intercept,
        features=np.zeros(0, np.intp),
        curves=no_curves,
        errors=no_curves,
        shares=no_curves,
        bins=no_curves.astype(np.uint16),
        pairs=NO_PAIRS,
        surfaces=np.zeros((0, 1, 1), np.float32),
        sizes=np.zeros(0),
    )
