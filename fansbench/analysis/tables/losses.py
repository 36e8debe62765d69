"""Gives a loss its own sign and name, where scikit-learn's scorer has negated it.

Only what is printed or drawn changes. Statistics always take the stored name and values, since
that name finds the metric's function, its direction and the score of `majority`.
"""

import xarray as xr

from ...labels import direction_of


def own_name(metric: str) -> str:
    """Name a metric for readers, so that `neg_brier_score` becomes `brier_score`."""
    if metric == "neg_log_loss":
        return "sklearn_log_loss"  # ours clips the probabilities elsewhere, and so differs
    name = metric.removeprefix("neg_")
    # A user's `neg_predictive_value` is no negated loss.
    is_loss = direction_of(name) is False or name == "negative_likelihood_ratio"
    return name if is_loss else metric


def stored_name(dataset: xr.Dataset, name: str) -> str:
    """Find the variable that is printed under a name, unless one is stored under it."""
    by_own_name = {own_name(str(variable)): str(variable) for variable in dataset.data_vars}
    return name if name in dataset.data_vars else by_own_name.get(name, name)


def own_sign(metric: str) -> int:
    """Give the factor, 1 or -1, that turns stored values into those of `own_name`."""
    return 1 if own_name(metric) == metric else -1


def own_bounds(low: float, high: float, metric: str) -> tuple[float, float]:
    """Order an interval's stored bounds so that they ascend once they have their own sign."""
    return (low, high) if own_sign(metric) > 0 else (high, low)
