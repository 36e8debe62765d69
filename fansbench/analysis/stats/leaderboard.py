"""Elo ratings, win rates and improvability over data sets. docs/suites.md has the formulas."""

import math

import numpy as np
import pandas as pd

from ...labels import is_bounded_by_one, is_in_percent
from .ranks import ALPHA, rank_matrix
from .scores import Scores
from .statistics import Doubles

ANCHOR = "forest"
ANCHOR_RATING = 1000
_POINTS_PER_LOG_ODDS = 400 / math.log(10)
_RESAMPLES = 1000
_SEED = 0
_MOST_STEPS = 100
_SMALLEST_STEP = 1e-4  # in log odds. Newton's next step would be about its square


def leaderboard(scores: Scores, metric: str) -> pd.DataFrame:
    """Rate the methods, the best first."""
    ranks = rank_matrix(scores)
    n_datasets, n_methods = ranks.shape
    # A tie counts half in these, since tied methods share their ranks.
    win_rates = (n_methods - ranks.to_numpy()) / (n_methods - 1)

    # One more game for each method, a tie, keeps the rating of an unbeaten one finite.
    one_game = 1 / (n_methods - 1)
    ratings = _fit_ratings((win_rates.sum(axis=0) + one_game / 2) / (n_datasets + one_game))
    resampled = [_fit_ratings(rates) for rates in _resample(win_rates)]
    low, high = np.quantile(resampled, [ALPHA / 2, 1 - ALPHA / 2], axis=0)

    # One shift for all resamples, or the anchor would seem certain and lend the others its error.
    shift = ANCHOR_RATING
    if ANCHOR in ranks:
        shift -= ratings[ranks.columns == ANCHOR][0]
    columns = {
        "elo": ratings + shift,
        "low": np.minimum(low, ratings) + shift,
        "high": np.maximum(high, ratings) + shift,
        "win_rate": win_rates.mean(axis=0),
        "improvability": _improvability(scores, metric).mean(axis=0),
        "mean_rank": ranks.mean(),
    }
    return pd.DataFrame(columns, ranks.columns).sort_values("mean_rank", kind="stable")


def _fit_ratings(win_rates: Doubles) -> Doubles:
    """Fit Bradley and Terry's model by Newton's method, and give Elo ratings with a mean of 0.

    Every pair meets equally often, so the likelihood depends only on each method's win rate.
    """
    n_methods = len(win_rates)
    wins = win_rates * (n_methods - 1) + 0.5  # with a tie against itself, as `chances` has
    strengths = np.zeros(n_methods)
    for _ in range(_MOST_STEPS):
        chances = (1 + np.tanh(np.subtract.outer(strengths, strengths) / 2)) / 2
        variances = chances * (1 - chances)
        information = np.diag(variances.sum(axis=1)) - variances
        # Only differences are determined. The added constant holds the mean at 0.
        step = np.linalg.solve(information + 1 / n_methods, wins - chances.sum(axis=1))
        strengths += step
        if abs(step).max() < _SMALLEST_STEP:
            return _POINTS_PER_LOG_ODDS * strengths
    raise ArithmeticError("The Elo ratings did not converge.")


def _resample(win_rates: Doubles) -> list[Doubles]:
    """Draw each method's mean win rate by the Bayesian bootstrap of the data sets.

    Each draw adds two imaginary data sets of half weight, with the methods in a random order and
    in its reverse. Without them, a few data sets that agree would give intervals of no width.
    For two methods without ties, this makes Jeffreys' interval of a proportion.
    """
    n_datasets, n_methods = win_rates.shape
    rng = np.random.default_rng(_SEED)
    concentrations = np.r_[np.ones(n_datasets), 0.5, 0.5]
    draws = []
    for weights in rng.dirichlet(concentrations, _RESAMPLES):
        imaginary = rng.permutation(n_methods) / (n_methods - 1)
        draws.append(weights @ np.vstack([win_rates, imaginary, 1 - imaginary]))
    return draws


def _improvability(scores: Scores, metric: str) -> Doubles:
    """Give the share of each method's error that the best method on the data set avoids."""
    errors = _perfect_merits(scores, metric)[:, None] - scores.merits
    tolerances = scores.tolerances[:, None]
    if not (errors >= -tolerances).all():
        return np.full(errors.shape, np.nan)
    errors = errors.clip(min=0)
    least = errors.min(axis=1, keepdims=True)
    is_best = errors <= least + tolerances
    ratios: Doubles = np.divide(least, errors, out=np.ones(errors.shape), where=~is_best)
    return 1 - ratios


def _perfect_merits(scores: Scores, metric: str) -> Doubles:
    """Give the merit that means no error, on each data set. It is NaN where that is unknown."""
    if is_bounded_by_one(metric):
        is_known = scores.higher_is_better
        perfect = np.where(is_in_percent(scores.values, metric).any(axis=1), 100, 1)
    else:
        is_known = scores.higher_is_better == metric.startswith("neg_")  # a loss, negated or not
        perfect = np.zeros(len(scores.values))
    return np.where(is_known, perfect, np.nan)
