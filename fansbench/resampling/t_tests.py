"""Estimates how far a mean score over splits could be from the score on new data.

docs/inference.md has the formulas, and the simulation that the constants come from.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Doubles = NDArray[np.float64]
Numbers = NDArray[np.intp]

NO_TEST = "none applies"
NO_TEST_OF_COPIES = "none, as rows are copied"
OVER_REPETITIONS = "paired t"
OVER_SPLITS = "corrected t over splits"
JACKKNIFE_OVER_SPLITS = "jackknife t over splits"
OVER_ROWS = "corrected t over rows"
OVER_GROUPS = "corrected t over groups"
OVER_TEST_ROWS = "paired t over rows"
OVER_TEST_GROUPS = "paired t over groups"
FEWEST_GROUPS = 4  # that leave a degree of freedom
ROUNDING = 1e-12

# A row that is tested also trains other splits' models, which adds to the variance that its tests
# show. These are multiples of that variance.
_ADDED_BY_UNSTABLE_METHOD = 1.25
_ADDED_AT_LEAST = 0.25
_DOUBT_OF_ASSUMPTION = 2.5  # a standard error, wide since a few methods add many times as much
_ADDED_OVER_SPLITS = 1.75  # more, as the splits' spread hides some of the rest


class TTest(NamedTuple):
    """A standard error, and the degrees of freedom of Student's t that goes with it."""

    name: str
    n: int  # of the repetitions, splits, rows or groups that it is over
    se: float = math.nan
    degrees: float = math.nan
    terms: Doubles = np.zeros(0)  # of the error, for each of those. They correlate two tests
    bias: float = 0.0  # of the mean, where small test sets shift a metric

    def quantile(self, confidence: float) -> float:
        """Give the number of standard errors on each side of an interval."""
        from scipy.special import stdtrit  # only now, as `status` does without it

        return float(stdtrit(self.degrees, (1 + confidence) / 2))

    def clearance(self, mean: float) -> float:
        """Give the distance of a mean from zero, with or without its bias, whichever is less."""
        low, high = sorted([mean, mean - self.bias])
        return max(low, -high, 0)

    def is_constant(self, mean: float) -> bool:
        """Say whether the values never varied, which tells nothing of how they could."""
        return self.se <= ROUNDING * max(1e-3, abs(mean))


class Influence(NamedTuple):
    """The part of each test of a row in a mean score over splits."""

    split: Numbers  # from 0
    unit: Numbers  # from 0: the row's group, or else the row
    stratum: Numbers  # from 0: the row's class
    weight: Doubles
    deviation: Doubles  # of the row's value from the mean score, times the weight
    score: float  # the mean over the splits, or for the jackknife the score of all rows together
    n_splits: int
    n_units: int
    of_groups: bool
    sides: int = 1  # how often a split's deviations add up to its own: AUC's do for each class
    bias: float = 0.0
    # The jackknife's blocks hide the splits. So it gives three scores for each split: its own, and
    # two in which its rows have their predictions from other splits.
    swapped: Doubles = np.zeros((3, 0))

    def minus(self, other: "Influence") -> "Influence":
        """Give the influence on the difference of two methods' scores, on the same test rows."""
        return self._replace(
            deviation=self.deviation - other.deviation,
            bias=self.bias - other.bias,
            swapped=self.swapped - other.swapped,
        )


def t_test(name: str, values: Doubles) -> TTest:
    """Test the mean of independent values, leaving out those that are NaN."""
    known = values[~np.isnan(values)]
    n = len(known)
    if n < 2:
        return TTest(name, n)
    terms = np.nan_to_num(values.ravel() - known.mean())
    return TTest(name, n, float(np.std(known, ddof=1)) / math.sqrt(n), n - 1, terms)


def t_over_splits(values: Doubles, test_share: float, is_partition: bool, n_units: float) -> TTest:
    """Test the mean of scores on splits of one table, from their spread alone."""
    test = t_test(OVER_SPLITS, values)
    if test.n < 2:
        return TTest(NO_TEST, test.n)
    # The variance of a mean over all rows, had each been tested once by one model.
    variance = float(np.nanvar(values, ddof=1)) * test_share
    if is_partition:
        variance *= max(1, (test.n - 1) / (test.n * (1 - test_share)))
    else:
        variance /= 1 - test_share
    factor = 1 + _ADDED_OVER_SPLITS + _added_for_few(n_units)
    factor += _unevenness(test.n, test_share, is_partition)
    degrees = min(test.degrees, n_units / 2 - 1)
    return _if_enough(test._replace(se=math.sqrt(factor * variance), degrees=degrees))


def t_over_test_set(influence: Influence) -> TTest:
    """Test a score on rows that no model was trained on, by the cluster-robust variance."""
    terms = np.bincount(influence.unit, influence.deviation).astype(float)
    weights = np.bincount(influence.unit, influence.weight)
    # Fewer units count where some weigh more, as a large group or a case of a rare class does.
    effective = round(float(np.sum(weights**2) ** 2 / np.sum(weights**4)), 6)
    if effective <= 1:
        return TTest(NO_TEST, influence.n_units)
    se = math.sqrt(np.sum(terms**2) * effective / (effective - 1))
    name = OVER_TEST_GROUPS if influence.of_groups else OVER_TEST_ROWS
    return TTest(name, influence.n_units, se, effective - 1, terms, influence.bias)


