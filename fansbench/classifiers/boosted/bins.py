"""Groups the codes of one class pair into bins (docs/boosted-method.md, "Bins").

Arrays have a row for each feature, and a column for each code or bin.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..kernels.arrays import Bins, Doubles, Indices
from ..kernels.rounds import Axes
from ..kernels.tables import look_up

MAX_SURFACE_CATEGORIES = 20
_MAX_SURFACE_BINS = 48
_COARSE_BINS = 6
_COARSE_CATEGORIES = 8
_SURVEY_BINS = 4
_MAX_SDS = 4  # or a line would carry a few rows of a long tail to certainty
# A distance that no smoothing bridges. It sets off categories, missing values and far values.
_OUT_OF_REACH = 1e3


class Binning(NamedTuple):
    """One way to cut each feature into bins. The bins of numbers come first."""

    of_code: Bins  # the bin of each code
    sizes: Indices  # the number of bins
    ordered: Indices  # the number of bins that hold numbers
    distances: Doubles  # of each bin from the one before
    values: Doubles  # of each bin, standardised


class BinLayout:
    """The bins that curves, surfaces and surveys use for one class pair.

    `counts` holds the pair's training rows by code, and `lines` is from `Coding`.
    """

    def __init__(self, counts: Doubles, lines: Doubles) -> None:
        self._counts = counts
        self._is_number = ~np.isnan(lines)
        lines = np.nan_to_num(lines)
        number_counts = counts * self._is_number
        self._positions = self._find_positions(number_counts)
        # The codes that are no numbers, ranked from the commonest.
        commonest_first = np.argsort(number_counts - counts, axis=1, kind="stable")
        self._category_ranks = np.argsort(commonest_first, axis=1)
        # A code that these rows lack has a bin only if it is a number among other numbers.
        has_numbers = number_counts.any(axis=1, keepdims=True)
        self.is_known = (counts > 0) | (self._is_number & has_numbers)

        n_rows = counts[0].sum()
        cube_root = n_rows ** (1 / 3)
        least_bins = int(np.clip(2.2 * cube_root, 4, 20))
        # A surface with as many cells as a fifth of the rows costs about as much as those do.
        surface_bins = int(np.clip(np.sqrt(n_rows / 5), least_bins, _MAX_SURFACE_BINS))
        subdivisions = round(int(np.clip(cube_root / 3, 4, 12)) * least_bins / surface_bins)
        curve_bins = surface_bins * subdivisions
        on_curve = np.minimum((self._positions * curve_bins).astype(int), curve_bins - 1)
        on_surface = on_curve // subdivisions
        in_survey = on_curve * _SURVEY_BINS // curve_bins

        self.curves = self._make_binning(on_curve, counts.shape[1], lines)
        # Surfaces take positions for their values, or long tails would rule the products.
        self.surfaces = self._make_binning(on_surface, MAX_SURFACE_CATEGORIES, self._positions)
        self.surveys = self._make_binning(in_survey, _COARSE_CATEGORIES, lines)
        self._coarse_bins = on_curve * _COARSE_BINS // curve_bins

    @cached_property
    def coarse(self) -> Binning:
        """The bins of a triple's first two features."""
        return self._make_binning(self._coarse_bins, _COARSE_CATEGORIES, self._positions)

    def _find_positions(self, counts: Doubles) -> Doubles:
        """Place each level from 0 to 1, by its ranks among rows and among distinct values."""
        weights = _row_shares(counts) + _row_shares(np.sqrt(counts))
        ranks = np.cumsum(weights, axis=1) - weights / 2
        ranks = np.take_along_axis(ranks, _nearest_seen(counts), 1)
        ranks = (ranks - ranks[:, :1]) * self._is_number
        return np.asarray(ranks / (ranks.max(axis=1, keepdims=True) + 1e-300))

    def _make_binning(self, number_bins: Indices, max_categories: int, values: Doubles) -> Binning:
        """Add bins for the categories to those of the numbers, and drop the empty ones."""
        category_bins = number_bins.max() + 1 + np.minimum(self._category_ranks, max_categories - 1)
        bins = np.where(self._is_number, number_bins, category_bins)
        has_rows = _sum_by_bin(bins, self._counts) > 0
        renumbered = np.maximum(np.cumsum(has_rows, axis=1) - 1, 0)
        bins = np.take_along_axis(renumbered, bins, 1)
        bin_counts = np.maximum(_sum_by_bin(bins, self._counts), 1)

        def mean_by_bin(by_code: Doubles) -> Doubles:
            return _sum_by_bin(bins, self._counts * by_code) / bin_counts

        is_number = mean_by_bin(self._is_number)
        distances = np.diff(mean_by_bin(self._positions), prepend=0)
        return Binning(
            of_code=bins.astype(np.uint16),
            sizes=has_rows.sum(axis=1),
            ordered=np.count_nonzero(is_number, axis=1),
            distances=np.where(is_number, distances, _OUT_OF_REACH),
            values=mean_by_bin(self._standardise(values)),
        )

    def _standardise(self, values: Doubles) -> Doubles:
        """Scale the numbers to mean 0 and sd 1 over the rows. All other codes get 0."""
        shares = _row_shares(self._counts * self._is_number)
        means = (values * shares).sum(axis=1, keepdims=True)
        centred = (values - means) * self._is_number
        sds = np.sqrt((centred**2 * shares).sum(axis=1, keepdims=True) + 1e-24)
        return np.asarray(np.clip(centred / sds, -_MAX_SDS, _MAX_SDS))


