"""Cross-validated lasso logistic regression (step 5 of docs/method.md)."""

import math
import warnings
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning

from .dealing import Parts
from .kernels.exact import Doubles
from .kernels.path import cross_validate


class LinearModel(NamedTuple):
    selected: NDArray[np.intp]
    centre: Doubles
    coefficients: Doubles
    intercept: float
    penalty: float
    sizes: Doubles | None = None  # mean absolute contributions, which older pickles lack

    def contributions(self, design: Doubles) -> Doubles:
        return (design[self.selected] - self.centre[:, None]) * self.coefficients[:, None]

    def probability(self, design: Doubles) -> Doubles:
        # Column by column, not BLAS, whose rounding depends on the other rows.
        score = np.full(design.shape[1], self.intercept)
        for term in self.contributions(design):
            score += term
        return np.asarray(expit(score))


def fit_lasso(design: Doubles, noise: Doubles, y: NDArray[np.bool_], fold: Parts) -> LinearModel:
    """Fit at the penalty that the folds choose. `fold` numbers each row's, from 0.

    `design` has a term in each row. One whose sd is within its `noise` counts as constant.
    """
    positives = int(y.sum())
    folds = int(fold.max()) + 1
    mean, beta, penalty, converged = cross_validate(
        design, noise, 2.0 * y - 1, fold, folds if folds > 1 else 0
    )
    if not converged:
        warnings.warn("The lasso stopped short of its optimum.", ConvergenceWarning, stacklevel=2)
    selected = np.flatnonzero(beta[1:])
    if not len(selected):  # exactly, or rounding would decide between classes of one size
        beta[0] = math.log(positives / (len(y) - positives))
    model = LinearModel(selected, mean[selected], beta[1:][selected], beta[0], penalty)
    return model._replace(sizes=np.abs(model.contributions(design)).mean(axis=1))
