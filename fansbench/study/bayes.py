"""The optimal rule on the mixture simulations: the ceiling for every other method."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin

from ..data.simulated_truth import mixture_probabilities
from ..data.simulations import Doubles


class BayesClassifier(ClassifierMixin, BaseEstimator):
    """The classifier that knows the true densities, given the simulation's `rho`."""

    def __init__(self, rho: float = 0.5) -> None:
        self.rho = rho

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self.classes_ = np.unique(y)
        return self

    def predict_proba(self, X: ArrayLike) -> Doubles:
        return mixture_probabilities(X, self.classes_, self.rho)

    def predict(self, X: ArrayLike) -> Doubles:
        return np.asarray(self.classes_[self.predict_proba(X).argmax(axis=1)])
