"""Scores of one cell's predictions."""

import inspect
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import f1_score, roc_auc_score

from ..errors import InputError, unknown
from ..labels import RESERVED, VARIABLES
from .imports import Importer

_LEAST_PROBABILITY = 1e-15


class Prediction(NamedTuple):
    labels: NDArray[Any]
    classes: NDArray[Any]
    probabilities: NDArray[np.float64] | None  # a column for each of `classes`
    decisions: NDArray[np.float64] | None = None


def _f1_macro(y: NDArray[Any], prediction: Prediction) -> float:
    return float(f1_score(y, prediction.labels, average="macro", zero_division=0))


def _roc_auc(y: NDArray[Any], prediction: Prediction) -> float:
    """The mean over the test classes of each against the rest."""
    scores = prediction.decisions if prediction.probabilities is None else prediction.probabilities
    present = np.unique(y)
    if scores is None or len(present) < 2 or not np.isin(present, prediction.classes).all():
        return np.nan
    columns = [-scores, scores] if scores.ndim == 1 else list(scores.T)
    if len(columns) != len(prediction.classes):  # decisions by class pair
        return np.nan
    by_class = dict(zip(prediction.classes, columns, strict=True))
    return float(np.mean([roc_auc_score(y == label, by_class[label]) for label in present]))


NAMED = {"roc_auc": _roc_auc, "f1_macro": _f1_macro}


class Metric(NamedTuple):
    function: str | Callable[..., float]
    written: str | None

    @property
    def takes_probabilities(self) -> bool:
        names = (
            [] if isinstance(self.function, str) else inspect.signature(self.function).parameters
        )
        return bool(re.search(r"score|prob|^p$", [*names, "", ""][1]))

    def __call__(self, y: NDArray[Any], prediction: Prediction) -> float:
        if isinstance(self.function, str):
            return NAMED[self.function](y, prediction)
        if not self.takes_probabilities:
            return float(self.function(y, prediction.labels))
        if (chances := prediction.probabilities) is None:
            return np.nan
        return float(self.function(y, chances[:, 1] if chances.shape[1] == 2 else chances))


def make_metrics(given: Any, importer: Importer) -> dict[str, Metric]:
    if not isinstance(given, Mapping | list | tuple):
        given = [given]
    metrics = {}
    for name, each in given.items() if isinstance(given, Mapping) else ((None, m) for m in given):
        if isinstance(each, str) and each.lower() in VARIABLES and name is None:
            continue  # always there
        metric = _make_metric(each, importer)
        name = name or getattr(metric.function, "__name__", metric.function)
        if not str(name).isidentifier() or name in RESERVED or name in metrics:
            raise InputError(f"A metric needs a plain name of its own, not {name!r}: use a dict.")
        metrics[str(name)] = metric
    return metrics


def _make_metric(given: Any, importer: Importer) -> Metric:
    if callable(given):
        return Metric(given, None)
    if ":" in str(given):
        return Metric(importer.resolve(given), given)
    if str(given).lower() not in NAMED:
        raise unknown("metric", given, [*NAMED, *VARIABLES[:3]])
    return Metric(given.lower(), given)


def score(y: NDArray[Any], prediction: Prediction, extra: Mapping[str, Metric]) -> dict[str, float]:
    if prediction.labels.shape != y.shape:
        raise ValueError(f"predict gave the shape {prediction.labels.shape}, not {y.shape}.")
    if len(strange := prediction.labels[~np.isin(prediction.labels, prediction.classes)]):
        raise ValueError(f"predict gave {strange.tolist()[0]!r}, which is no class of the data.")
    correct, codes = prediction.labels == y, np.unique(y, return_inverse=True)[1]
    values = {
        "accuracy": float(correct.mean()),
        "balanced_accuracy": float((np.bincount(codes, correct) / np.bincount(codes)).mean()),
        "log_loss": np.nan,
    }
    if prediction.probabilities is not None:
        if prediction.probabilities.shape != (len(y), len(prediction.classes)):
            raise ValueError(f"predict_proba gave the shape {prediction.probabilities.shape}.")
        of_truth = (prediction.probabilities * (y[:, None] == prediction.classes)).sum(axis=1)
        values["log_loss"] = float(-np.log(np.clip(of_truth, _LEAST_PROBABILITY, 1)).mean())
    return values | {name: metric(y, prediction) for name, metric in extra.items()}
