"""The model of one class pair: an intercept, centred curves, and surfaces that hold the rest."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..dealing import Groups
from ..kernels.exact import Doubles, Floats
from ..kernels.rounds import Axes, Bins, Indices, Tables
from ..kernels.simd import LANES
from ..kernels.tables import add_terms, count_codes, summarise
from .bins import Layout
from .coding import Coding
from .training import Booster

_NO_PAIRS = np.zeros((0, 2), np.intp)
_ABSENT = 1e-12  # the weight that a class without any is taken to have
_RIDGE = 1e-7  # decides between curves that the rows cannot tell apart


class PairModel(NamedTuple):
    """`curves`, `spreads`, `shares` and `bins` have a row for each of `features`, by code."""

    intercept: float
    features: Indices  # those that vary in this class pair
    curves: Floats
    spreads: Floats  # the sd of the members' curves
    shares: Floats  # of the training rows' weight
    bins: Bins  # on the surfaces, whose last row and column are 0, for codes that were not seen
    pairs: Indices  # of positions in `features`
    surfaces: Floats
    sizes: Doubles  # the mean absolute contribution of each curve, and then of each surface

    def log_odds(self, codes: Bins) -> Doubles:
        out = np.full(codes.shape[1], self.intercept)
        add_terms(codes[self.features], self.curves, self.bins, self.pairs, self.surfaces, out)
        return out

    def reversed(self) -> "PairModel":
        """The same, in favour of the first class."""
        return self._replace(
            intercept=-self.intercept, curves=-self.curves, surfaces=-self.surfaces
        )

    def terms(self, all_features: int) -> Indices:
        """The row of `contributions` that each of `sizes` belongs to."""
        return np.append(self.features, all_features + np.arange(len(self.pairs)))

    def contributions(self, codes: Bins) -> Doubles:
        """A row for each feature, whether it varies or not, and then one for each surface."""
        out, own = np.zeros((len(codes) + len(self.pairs), codes.shape[1])), codes[self.features]
        out[self.features] = np.take_along_axis(self.curves, own, 1)
        bins = np.take_along_axis(self.bins, own, 1)
        for row, (a, b), surface in zip(out[len(codes) :], self.pairs, self.surfaces, strict=True):
            row[:] = surface[bins[a], bins[b]]
        return out


def fit_pair(
    coding: Coding,
    codes: Bins,
    y: NDArray[np.bool_],
    weights: Doubles,
    groups: Groups,
    max_pairs: int | None,
    rng: np.random.Generator,
) -> PairModel:
    weights = as_row_counts(weights)
    intercept = float(np.log((weights[y].sum() + _ABSENT) / (weights[~y].sum() + _ABSENT)))
    narrow = weights.astype(np.float32)
    counts, shares = count_codes(codes, narrow, coding.width)
    features = np.flatnonzero(np.count_nonzero(counts, axis=1) > 1)
    if not (len(features) and y.any() and not y.all()):
        return _constant(intercept, coding.width)
    layout = Layout(counts[features], coding.lines[features])
    shares = shares[features] / shares[0].sum()
    codes = codes if len(features) == len(codes) else codes[features]
    booster = Booster(layout, codes, y, narrow, groups, intercept, rng)

    def fit(pairs: Indices) -> PairModel:
        tables = booster.run(pairs)
        return _finished(intercept, features, shares, layout, booster.axes, narrow, tables)

    model = fit(_NO_PAIRS if max_pairs == 0 else booster.all_pairs())
    if max_pairs is not None and len(model.pairs) > max_pairs:
        model = fit(model.pairs[np.argsort(-model.sizes[len(features) :])[:max_pairs]])
    return model


def as_row_counts(weights: Doubles) -> Doubles:
    """Scaled to sum to the effective number of rows, so that their unit does not matter."""
    weights = weights / weights.max(initial=0)
    return np.asarray(weights * (weights.sum() / max((weights**2).sum(), 1)))


def _constant(intercept: float, width: int) -> PairModel:
    none, surfaces = np.zeros((0, width), np.float32), np.zeros((0, 1, 1), np.float32)
    bins, features = none.astype(np.uint16), np.zeros(0, np.intp)
    return PairModel(intercept, features, none, none, none, bins, _NO_PAIRS, surfaces, np.zeros(0))


def _finished(
    intercept: float,
    features: Indices,
    shares: Doubles,
    layout: Layout,
    axes: Axes,
    weights: Floats,
    tables: Tables,
) -> PairModel:
    """Moves from each member's surfaces all that its curves can hold, and averages the members."""
    count, side = len(features), layout.surfaces.sizes.max()
    used = count + np.flatnonzero(tables.starts[count:-1] >= 0)
    pairs = tables.axes[used] - count
    cells, surfaces, margins = summarise(
        axes, weights / weights.sum(), tables.axes[used], tables.starts[used], tables.sums, side + 1
    )
    down, across = additive_parts(cells, *margins)
    surfaces -= down.mean(axis=2)[:, :, None] + across.mean(axis=2)[:, None]
    surfaces[:, side] = surfaces[:, :, side] = 0
    moved = np.zeros((count, side + 1, LANES))
    np.add.at(moved, pairs[:, 0], down)
    np.add.at(moved, pairs[:, 1], across)

    places = tables.starts[:count, None] // LANES + layout.curves.of_code
    curves = moved[np.arange(count)[:, None], layout.surfaces.of_code]
    curves += tables.sums.reshape(-1, LANES)[places]
    centres = np.einsum("fc,fcm->fm", shares, curves)
    curves -= centres[:, None]
    curves[~layout.is_known] = 0
    mean = curves.mean(axis=2)
    return PairModel(
        intercept + centres.sum() / LANES,
        features,
        mean.astype(np.float32),
        curves.std(axis=2).astype(np.float32),
        shares.astype(np.float32),
        np.where(layout.is_known, layout.surfaces.of_code, side).astype(np.uint16),
        pairs,
        surfaces.astype(np.float32),
        np.append((shares * np.abs(mean)).sum(axis=1), (cells * np.abs(surfaces)).sum(axis=(1, 2))),
    )


def additive_parts(cells: Doubles, by_row: Doubles, by_column: Doubles) -> tuple[Doubles, Doubles]:
    """The weighted least-squares fit of f(row) + g(column) to surfaces, from their weighted sums.

    f is eliminated, as its block of the normal equations is diagonal.
    """
    of_rows, of_columns = (cells.sum(axis=axis) * (1 + _RIDGE) + 1e-30 for axis in (2, 1))
    given_row = (cells / of_rows[:, :, None]).transpose(0, 2, 1)
    system = of_columns[:, :, None] * np.eye(cells.shape[1]) - given_row @ cells
    across = np.linalg.solve(system, by_column - given_row @ by_row)
    return (by_row - cells @ across) / of_rows[:, :, None], across