def make_axes(binnings: list[Binning], codes: Bins, n_joint: int = 0) -> Axes:
    """Bin the rows, with an axis for each feature in each binning.

    Then comes room for `n_joint` axes of two features each.
    A last axis has a single bin. It serves as the second axis of every curve.
    """
    n_features, n_rows = codes.shape
    n_axes = len(binnings) * n_features + n_joint + 1
    max_bins = max(binning.values.shape[1] for binning in binnings)
    if n_joint:
        max_bins = max(max_bins, (_COARSE_BINS + _COARSE_CATEGORIES) ** 2)
    axes = Axes(
        bins=np.zeros((n_axes, n_rows), np.uint16),
        sizes=np.append([binning.sizes for binning in binnings], [1] * (n_joint + 1)),
        ordered=np.append([binning.ordered for binning in binnings], [0] * (n_joint + 1)),
        distances=np.full((n_axes, max_bins), _OUT_OF_REACH, np.float32),
        values=np.ones((n_axes, max_bins), np.float32),
        directions=np.zeros(n_axes, np.intp),
    )
    for i, binning in enumerate(binnings):
        block = slice(i * n_features, (i + 1) * n_features)
        n_bins = binning.values.shape[1]
        axes.distances[block, :n_bins] = binning.distances
        axes.values[block, :n_bins] = binning.values
        look_up(binning.of_code, codes, axes.bins[block])
    return axes


def set_joint_axis(axes: Axes, axis: int, binning: Binning, codes: Bins, pair: Indices) -> None:
    """Give an axis a bin for each pair of bins of two features. It is not smoothed."""
    first, second = binned(binning.of_code[pair], codes[pair])
    axes.bins[axis] = first * binning.sizes[pair[1]] + second
    axes.sizes[axis] = binning.sizes[pair].prod()


def binned(bin_of_code: Bins, codes: Bins) -> Bins:
    bins = np.empty(codes.shape, np.uint16)
    look_up(bin_of_code, np.ascontiguousarray(codes), bins)
    return bins


def _sum_by_bin(bins: Indices, weights: Doubles) -> Doubles:
    n_bins = bins.max() + 1
    flat_bins = bins + np.arange(len(bins))[:, None] * n_bins
    sums = np.bincount(flat_bins.ravel(), weights.ravel(), len(bins) * n_bins)
    return np.asarray(sums, float).reshape(-1, n_bins)


def _row_shares(weights: Doubles) -> Doubles:
    return np.asarray(weights / np.maximum(weights.sum(axis=1, keepdims=True), 1))


def _nearest_seen(counts: Doubles) -> Indices:
    """Find, for each code, the nearest code that has rows."""
    is_seen = counts > 0
    codes = np.arange(counts.shape[1])
    far = 2 * len(codes)
    before = np.maximum.accumulate(np.where(is_seen, codes, -far), axis=1)
    after = np.minimum.accumulate(np.where(is_seen, codes, far)[:, ::-1], axis=1)[:, ::-1]
    nearest = np.where(codes - before <= after - codes, before, after)
    return np.clip(nearest, 0, codes[-1])
