"""Estimates how far a curve may be from the truth (docs/boosted-method.md, "Bands")."""

import numpy as np
from scipy.special import expit

from ..kernels.arrays import Doubles
from ..kernels.simd import LANES
from ..kernels.tables import weigh_cells
from .members import Members
from .training import Booster

# The members each leave out an eighth of the rows, so this turns their sd into the jackknife's.
JACKKNIFE_FACTOR = (LANES - 1) ** 0.5
_REACH = 0.05  # to either side, as a share of the axis
_PRIOR_PRECISION = 1.0  # so that a bin without information has an error of 1


def standard_errors(booster: Booster, members: Members) -> Doubles:
    """Give the standard error in each cell of the curves.

    The members show the variance, but share the bias from smoothing and stopping early. That can be
    as large as what the rows nearby could not have revealed, which is added.
    """
    rows = booster.rows
    n_curves = members.n_curves
    starts = members.starts[: n_curves + 1]
    margins = rows.held_out_margins(slice(None)).astype(float)
    h = rows.arrays.weights * expit(margins) * expit(-margins)
    information = weigh_cells(booster.axes, h, members.term_axes[:n_curves], starts)

    # The cells of all curves on one line, on which each curve is out of the others' reach.
    distances = booster.axes.distances[:n_curves].astype(float)
    distances[:, 0] = 1
    is_cell = np.arange(distances.shape[1]) < booster.axes.sizes[:n_curves, None]
    places = np.cumsum(distances[is_cell])
    totals = np.append(0, np.cumsum(information))
    nearby = totals[places.searchsorted(places + _REACH)]
    nearby -= totals[places.searchsorted(places - _REACH)]
    variances = JACKKNIFE_FACTOR**2 * members.curves.var(axis=1) + 1 / (nearby + _PRIOR_PRECISION)
    return np.asarray(np.sqrt(variances))
