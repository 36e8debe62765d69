"""Makes and checks a study's further metrics, and its positive class."""

import inspect
import math
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import log_loss

from ..catch_warnings import caught_warnings
from ..errors import InputError, describe_error
from ..labels import RESERVED, VARIABLES, to_label
from ..metrics.built_in import SCORES
from ..metrics.lookup import interpret
from ..metrics.metric import PROBABILITIES, Metric
from ..metrics.prediction import Prediction
from .data.cv import by_dataset
from .imports import Importer


def make_metrics(argument: Any, importer: Importer) -> dict[str, Metric]:
    """Make the metrics by name, but for those that every cell has."""
    return further_metrics(named_metrics(argument, importer))


def further_metrics(metrics: Mapping[str, Metric | None]) -> dict[str, Metric]:
    return {name: metric for name, metric in metrics.items() if metric and name not in VARIABLES}


def named_metrics(argument: Any, importer: Importer) -> dict[str, Metric | None]:
    """Make one metric, a list or a dict, by name. A variable such as `seconds` has None."""
    if isinstance(argument, Mapping):
        entries = list(argument.items())
    elif isinstance(argument, list | tuple):
        entries = [(None, value) for value in argument]
    else:
        entries = [(None, argument)]
    metrics: dict[str, Metric | None] = {}
    for name, value in entries:
        written = value if isinstance(value, str) else None
        if written and ":" in written:
            value = importer.resolve(written)
        variable = "log_loss" if value is log_loss else str(written).lower()
        if variable in VARIABLES and name in (None, variable):
            metrics[variable] = SCORES.get(variable)
            continue
        default_name, metric = interpret(log_loss if variable == "log_loss" else value)
        name = name or default_name or value
        if not str(name).isidentifier() or name in RESERVED or name in metrics:
            raise InputError(f"A metric needs a plain name of its own, not {name!r}: use a dict.")
        metrics[str(name)] = replace(metric, written=written)
    return metrics


def make_positive(positive: Any, datasets: Collection[str]) -> dict[str, Any]:
    """Give the positive class of each data set for which one is named."""
    if not isinstance(positive, Mapping):
        positive = dict.fromkeys(datasets, positive)
    classes = by_dataset("positive", positive, datasets)
    return {dataset: to_label(value) for dataset, value in classes.items()}


def check_truth(name: str, metric: Metric, truth: Any, data: str) -> None:
    """Refuse a metric that cannot do without the truth, on data that has none."""
    if not metric.takes_truth or metric.needs or truth is not None:
        return
    parameter = inspect.signature(metric.function).parameters["truth"]
    if parameter.default is parameter.empty:
        raise InputError(
            f"The metric {name} asks for the truth, and {data} has none. Give it with "
            "fansbench.Data(X, y, truth=...)."
        )


def check_metric(
    name: str, metric: Metric, classes: NDArray[Any], positive: Any, data: str
) -> None:
    """Refuse a metric of scikit-learn's that cannot score these classes, by trying it."""
    try:
        metric.positive_class(classes, positive)
        if not (metric.is_users or metric.of_model):
            _score_made_up_rows(metric, classes, positive)
    except Exception as error:  # whatever scikit-learn raises
        cause = str(error) if isinstance(error, InputError) else describe_error(error)
        raise InputError(
            f"The metric {name} cannot score the {len(classes)} classes of {data}. "
            + " ".join(cause.split())
        ) from error


def needs_probabilities(metric: Metric, classes: NDArray[Any], positive: Any) -> bool:
    """Say whether a metric has no value on these classes for a method without probabilities."""
    if metric.is_users:
        return metric.responses == (PROBABILITIES,)
    return math.isnan(_score_made_up_rows(metric, classes, positive, has_probabilities=False))


def _score_made_up_rows(
    metric: Metric, classes: NDArray[Any], positive: Any, has_probabilities: bool = True
) -> float:
    rows = np.arange(3 * len(classes))
    codes = rows % len(classes)
    probabilities = np.random.default_rng(0).dirichlet(np.ones(len(classes)), len(rows))
    prediction = Prediction(rows, classes, np.sort(codes), *[probabilities] * 3)
    if not has_probabilities:
        prediction = prediction._replace(probabilities=None)
    with caught_warnings():
        return metric(classes[codes], prediction, positive)