def t_over_units(influence: Influence, test_share: float, is_partition: bool) -> TTest:
    """Test a mean score over splits of one table, from each row's or group's part in it."""
    name = OVER_GROUPS if influence.of_groups else OVER_ROWS
    test = t_over_test_set(influence)._replace(name=name)
    # A few splits cannot have tested all units.
    n_units = influence.n_units / min(1, influence.n_splits * test_share)
    test = _if_enough(test._replace(degrees=min(test.degrees, n_units / 2 - 1)))
    if not test.se > 0:
        return test

    # The chance in the classes' shares is no matter of training.
    within = _within_classes(influence)
    variance = np.sum(test.terms**2)
    variance_within = np.sum(np.bincount(within.unit, within.deviation) ** 2)
    # Little is added while few rows have been both tested and trained on.
    retested = 1 / (1 + _unevenness(influence.n_splits, test_share, is_partition))
    assumed = _ADDED_BY_UNSTABLE_METHOD * retested * variance_within
    measured, error = _added_by_training(within, test_share)
    trust = 1 / (1 + (error / (_DOUBT_OF_ASSUMPTION * retested * variance)) ** 2)
    added = max(trust * measured + (1 - trust) * assumed, _ADDED_AT_LEAST * retested * variance)
    added += _added_for_few(n_units) * retested * variance
    return test._replace(se=test.se * math.sqrt(1 + added / variance))


def with_chance_of_fits(test: TTest, by_split: Doubles) -> TTest:
    """Widen a test over rows to at least the plain t over the splits.

    Chance in a fit, as from its seed, moves all rows of a split together. The rows cannot show it.
    """
    plain = t_test(test.name, by_split)
    if plain.quantile(0.95) * plain.se > test.quantile(0.95) * test.se:
        return test._replace(se=plain.se, degrees=plain.degrees)
    return test


def with_chance_of_training_rows(test: TTest, by_split: Doubles, test_share: float) -> TTest:
    """Widen a test over splits to at least the jackknife's, for a trait of the fitted model.

    The splits' models differ only by the rows that they left out, and two tables' by all rows.
    """
    factor = (1 - test_share) / test_share + 1 / test.n
    se = max(test.se, math.sqrt(factor * np.nanvar(by_split, ddof=1)))
    return test._replace(name=JACKKNIFE_OVER_SPLITS, se=se)


def _added_for_few(n_units: float) -> float:
    """Allow for how much one of under 100 rows or groups can change a model."""
    return max(0, 25 / n_units - 0.25)


def _if_enough(test: TTest) -> TTest:
    return test if test.degrees >= 1 else TTest(NO_TEST, test.n)


def _unevenness(n_splits: int, test_share: float, is_partition: bool) -> float:
    """Give the relative variance of how often each row is tested."""
    tests_of_a_row = n_splits * test_share
    if is_partition:
        return max(0, 1 / tests_of_a_row - 1)
    return (1 - test_share) / tests_of_a_row


def _within_classes(influence: Influence) -> Influence:
    """Measure each deviation from the mean of its class."""
    stratum = influence.stratum
    totals = np.bincount(stratum, influence.deviation)
    means = totals / np.maximum(np.bincount(stratum, influence.weight), ROUNDING)
    return influence._replace(deviation=influence.deviation - influence.weight * means[stratum])


def _added_by_training(influence: Influence, test_share: float) -> tuple[float, float]:
    """Estimate the variance that the units' part in training adds, with its standard error.

    A split's residual is its score minus what the other tests of its units predict. It shows how
    good the split's model is. Where there are no other tests, the standard error is infinite.
    """
    if influence.swapped.size:
        covariances, variances = _residuals_by_swapping(influence.swapped)
    else:
        covariances, variances = _residuals_by_unit(influence)
    if len(variances) < 2:
        return 0.0, math.inf
    # Where hard units also harm the training, a split that tests them has the better model.
    from_hard_units = -2 * covariances
    # Models differ by the units that they left out, and those of two tables by all their units.
    from_models = variances * (1 - test_share) / test_share
    estimate = from_hard_units.mean() + max(0, from_models.mean())
    return float(estimate), t_test("", from_hard_units + from_models).se


def _residuals_by_unit(influence: Influence) -> tuple[Doubles, Doubles]:
    """Estimate from each split how residuals covary with their predictions, and how they vary."""
    n_units = influence.unit.max() + 1
    pairs, pair_of_row = np.unique(influence.split * n_units + influence.unit, return_inverse=True)
    split, unit = np.divmod(pairs, n_units)
    deviation = np.bincount(pair_of_row, influence.deviation)
    weight = np.bincount(pair_of_row, influence.weight)
    is_retested = np.bincount(unit, weight > 0)[unit] > 1
    if not is_retested.any():
        return np.zeros(0), np.zeros(0)

    deviation_elsewhere = np.bincount(unit, deviation)[unit] - deviation
    weight_elsewhere = np.bincount(unit, weight)[unit] - weight
    predicted = np.zeros(len(pairs))
    np.divide(weight * deviation_elsewhere, weight_elsewhere, predicted, where=is_retested)
    residual = np.where(is_retested, deviation, 0) - predicted

    split_predicted = np.bincount(split, predicted)
    split_residual = np.bincount(split, residual + predicted) / influence.sides - split_predicted
    # The products of a unit with itself are its own noise, and no trait of the model.
    covariances = split_residual * split_predicted - np.bincount(split, residual * predicted)
    variances = split_residual**2 - np.bincount(split, residual**2)
    scale = len(split_predicted) ** 2  # as a split's deviations have its weight in the mean
    return scale * covariances, scale * variances


def _residuals_by_swapping(swapped: Doubles) -> tuple[Doubles, Doubles]:
    """Estimate the same from two predictions of each split's score, whose noise is independent."""
    defined = swapped[:, np.isfinite(swapped).all(axis=0)]
    own, first, second = defined - defined.mean(axis=1, keepdims=True)
    covariances = ((own - first) * second + (own - second) * first) / 2
    variances = (own - first) * (own - second) - (first - second) ** 2 / 2
    return covariances, variances
