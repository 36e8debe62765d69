"""The optimal rule on the mixture simulations: the ceiling for every other method."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp, softmax
from sklearn.base import BaseEstimator, ClassifierMixin

from ..data.simulations import INFORMATIVE, MIXTURES, Doubles


class BayesClassifier(ClassifierMixin, BaseEstimator):
    """The classifier that knows the true densities, given the simulation's `rho`."""

    def __init__(self, rho: float = 0.5) -> None:
        self.rho = rho

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self.classes_ = np.unique(y)
        return self

    def predict_proba(self, X: ArrayLike) -> Doubles:
        scores = []
        for label in self.classes_:
            mixture = MIXTURES[label - 1]
            log_densities = [self._log_density(X, *component) for component in mixture]
            scores.append(logsumexp(log_densities, axis=0, b=1 / len(mixture)))
        return np.asarray(softmax(scores, axis=0).T)

    def predict(self, X: ArrayLike) -> Doubles:
        return np.asarray(self.classes_[self.predict_proba(X).argmax(axis=1)])

    def _log_density(self, X: ArrayLike, mean: float, correlated: bool) -> Doubles:
        centred = np.array(X, float)
        centred[:, :INFORMATIVE] -= mean
        p = centred.shape[1]
        rho = self.rho if correlated else 0
        # Equal correlation has one variance along the diagonal, and another across it.
        along = 1 + (p - 1) * rho
        across = 1 - rho
        distance = p * (centred.mean(axis=1) ** 2 / along + centred.var(axis=1) / across)
        return np.asarray(-0.5 * (distance + np.log(along) + (p - 1) * np.log(across)))
