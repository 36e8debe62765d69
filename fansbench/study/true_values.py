"""Finds the true values behind a draw, and refuses those that are missing or belie the data."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from scipy.special import gammaln, logit

from ..data.encoding import encode
from ..data.simulated_truth import simulated_coefficients, simulated_probabilities
from ..data.splits import Rows
from ..data.table import Table
from ..data.true_values import TrueValuesError, feature_names, with_all_columns
from ..errors import InputError
from ..labels import describe_point, find_class, list_some
from ..metrics.coefficients import TrueCoefficients
from ..metrics.metric import COEFFICIENTS, TRUE_PROBABILITIES
from .data.sources import Simulation
from .design.design import Design
from .design.settings import DataPoint, Draw

# A log likelihood ratio that right values exceed with a chance of about one in a million.
_DECISIVE = 14
# By convention, log-odds are those of 1. False and True equal 0 and 1.
_CLASSES_WITH_A_POSITIVE = ([0, 1], [-1, 1])


def true_probabilities(point: DataPoint, table: Table, rows: Rows) -> NDArray[np.float64] | None:
    """Give the true probabilities of some rows, with a column for each class."""
    if isinstance(point.source, Simulation):
        rho = point.parameters.get("rho", 0)
        return simulated_probabilities(point.source.name, table.values[rows], rho)
    if table.probabilities is None:
        return None
    return with_all_columns(table.probabilities[rows])


def true_coefficients(point: DataPoint, draw: Draw, positive: Any, X: Any) -> TrueCoefficients:
    """Give the true coefficients, for a method whose input is like `X`."""
    table = draw.table
    values = _coefficients(point, table, positive)
    if values is None:
        raise InputError("The data has no coefficients in this repetition.")
    columns = feature_names(table)
    if hasattr(X, "columns"):
        columns = list(map(str, X.columns))
    elif table.categories and X.dtype.kind == "f":
        _, columns = encode(table, draw.split.train)
    return TrueCoefficients(values, find_class(draw.classes, positive), columns)


def _coefficients(point: DataPoint, table: Table, positive: Any) -> dict[str, float] | None:
    if not isinstance(point.source, Simulation):
        return table.coefficients
    rho = point.parameters.get("rho", 0)
    of_second = simulated_coefficients(point.source.name, table.feature_count, rho)
    if of_second is None or _is_second(np.unique(table.y), positive):
        return of_second
    return {name: -value for name, value in of_second.items()}


def _is_second(classes: NDArray[Any], positive: Any) -> bool:
    return bool(find_class(classes, positive) == classes[1])


def check_true_values(design: Design) -> None:
    """Check the first draw at each point, of the data that has true values or needs them."""
    needed = {metric.needs: name for name, metric in design.metrics.items() if metric.needs}
    for dataset, source in design.sources.items():
        if source.built_in and not needed:
            continue
        for point in {point.key: point for point in design.data_points(dataset)}.values():
            table = _checked_table(design, point, needed)
            if table is None:
                continue
            if source.built_in or (table.probabilities is None and table.coefficients is None):
                break  # its other points are alike, and drawing them takes time


def _checked_table(design: Design, point: DataPoint, needed: dict[str, str]) -> Table | None:
    """Give None where drawing fails for another reason, as that fails only the point's cells."""
    try:
        table = point.table(design.seed)
    except TrueValuesError as error:
        raise _refusal(point, error) from error
    except Exception:  # from the user's function
        return None
    try:
        _check_table(point, table, needed, design.positive.get(point.dataset))
    except InputError as error:
        raise _refusal(point, error) from error
    return table


def _refusal(point: DataPoint, error: InputError) -> InputError:
    place = f" at {describe_point(point.at)}" if point.at else ""
    return InputError(f"{point.source.name}{place}: {error}")


def _check_table(point: DataPoint, table: Table, needed: dict[str, str], positive: Any) -> None:
    found = {
        TRUE_PROBABILITIES: true_probabilities(point, table, np.arange(1)),
        COEFFICIENTS: _coefficients(point, table, positive),
    }
    for kind, metric in needed.items():
        if found[kind] is None:
            raise TrueValuesError(
                f"The metric {metric} needs the true {kind}, and this data has none. Give them "
                f"with fansbench.Data(X, y, {kind}=...)."
            )
    if table.probabilities is not None:
        _check_probabilities(table, table.probabilities, positive)
    if table.coefficients is not None and COEFFICIENTS in needed:
        _check_positive_is_known(table, positive)
        _check_sign(table, table.coefficients, positive)


