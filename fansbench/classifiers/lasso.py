"""Cross-validated lasso logistic regression (step 5 of docs/method.md)."""

import math
import warnings
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning

from .common.splitting import Parts
from .kernels.arrays import Doubles
from .kernels.path import cross_validate


class LinearModel(NamedTuple):
    """A fitted lasso. Its arrays go by the `selected` rows of the design."""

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
        log_odds = np.full(design.shape[1], self.intercept)
        for contribution in self.contributions(design):
            log_odds += contribution
        return np.asarray(expit(log_odds))


def fit_lasso(design: Doubles, noise: Doubles, y: NDArray[np.bool_], fold: Parts) -> LinearModel:
    """Fit at the penalty that cross-validation chooses. `fold` is each row's fold, from 0.

    `design` has a term in each row. One whose sd is within its `noise` counts as constant.
    """
    n_folds = int(fold.max()) + 1
    if n_folds == 1:
        n_folds = 0  # nothing can be held out
    signs = 2.0 * y - 1
    means, beta, penalty, converged = cross_validate(design, noise, signs, fold, n_folds)
    if not converged:
        warnings.warn("The lasso stopped short of its optimum.", ConvergenceWarning, stacklevel=2)
    intercept = beta[0]
    coefficients = beta[1:]
    selected = np.flatnonzero(coefficients)
    if not len(selected):
        # Set exactly, or rounding would decide between classes of one size.
        n_positive = int(y.sum())
        intercept = np.float64(math.log(n_positive / (len(y) - n_positive)))
    model = LinearModel(selected, means[selected], coefficients[selected], intercept, penalty)
    return model._replace(sizes=np.abs(model.contributions(design)).mean(axis=1))
