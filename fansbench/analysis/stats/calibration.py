"""Measures whether predicted probabilities come true. docs/predictions.md has the formulas."""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from ...errors import InputError
from ..kept_predictions import PredictionSource
from .outcomes import Outcomes, join_tables, outcomes_by_point
from .statistics import Doubles, wilson_interval

_BINS = 10
_LARGEST_INTERCEPT = 800  # beyond the logit of any float


class Estimate(NamedTuple):
    value: float = math.nan
    low: float = math.nan
    high: float = math.nan


def calibration(
    dataset: xr.Dataset,
    predictions: PredictionSource = None,
    positive: Any = None,
    confidence: float = 0.95,
) -> pd.DataFrame:
    """Estimate the calibration slope and intercept of each method that has probabilities."""
    if not 0 < confidence < 1:
        raise InputError(f"confidence must lie between 0 and 1, not {confidence!r}.")
    names = [f"{name}{end}" for name in ("slope", "intercept") for end in ("", "_low", "_high")]
    tables = {}
    for point, by_method in outcomes_by_point(dataset, predictions, positive):
        for method, outcomes in by_method.items():
            values = [*slope(outcomes, confidence), *intercept(outcomes, confidence)]
            table = pd.DataFrame([values], columns=names)
            table["certain"] = is_certain(outcomes).mean()
            table["positive"] = pd.Series([outcomes.label], dtype=object)
            tables[method, *point.values()] = table
    return join_tables(dataset, tables).droplevel(-1)


def is_certain(outcomes: Outcomes) -> Any:
    return np.isin(outcomes.probabilities, (0, 1))


def bins(outcomes: Outcomes) -> list[Outcomes]:
    """Cut the predictions into bins of equal counts, as far as that keeps ties together."""
    ranks = pd.Series(outcomes.probabilities).rank().to_numpy()  # ties share their mean rank
    positions = (_BINS * (ranks - 0.5) / len(ranks)).astype(int)
    return [outcomes.take(positions == position) for position in np.unique(positions)]


def observed_share(outcomes: Outcomes, confidence: float = 0.95) -> Estimate:
    """Estimate the share of events, with Wilson's interval for the effective number of rows."""
    share = float(outcomes.happened.mean())
    n_predictions = len(outcomes.happened)
    if 0 < share < 1 and len(np.unique(outcomes.units)) > 1:
        influences = (outcomes.happened - share) / n_predictions
        variance = _variance(outcomes, influences, share * (1 - share) / n_predictions)
        size = share * (1 - share) / variance
    else:  # nothing shows how alike the rows of a group are, so each group counts as one
        size = _effective_count(outcomes.units) / outcomes.hidden_copies
    # With few groups the variance is itself uncertain, which t allows for.
    low, high = wilson_interval(share, _quantile(outcomes, confidence), size)
    if math.isnan(low):
        return Estimate(share, math.nan, math.nan)
    return Estimate(share, min(share, float(low)), max(share, float(high)))


def slope(outcomes: Outcomes, confidence: float = 0.95) -> Estimate:
    """Estimate the slope of a logistic regression of the outcome on the predicted logit."""
    from scipy.optimize import minimize
    from scipy.special import expit, logit

    outcomes = outcomes.take(~is_certain(outcomes))
    logits = logit(outcomes.probabilities)
    y = outcomes.happened
    if not _overlap(logits[y], logits[~y]):
        return Estimate()
    scale = logits.std()
    design = np.column_stack([np.ones(len(y)), (logits - logits.mean()) / scale])

    def loss_and_gradient(coefficients: Doubles) -> tuple[float, Doubles]:
        log_odds = design @ coefficients
        loss = np.mean(np.logaddexp(0, log_odds) - y * log_odds)
        return float(loss), (expit(log_odds) - y) @ design / len(y)

    def hessian(coefficients: Doubles) -> Doubles:
        fitted = expit(design @ coefficients)
        return np.asarray((design.T * fitted * (1 - fitted)) @ design / len(y))

    start = np.array([logit(y.mean()), 0])
    best = minimize(
        loss_and_gradient, start, method="trust-exact", jac=True, hess=hessian, tol=1e-10
    )
    covariance = np.linalg.inv(len(y) * hessian(best.x))
    influences = (y - expit(design @ best.x)) * (design @ covariance[1])
    variance = _variance(outcomes, influences, covariance[1, 1])
    return _with_interval(best.x[1] / scale, variance / scale**2, _quantile(outcomes, confidence))


def _overlap(events: Doubles, others: Doubles) -> bool:
    """Say whether no threshold separates the two, as otherwise no slope is finite."""
    if not len(events) or not len(others):
        return False
    return bool(events.min() < others.max() and others.min() < events.max())


def intercept(outcomes: Outcomes, confidence: float = 0.95) -> Estimate:
    """Estimate the shift of all logits at which as many events are expected as happened.

    That is the intercept of a logistic regression whose slope is fixed at 1.
    """
    from scipy.optimize import brentq
    from scipy.special import expit, logit

    logits = logit(outcomes.probabilities)  # infinite ones stay as they are
    events = outcomes.happened.sum()
    if not np.sum(outcomes.probabilities == 1) < events < np.sum(outcomes.probabilities > 0):
        return Estimate()

    def excess(shift: float) -> float:
        return float(expit(logits + shift).sum() - events)

    shift = brentq(excess, -_LARGEST_INTERCEPT, _LARGEST_INTERCEPT)
    fitted = expit(logits + shift)
    information = np.sum(fitted * (1 - fitted))
    variance = _variance(outcomes, (outcomes.happened - fitted) / information, 1 / information)
    return _with_interval(shift, variance, _quantile(outcomes, confidence))


def _variance(outcomes: Outcomes, influences: Doubles, if_independent: float) -> float:
    """Compute an estimate's cluster-robust variance from each prediction's influence on it.

    With few events that can come out far too small, so it is never taken to be below that of
    independent rows, each tested once.
    """
    sums = np.bincount(pd.factorize(outcomes.units)[0], influences)
    robust = np.sum(sums**2) * len(sums) / max(1, len(sums) - 1)
    times_tested = len(outcomes.rows) / _effective_count(outcomes.rows)
    return float(max(robust, if_independent * times_tested)) * outcomes.hidden_copies


def _effective_count(labels: Any) -> float:
    """Count distinct labels as Kish does: fewer, the more unequal their frequencies are."""
    _, counts = np.unique(labels, return_counts=True)
    return float(counts.sum() ** 2 / np.sum(counts**2))


def _quantile(outcomes: Outcomes, confidence: float) -> float:
    from scipy.special import stdtrit

    n_units = math.ceil(len(np.unique(outcomes.units)) / outcomes.hidden_copies)
    return float(stdtrit(n_units - 1, (1 + confidence) / 2))


def _with_interval(value: float, variance: float, quantile: float) -> Estimate:
    margin = quantile * math.sqrt(variance)
    return Estimate(value, value - margin, value + margin)
