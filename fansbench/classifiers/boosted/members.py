"""Turns the members' boosted tables into terms that can be read one by one."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..kernels.arrays import Doubles, Floats, Indices
from ..kernels.simd import LANES
from ..kernels.tables import centre_terms, subtract_effects, sum_margins, weigh_cells
from .training import Boosted, Booster

_RIDGE = 1e-7  # decides between curves that the rows cannot tell apart


class Members:
    """The tables of the terms that took a step, in one array with a column for each member.

    The curves come first, one for each feature.
    """

    def __init__(self, booster: Booster, boosted: Boosted) -> None:
        tables = boosted.tables
        used = np.flatnonzero(tables.starts[:-1] >= 0)
        self.terms = used[np.argsort(tables.starts[used])]  # their places among all terms
        self.term_axes = tables.axes[self.terms]
        self.starts = np.append(tables.starts[self.terms], tables.starts[-1]) // LANES
        self.values = tables.sums.reshape(-1, LANES)
        self.shares = weigh_cells(booster.axes, booster.rows.shares, self.term_axes, self.starts)
        self.intercept = booster.intercept

        self.n_curves = len(booster.layout.is_known)
        self.shapes = booster.axes.sizes[self.term_axes]
        self.is_triple = self.terms >= self.n_curves + len(boosted.pairs)
        self.is_surface = (self.terms >= self.n_curves) & ~self.is_triple
        self.is_constrained = np.abs(booster.axes.directions)[self.term_axes].sum(axis=1) > 0
        self._layout = booster.layout

    @property
    def curves(self) -> Floats:
        return self.values[: self.starts[self.n_curves]]

    @property
    def cell_of_code(self) -> Indices:
        """The row of `curves` that each code of each feature has."""
        return np.asarray(self.starts[: self.n_curves, None] + self._layout.curves.of_code)

    def for_each_cell(self, by_term: NDArray[Any]) -> NDArray[Any]:
        """Repeat a value for each of the first terms over its cells."""
        return np.repeat(by_term, np.diff(self.starts)[: len(by_term)], axis=0)

    def centre(self) -> Doubles:
        """Hand each term's mean to the intercept. Return the sd of each term in each member."""
        means, sds = centre_terms(self.starts, self.shares, self.values)
        self.intercept += means.sum() / LANES
        return sds

    def purify(self, which: NDArray[np.bool_]) -> None:
        """Hand all that curves can hold from some surfaces to the curves. No prediction changes."""
        chosen = self.is_surface & which
        if not chosen.any():
            return
        shapes = self.shapes[chosen]
        starts = self.starts[:-1][chosen]
        n_bins = shapes.max()
        shares, sums = sum_margins(shapes, starts, self.shares, self.values, n_bins)
        row_effects, column_effects = _fit_main_effects(shares, *sums)
        subtract_effects(shapes, starts, row_effects, column_effects, self.values)

        surface_bins = self._layout.surfaces
        pairs = self.term_axes[chosen] - self.n_curves
        effects = np.zeros((self.n_curves, surface_bins.sizes.max(), LANES))
        np.add.at(effects[:, :n_bins], pairs[:, 0], row_effects)
        np.add.at(effects[:, :n_bins], pairs[:, 1], column_effects)
        # Each bin of a curve lies within one bin of the surfaces.
        features, codes = np.nonzero(self._layout.is_known)
        cells, first = np.unique(self.cell_of_code[features, codes], return_index=True)
        features = features[first]
        self.values[cells] += effects[features, surface_bins.of_code[features, codes[first]]]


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
    return row_effects, np.ascontiguousarray(column_effects)
