"""Gives the true probabilities and coefficients of the built-in simulations."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import solve_toeplitz
from scipy.special import expit, logsumexp, softmax

from .simulations import INFORMATIVE, MIXTURES, Doubles, is_in_outer_region
from .true_values import INTERCEPT, with_all_columns

_MIXTURE_CLASSES = {"binary": (1, 2), "example3": (1, 2), "multiclass": (1, 2, 3, 4)}
_LINEAR = ("example1", "example2")


def simulated_probabilities(name: str, X: Doubles, rho: float) -> Doubles:
    """Give each row's probability of each class. The classes are equally large."""
    if name in _MIXTURE_CLASSES:
        return mixture_probabilities(X, _MIXTURE_CLASSES[name], rho)
    if name in _LINEAR:
        intercept, slopes = _log_odds(name, X.shape[1], rho)
        return with_all_columns(expit(intercept + X @ slopes))
    if name == "example4":
        return with_all_columns((np.linalg.norm(X, axis=1) > 1).astype(float))
    return with_all_columns(is_in_outer_region(X).astype(float))


def simulated_coefficients(name: str, p: int, rho: float) -> dict[str, float] | None:
    """Give the log-odds of the second class, if they are linear."""
    if name not in _LINEAR:
        return None
    intercept, slopes = _log_odds(name, p, rho)
    return {INTERCEPT: intercept} | {f"x{j}": slope for j, slope in enumerate(slopes.tolist())}


def _log_odds(name: str, p: int, rho: float) -> tuple[float, Doubles]:
    """Give Fisher's discriminant between two normals with one covariance."""
    lags = np.arange(p)
    if name == "example2":
        lags = np.minimum(lags, 1)
    shift = (np.arange(p) < INFORMATIVE).astype(float)
    slopes = solve_toeplitz(float(rho) ** lags, shift).round(12)  # so that a zero is exact
    return float(-shift @ slopes / 2), slopes


def mixture_probabilities(X: ArrayLike, classes: Iterable[int], rho: float) -> Doubles:
    scores = []
    for label in classes:
        mixture = MIXTURES[label - 1]
        log_densities = [_log_density(X, mean, rho * correlated) for mean, correlated in mixture]
        scores.append(logsumexp(log_densities, axis=0, b=1 / len(mixture)))
    return np.asarray(softmax(scores, axis=0).T)


def _log_density(X: ArrayLike, mean: float, rho: float) -> Doubles:
    centred = np.array(X, float)
    centred[:, :INFORMATIVE] -= mean
    p = centred.shape[1]
    # Equal correlation has one variance along the diagonal, and another across it.
    along = 1 + (p - 1) * rho
    across = 1 - rho
    distance = p * (centred.mean(axis=1) ** 2 / along + centred.var(axis=1) / across)
    return np.asarray(-0.5 * (distance + np.log(along) + (p - 1) * np.log(across)))