def _check_probabilities(table: Table, given: NDArray[np.float64], positive: Any) -> None:
    """Refuse probabilities that the classes belie, as when columns or rows are in another order."""
    classes, codes = np.unique(table.y, return_inverse=True)
    by_name = f"name the columns, as in probabilities={{{classes.tolist()[0]!r}: ...}}"
    if given.ndim == 1 and not _is_second(classes, positive):
        raise TrueValuesError(
            f"A single column of probabilities could be that of the positive class {positive!r}, "
            f"or of the second class {classes.tolist()[1]!r}. To say which, {by_name}."
        )
    probabilities = with_all_columns(given)
    is_known = ~np.isnan(probabilities[:, 0])
    is_of_class = codes[is_known] == np.arange(len(classes))[:, None]
    # The log likelihood of each class's rows, under each column.
    likelihoods = is_of_class @ np.log(probabilities[is_known].clip(1e-6))
    as_given = np.trace(likelihoods)
    reordered = likelihoods[linear_sum_assignment(likelihoods, maximize=True)].sum()
    counts = is_of_class.sum(axis=1)
    of_shares = counts @ np.log((counts / counts.sum()).clip(1e-6))

    # The best of many orders gains by chance, and so do shares that are fitted.
    limit = (_DECISIVE + gammaln(len(classes) + 1) + len(classes)) * _rows_in_a_group(table)
    if max(reordered, of_shares) - as_given > limit:
        raise TrueValuesError(
            "The classes in y are far too unlikely under these probabilities. Their rows must be "
            "those of y, and their columns those of the sorted classes "
            f"{list_some(classes.tolist())}, where a single one is the second's. Or {by_name}."
        )


def _check_positive_is_known(table: Table, positive: Any) -> None:
    classes = np.unique(table.y).tolist()
    if positive is None and classes not in _CLASSES_WITH_A_POSITIVE:
        raise TrueValuesError(
            f"coefficients could be log-odds of the class {classes[0]!r} or of {classes[1]!r}. "
            f"Say which, as in positive={classes[0]!r}."
        )


def _check_sign(table: Table, coefficients: dict[str, float], positive: Any) -> None:
    """Refuse coefficients under which the positive class is plainly the less likely one."""
    classes = np.unique(table.y)
    label = find_class(classes, positive)
    is_named = np.isin(table.names, list(coefficients))
    if table.probabilities is not None and table.names:
        probabilities = with_all_columns(table.probabilities)[:, classes.tolist().index(label)]
        observed = logit(probabilities.clip(1e-12, 1 - 1e-12))
    elif table.names and is_named.all():
        observed = table.y == label
    else:
        return  # beside a feature that is left out, another may seem to work the other way
    slopes = [coefficients.get(name, 0) for name in table.names]
    log_odds = np.nan_to_num(table.values) @ slopes
    evidence = _evidence_of_opposite_signs(log_odds, observed, table.values[:, ~is_named])
    if evidence > _DECISIVE * _rows_in_a_group(table):
        raise TrueValuesError(
            f"coefficients must be log-odds of the positive class {label!r}, but the rows that "
            "they favour are of the other. Change their signs, or name that class with positive=."
        )


def _evidence_of_opposite_signs(
    first: NDArray[Any], second: NDArray[Any], others: NDArray[np.float64]
) -> float:
    """Give the log likelihood ratio of a negative correlation, with `others` held fixed."""
    pair = np.column_stack([first, second])
    held = np.column_stack([np.ones(len(pair)), others])
    is_known = np.isfinite(pair).all(axis=1) & np.isfinite(held).all(axis=1)
    degrees_of_freedom = int(is_known.sum()) - held.shape[1] - 1
    if degrees_of_freedom < 1:
        return 0.0
    pair = pair[is_known]
    held = held[is_known]
    residuals = pair - held @ np.linalg.lstsq(held, pair, rcond=None)[0]
    if (residuals.std(axis=0) <= 1e-9 * abs(pair).max(axis=0)).any():
        return 0.0  # all that is left is rounding
    correlation = min(np.corrcoef(residuals.T)[0, 1], 0)
    return float(-degrees_of_freedom / 2 * np.log(max(1 - correlation**2, 1e-15)))


def _rows_in_a_group(table: Table) -> float:
    """Give the mean size of a group, whose rows may say no more than one of them."""
    return 1.0 if table.groups is None else len(table.groups) / table.count_units()
