"""The model of one class pair: an intercept, centred curves, and surfaces that hold the rest."""

from typing import NamedTuple

import numpy as np

from ..kernels.arrays import Bins, Doubles, Floats, Indices
from ..kernels.rounds import TermTables
from ..kernels.simd import LANES
from ..kernels.tables import add_terms, summarise
from .training import Booster

NO_PAIRS = np.zeros((0, 2), np.intp)
_RIDGE = 1e-7  # decides between curves that the rows cannot tell apart


class PairModel(NamedTuple):
    """The log-odds of a pair's second class against its first.

    `curves`, `spreads`, `shares` and `bins` have a row for each of `features`, and a column for
    each code.
    """

    intercept: float
    features: Indices  # those that vary in this class pair
    curves: Floats
    spreads: Floats  # the sd of the members' curves
    shares: Floats  # of the training rows' weight
    bins: Bins  # on the surfaces, whose last row and column are 0, for codes that were not seen
    pairs: Indices  # two indices into `features` for each surface
    surfaces: Floats
    sizes: Doubles  # the mean absolute contribution of each curve, and then of each surface

    def log_odds(self, codes: Bins) -> Doubles:
        result = np.full(codes.shape[1], self.intercept)
        add_terms(codes[self.features], self.curves, self.bins, self.pairs, self.surfaces, result)
        return result

    def reversed(self) -> "PairModel":
        """Return the model of the first class against the second."""
        return self._replace(
            intercept=-self.intercept, curves=-self.curves, surfaces=-self.surfaces
        )

    def term_indices(self, n_features: int) -> Indices:
        """Find the row of `contributions` that each of `sizes` belongs to."""
        return np.append(self.features, n_features + np.arange(len(self.pairs)))

    def contributions(self, codes: Bins) -> Doubles:
        """Evaluate the terms, in a row for each feature, varying or not, and for each surface."""
        n_features, n_rows = codes.shape
        result = np.zeros((n_features + len(self.pairs), n_rows))
        codes = codes[self.features]
        result[self.features] = np.take_along_axis(self.curves, codes, 1)
        bins = np.take_along_axis(self.bins, codes, 1)
        for i, (first, second) in enumerate(self.pairs):
            result[n_features + i] = self.surfaces[i][bins[first], bins[second]]
        return result


def constant_model(intercept: float, n_codes: int) -> PairModel:
    no_curves = np.zeros((0, n_codes), np.float32)
    return PairModel(
        intercept=intercept,
        features=np.zeros(0, np.intp),
        curves=no_curves,
        spreads=no_curves,
        shares=no_curves,
        bins=no_curves.astype(np.uint16),
        pairs=NO_PAIRS,
        surfaces=np.zeros((0, 1, 1), np.float32),
        sizes=np.zeros(0),
    )


def average_members(
    booster: Booster, tables: TermTables, features: Indices, shares: Doubles
) -> PairModel:
    """Average the members' tables into a model whose terms can be read one by one.

    Each member's surfaces hand all that curves can hold to its curves, and the curves hand their
    means to the intercept. No prediction changes by that.

    Where an array's last axis has the length LANES, it has an entry for each member.
    """
    layout = booster.layout
    n_features = len(features)
    unseen_bin = layout.surfaces.sizes.max()

    has_steps = tables.starts[n_features:-1] >= 0
    used = n_features + np.flatnonzero(has_steps)
    pairs = tables.axes[used] - n_features
    row_shares = booster.weights / booster.weights.sum()
    cell_shares, surfaces, (row_sums, column_sums) = summarise(
        booster.axes,
        row_shares,
        tables.axes[used],
        tables.starts[used],
        tables.sums,
        unseen_bin + 1,
    )
    row_effects, column_effects = _fit_main_effects(cell_shares, row_sums, column_sums)
    surfaces -= row_effects.mean(axis=2)[:, :, None] + column_effects.mean(axis=2)[:, None]
    surfaces[:, unseen_bin] = 0
    surfaces[:, :, unseen_bin] = 0
    main_effects = np.zeros((n_features, unseen_bin + 1, LANES))
    np.add.at(main_effects, pairs[:, 0], row_effects)
    np.add.at(main_effects, pairs[:, 1], column_effects)

    member_curves = main_effects[np.arange(n_features)[:, None], layout.surfaces.of_code]
    cell_of_code = tables.starts[:n_features, None] // LANES + layout.curves.of_code
    member_curves += tables.sums.reshape(-1, LANES)[cell_of_code]
    means = np.einsum("fc,fcm->fm", shares, member_curves)  # by feature, code and member
    member_curves -= means[:, None]
    member_curves[~layout.is_known] = 0
    curves = member_curves.mean(axis=2)

    curve_sizes = (shares * np.abs(curves)).sum(axis=1)
    surface_sizes = (cell_shares * np.abs(surfaces)).sum(axis=(1, 2))
    return PairModel(
        intercept=booster.intercept + means.sum() / LANES,
        features=features,
        curves=curves.astype(np.float32),
        spreads=member_curves.std(axis=2).astype(np.float32),
        shares=shares.astype(np.float32),
        bins=np.where(layout.is_known, layout.surfaces.of_code, unseen_bin).astype(np.uint16),
        pairs=pairs,
        surfaces=surfaces.astype(np.float32),
        sizes=np.append(curve_sizes, surface_sizes),
    )


def _fit_main_effects(
    weights: Doubles, row_sums: Doubles, column_sums: Doubles
) -> tuple[Doubles, Doubles]:
    """Fit f(row) + g(column) to each member's surfaces by weighted least squares. Return f and g.

    The surfaces are given by the `weights` of their cells and by their weighted sums.
    """
    row_weights = weights.sum(axis=2)[:, :, None] * (1 + _RIDGE) + 1e-30
    column_weights = weights.sum(axis=1)[:, :, None] * (1 + _RIDGE) + 1e-30
    # f's block of the normal equations is diagonal, so f is eliminated first.
    column_given_row = (weights / row_weights).transpose(0, 2, 1)
    system = column_weights * np.eye(weights.shape[1]) - column_given_row @ weights
    column_effects = np.linalg.solve(system, column_sums - column_given_row @ row_sums)
    row_effects = (row_sums - weights @ column_effects) / row_weights
    return row_effects, column_effects
