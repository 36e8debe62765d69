"""The metrics that every cell has, and the two further ones that are our own."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import f1_score, roc_auc_score

from .prediction import Prediction

_LEAST_PROBABILITY = 1e-15


def hits(y: NDArray[Any], prediction: Prediction) -> NDArray[Any]:
    return np.asarray(prediction.labels == y)


def log_losses(y: NDArray[Any], prediction: Prediction) -> NDArray[Any]:
    if prediction.probabilities is None:
        return np.full(len(y), np.nan)
    of_truth = (prediction.probabilities * (y[:, None] == prediction.classes)).sum(axis=1)
    return np.asarray(-np.log(np.clip(of_truth, _LEAST_PROBABILITY, 1)))


# The metrics that are a mean over rows, and so mean something on a single one.
BY_ROW = {"accuracy": hits, "log_loss": log_losses}


def balanced_accuracy(y: NDArray[Any], prediction: Prediction) -> float:
    codes = np.unique(y, return_inverse=True)[1]
    return float((np.bincount(codes, hits(y, prediction)) / np.bincount(codes)).mean())


def f1_macro(y: NDArray[Any], prediction: Prediction) -> float:
    return float(f1_score(y, prediction.labels, average="macro", zero_division=0))


def roc_auc(y: NDArray[Any], prediction: Prediction) -> float:
    """The mean over the test classes of each against the rest."""
    scores, present = prediction.scores, np.unique(y)
    if scores is None or len(present) < 2:
        return np.nan
    by_class = dict(zip(prediction.classes, scores.T, strict=True))
    return float(np.mean([roc_auc_score(y == label, by_class[label]) for label in present]))
