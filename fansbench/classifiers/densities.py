"""Scaling, kernel densities and their log ratios (steps 1, 3 and 4 of docs/method.md).

Matrices hold one feature in each row.
"""

from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .codes import Knots, find_codes
from .kernels import binned, exact, pairs
from .kernels.exact import Doubles

BINNED_FROM = 2500  # rows behind the two classes' densities, for algorithm="auto"
_SPREAD_OF_CONSTANT = 0.01
_LEAST_SPREAD = 1e-11  # of a standardised feature: anything less is rounding


class DensityOptions(NamedTuple):
    floor: float
    bandwidth: float
    algorithm: str


def _quantile(ordered: Doubles, share: float) -> Doubles:
    """Of sorted rows. np.quantile's overhead alone would be a tenth of a small fit."""
    index, fraction = divmod(share * (ordered.shape[1] - 1), 1)
    low, high = ordered[:, int(index)], ordered[:, int(index) + (fraction > 0)]
    return np.asarray(low + fraction * (high - low))


class Scaling:
    """Clips features that vary to the classes' outer percentiles, and standardises them.

    In between, it draws far-off codes in.
    """

    codes: Mapping[int, Knots] = MappingProxyType({})  # as in estimators pickled without them

    def __init__(self, x: Doubles, y: NDArray[np.bool_]) -> None:
        classes = np.sort(x[:, y]), np.sort(x[:, ~y])
        low = np.minimum(*(_quantile(each, 0.01) for each in classes))
        high = np.maximum(*(_quantile(each, 0.99) for each in classes))
        self.low = np.where(low < high, low, x.min(axis=1))[:, None]
        self.high = np.where(low < high, high, x.max(axis=1))[:, None]
        self.codes = find_codes(np.clip(x, self.low, self.high))
        unit = self._to_unit_interval(x)
        self.mean = unit.mean(axis=1, keepdims=True)
        self.sd = unit.std(axis=1, ddof=1, keepdims=True)

    def _to_unit_interval(self, x: Doubles) -> Doubles:
        # So that the variance neither overflows nor underflows, whatever the units.
        unit = np.asarray((np.clip(x, self.low, self.high) - self.low) / (self.high - self.low))
        for j, knots in self.codes.items():
            unit[j] = np.interp(x[j], knots.values, knots.places)
        return unit

    def __call__(self, x: Doubles) -> Doubles:
        return np.ascontiguousarray((self._to_unit_interval(x) - self.mean) / self.sd)


class _Sample:
    """One class's rows, and the spreads that its bandwidths derive from."""

    def __init__(self, values: Doubles) -> None:
        self.values = np.ascontiguousarray(values)
        self.ordered = np.sort(self.values)
        self.size = values.shape[1]
        self.centre = self.ordered[:, self.size // 2].copy()
        iqr = _quantile(self.ordered, 0.75) - _quantile(self.ordered, 0.25)
        sd = self.values.std(axis=1, ddof=min(1, self.size - 1))
        self.has_iqr = iqr > 0
        spread = np.where(self.has_iqr, np.clip(iqr / 1.34, 0.1 * sd, sd), sd)
        constant = self.ordered[:, 0] == self.ordered[:, -1]
        self.spread = np.where(constant, _SPREAD_OF_CONSTANT, np.maximum(spread, _LEAST_SPREAD))


class Densities:
    """The densities of two classes. Each ratio is of class 1's over class 0's."""

    def __init__(self, scaled: Doubles, y: NDArray[np.bool_], options: DensityOptions) -> None:
        self._samples = _Sample(scaled[:, y]), _Sample(scaled[:, ~y])
        self._options = options
        self._binned = options.algorithm == "binned" or (
            options.algorithm == "auto" and len(y) >= BINNED_FROM
        )
        eligible = np.flatnonzero(self._samples[0].has_iqr & self._samples[1].has_iqr)
        self.eligible = eligible if len(eligible) > 1 else eligible[:0]

    def log_ratios(self, at: Doubles) -> Doubles:
        kernel = binned.log_density if self._binned else exact.log_density
        factor, floor = 0.9 * self._options.bandwidth, self._options.floor
        f, g = (
            kernel(each.ordered, each.centre, factor * each.spread * each.size**-0.2, at, floor)
            for each in self._samples
        )
        return np.subtract(f, g, dtype=np.float64)

    def summed_pair_ratios(self, at: Doubles) -> tuple[Doubles, Doubles]:
        """For each eligible feature j, the sums of b_jk over k < j and over k > j."""
        kernel = binned.log_pair_sums if self._binned else pairs.log_pair_sums
        f, g = (kernel(*self._pair_arguments(each, at)) for each in self._samples)
        earlier, later = np.subtract(f, g, dtype=np.float64)
        return earlier, later

    def pair_ratios_with(self, parent: int, at: Doubles) -> Doubles:
        """b_jk for each other eligible feature j, where k is the eligible feature `parent`."""
        kernel = binned.log_pairs_with if self._binned else pairs.log_pairs_with
        f, g = (kernel(*self._pair_arguments(each, at), parent) for each in self._samples)
        return np.delete(np.subtract(f, g, dtype=np.float64), parent, axis=0)

    def _pair_arguments(
        self, sample: _Sample, at: Doubles
    ) -> tuple[Doubles, Doubles, Doubles, Doubles, float]:
        chosen = self.eligible
        bandwidth = self._options.bandwidth * sample.spread[chosen] * sample.size ** (-1 / 6)
        floor = self._options.floor**2
        return sample.values[chosen], sample.centre[chosen], bandwidth, at[chosen], floor
