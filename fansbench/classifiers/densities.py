"""Scaling, kernel densities and their log ratios (steps 1, 3 and 4 of docs/method.md).

Matrices hold one feature in each row.
"""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .codes import Knots, find_codes
from .common.validation import number_between, one_of
from .kernels import binned, exact, pairs
from .kernels.arrays import Doubles

_BINNED_FROM = 2500  # rows behind the two classes' densities, for algorithm="auto"
_SPREAD_OF_CONSTANT = 0.01
_MIN_SPREAD = 1e-11  # of a standardised feature: anything less is rounding


class DensityOptions(NamedTuple):
    floor: float
    bandwidth: float
    algorithm: str


def density_options(estimator: Any) -> DensityOptions:
    """Check and collect an estimator's parameters for densities."""
    # The bounds keep pair densities, and the square of the floor, well within float32.
    return DensityOptions(
        number_between("density_floor", estimator.density_floor, 1e-9, 1),
        number_between("bandwidth", estimator.bandwidth, 0.01, 100),
        one_of("algorithm", estimator.algorithm, ("auto", "exact", "binned")),
    )


def _quantile(ordered: Doubles, share: float) -> Doubles:
    """Take a quantile of each sorted row."""
    # np.quantile's overhead alone would be a tenth of a small fit.
    index, fraction = divmod(share * (ordered.shape[1] - 1), 1)
    low = ordered[:, int(index)]
    high = ordered[:, int(index) + 1] if fraction else low
    return np.asarray(low + fraction * (high - low))


class Scaling:
    """A map that clips features to the classes' outer percentiles, and standardises them.

    Between those two steps, it moves codes such as -9999 close to the other values. Every feature
    must vary.
    """

    codes: Mapping[int, Knots] = MappingProxyType({})  # for estimators pickled without them

    def __init__(self, x: Doubles, y: NDArray[np.bool_]) -> None:
        positives = np.sort(x[:, y])
        negatives = np.sort(x[:, ~y])
        low = np.minimum(_quantile(positives, 0.01), _quantile(negatives, 0.01))
        high = np.maximum(_quantile(positives, 0.99), _quantile(negatives, 0.99))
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
        is_constant = self.ordered[:, 0] == self.ordered[:, -1]
        self.spread = np.where(is_constant, _SPREAD_OF_CONSTANT, np.maximum(spread, _MIN_SPREAD))


class Densities:
    """The densities f of class 1 and g of class 0. Each ratio is of f over g."""

    def __init__(self, scaled: Doubles, y: NDArray[np.bool_], options: DensityOptions) -> None:
        positives = _Sample(scaled[:, y])
        negatives = _Sample(scaled[:, ~y])
        self._samples = (positives, negatives)
        self._options = options
        self._binned = options.algorithm == "binned"
        if options.algorithm == "auto":
            self._binned = len(y) >= _BINNED_FROM
        # The features that form pairs. A single one has no partner.
        self.eligible = np.flatnonzero(positives.has_iqr & negatives.has_iqr)
        if len(self.eligible) == 1:
            self.eligible = self.eligible[:0]

    def log_ratios(self, at: Doubles) -> Doubles:
        """Compute u_j for each feature j at the points `at`."""
        kernel = binned.log_density if self._binned else exact.log_density
        log_f, log_g = (kernel(*self._arguments(sample, at)) for sample in self._samples)
        return np.subtract(log_f, log_g, dtype=np.float64)

    def summed_pair_ratios(self, at: Doubles) -> tuple[Doubles, Doubles]:
        """Sum b_jk over k < j and over k > j, for each eligible feature j."""
        kernel = binned.log_pair_sums if self._binned else pairs.log_pair_sums
        log_f, log_g = (kernel(*self._pair_arguments(sample, at)) for sample in self._samples)
        earlier, later = np.subtract(log_f, log_g, dtype=np.float64)
        return earlier, later

    def pair_ratios_with(self, parent: int, at: Doubles) -> Doubles:
        """Compute b_jk for each other eligible feature j, where k is `eligible[parent]`."""
        kernel = binned.log_pairs_with if self._binned else pairs.log_pairs_with
        log_f, log_g = (
            kernel(*self._pair_arguments(sample, at), parent) for sample in self._samples
        )
        return np.delete(np.subtract(log_f, log_g, dtype=np.float64), parent, axis=0)

    def _arguments(
        self, sample: _Sample, at: Doubles
    ) -> tuple[Doubles, Doubles, Doubles, Doubles, float]:
        bandwidth = 0.9 * self._options.bandwidth * sample.spread * sample.size**-0.2
        return sample.ordered, sample.centre, bandwidth, at, self._options.floor

    def _pair_arguments(
        self, sample: _Sample, at: Doubles
    ) -> tuple[Doubles, Doubles, Doubles, Doubles, float]:
        eligible = self.eligible
        bandwidth = self._options.bandwidth * sample.spread[eligible] * sample.size ** (-1 / 6)
        floor = self._options.floor**2
        return sample.values[eligible], sample.centre[eligible], bandwidth, at[eligible], floor
