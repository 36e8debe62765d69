"""Groups the codes of one class pair into bins, for curves, for surfaces and for surveys."""

from typing import NamedTuple

import numpy as np

from ..kernels.exact import Doubles
from ..kernels.rounds import Axes, Bins, Indices
from ..kernels.tables import look_up

_MOST_SIDE, _SURVEY_SIDE = 20, 4
_MOST_SDS = 4  # or a line would carry a few rows of a long tail to certainty
_FAR = 1e3  # no kernel reaches from a category, a gap or a far value to another bin


class Binning(NamedTuple):
    """Each array has a row for each feature."""

    of_code: Bins
    sizes: Indices
    ordered: Indices
    distances: Doubles
    values: Doubles


class Layout:
    """What the training rows of a class pair hold, by feature and code."""

    def __init__(self, counts: Doubles, lines: Doubles) -> None:
        self._counts, self._is_number = counts, ~np.isnan(lines)
        numbers, lines = counts * self._is_number, np.nan_to_num(lines)
        # A blend of the rank among rows and the rank among distinct values, from 0 to 1.
        weights = _shares(numbers) + _shares(np.sqrt(numbers))
        ranks = np.take_along_axis(np.cumsum(weights, axis=1) - weights / 2, _nearest(numbers), 1)
        ranks = (ranks - ranks[:, :1]) * self._is_number
        self._positions = ranks / (ranks.max(axis=1, keepdims=True) + 1e-300)
        self._commonness = np.argsort(np.argsort(numbers - counts, axis=1, kind="stable"), axis=1)
        # A code that these rows lack has a bin only if it is a number among other numbers.
        self.is_known = (counts > 0) | (self._is_number & numbers.any(axis=1, keepdims=True))

        root = counts[0].sum() ** (1 / 3)
        side, splits = int(np.clip(2.2 * root, 4, _MOST_SIDE)), int(np.clip(root / 3, 4, 12))
        fine = np.minimum((self._positions * (side * splits)).astype(int), side * splits - 1)
        self.curves = self._binning(fine, counts.shape[1], lines)
        # A surface's bins are runs of a curve's. It takes ranks, or tails would rule products.
        self.surfaces = self._binning(fine // splits, _MOST_SIDE, self._positions)
        self.surveys = self._binning(
            fine * _SURVEY_SIDE // (side * splits), 2 * _SURVEY_SIDE, lines
        )

    def _binning(self, of_numbers: Indices, most_categories: int, values: Doubles) -> Binning:
        others = of_numbers.max() + 1 + np.minimum(self._commonness, most_categories - 1)
        groups = np.where(self._is_number, of_numbers, others)
        taken = _by_bin(groups, self._counts) > 0
        bins = np.maximum(np.take_along_axis(np.cumsum(taken, axis=1), groups, 1) - 1, 0)
        counts = np.maximum(_by_bin(bins, self._counts), 1)
        positions, values, is_number = (
            _by_bin(bins, self._counts * each) / counts
            for each in (self._positions, self._standardised(values), self._is_number)
        )
        distances = np.where(is_number, np.diff(positions, prepend=0), _FAR)
        ordered = np.count_nonzero(is_number, axis=1)
        return Binning(bins.astype(np.uint16), taken.sum(axis=1), ordered, distances, values)

    def _standardised(self, values: Doubles) -> Doubles:
        """What is no number gets 0."""
        shares = _shares(self._counts * self._is_number)
        centred = (values - (values * shares).sum(axis=1, keepdims=True)) * self._is_number
        spreads = np.sqrt((centred**2 * shares).sum(axis=1, keepdims=True) + 1e-24)
        return np.asarray(np.clip(centred / spreads, -_MOST_SDS, _MOST_SDS))


def axes_of(binnings: list[Binning], codes: Bins) -> Axes:
    """The axes of each binning in turn, and last an axis of one bin, which makes a curve."""
    width = max(each.values.shape[1] for each in binnings)
    count = len(binnings) * len(codes) + 1
    axes = Axes(
        np.zeros((count, codes.shape[1]), np.uint16),
        np.concatenate([*(each.sizes for each in binnings), [1]]),
        np.concatenate([*(each.ordered for each in binnings), [0]]),
        np.zeros((count, width), np.float32),
        np.ones((count, width), np.float32),
    )
    for i, binning in enumerate(binnings):
        own = slice(i * len(codes), (i + 1) * len(codes)), slice(binning.values.shape[1])
        axes.distances[own], axes.values[own] = binning.distances, binning.values
        look_up(binning.of_code, codes, axes.bins[own[0]])
    return axes


def _by_bin(bins: Indices, weights: Doubles) -> Doubles:
    """For each row, the sum of the weights in each bin."""
    width = bins.max() + 1
    places = bins + np.arange(len(bins))[:, None] * width
    sums = np.bincount(places.ravel(), weights.ravel(), len(bins) * width)
    return np.asarray(sums, float).reshape(-1, width)


def _shares(weights: Doubles) -> Doubles:
    return np.asarray(weights / np.maximum(weights.sum(axis=1, keepdims=True), 1))


def _nearest(counts: Doubles) -> Indices:
    """For each place in each row, the nearest that has a count."""
    is_seen = counts > 0
    places, far = np.arange(is_seen.shape[1]), 2 * is_seen.shape[1]
    before = np.maximum.accumulate(np.where(is_seen, places, -far), axis=1)
    after = np.minimum.accumulate(np.where(is_seen, places, far)[:, ::-1], axis=1)[:, ::-1]
    return np.clip(np.where(places - before <= after - places, before, after), 0, places[-1])
