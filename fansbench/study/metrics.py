"""The further metrics of a study by name, and their positive class."""

import inspect
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import log_loss

from ..catch_warnings import caught_warnings
from ..errors import InputError, describe_error, unknown
from ..labels import RESERVED, VARIABLES, to_label
from ..metrics.lookup import interpret
from ..metrics.metric import Metric
from ..metrics.prediction import Prediction
from .imports import Importer


def make_metrics(given: Any, importer: Importer) -> dict[str, Metric]:
    if not isinstance(given, Mapping | list | tuple):
        given = [given]
    metrics = {}
    for name, each in given.items() if isinstance(given, Mapping) else ((None, m) for m in given):
        written = each if isinstance(each, str) else None
        if written and ":" in written:
            each = importer.resolve(written)
        standard = "log_loss" if each is log_loss else str(written).lower()
        if standard in VARIABLES and name in (None, standard):
            continue  # every cell has it
        own_name, metric = interpret(log_loss if standard == "log_loss" else each)
        name = name or own_name or each
        if not str(name).isidentifier() or name in RESERVED or name in metrics:
            raise InputError(f"A metric needs a plain name of its own, not {name!r}: use a dict.")
        metrics[str(name)] = replace(metric, written=written)
    return metrics


def make_positive(given: Any, datasets: Collection[str]) -> dict[str, Any]:
    by_dataset = given if isinstance(given, Mapping) else dict.fromkeys(datasets, given)
    for label in by_dataset:
        if str(label) not in datasets:
            raise unknown("data set in positive", label, filter(None, datasets))
    return {str(label): to_label(each) for label, each in by_dataset.items() if each is not None}


def check_truth(name: str, metric: Metric, truth: Any, data: str) -> None:
    if not metric.takes_truth or truth is not None:
        return
    if (asked := inspect.signature(metric.function).parameters["truth"]).default is asked.empty:
        raise InputError(
            f"The metric {name} asks for the truth, and {data} has none. Give it with "
            "fansbench.Data(X, y, truth=...)."
        )


def check_metric(
    name: str, metric: Metric, classes: NDArray[Any], positive: Any, data: str
) -> None:
    """Refuses one of scikit-learn's that cannot score these classes, by a made-up prediction."""
    try:
        metric.positive_class(classes, positive)
        if not (metric.is_users or metric.of_model):
            rng, codes = np.random.default_rng(0), np.arange(3 * len(classes)) % len(classes)
            chances = rng.dirichlet(np.ones(len(classes)), len(codes))
            made_up = Prediction(np.arange(len(codes)), classes, np.sort(codes), chances, chances)
            with caught_warnings():
                metric(classes[codes], made_up, positive)
    except Exception as error:  # whatever scikit-learn raises
        raise InputError(
            f"The metric {name} cannot score the {len(classes)} classes of {data}. "
            f"{' '.join(describe_error(error).removeprefix('InputError: ').split())}"
        ) from error
