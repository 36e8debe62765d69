"""The metrics that every cell has, and the two further ones that are our own."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import f1_score, roc_auc_score

from .prediction import Prediction

_LEAST_PROBABILITY = 1e-15


def standard_values(y: NDArray[Any], prediction: Prediction) -> dict[str, float]:
    correct, codes = prediction.labels == y, np.unique(y, return_inverse=True)[1]
    values = {
        "accuracy": float(correct.mean()),
        "balanced_accuracy": float((np.bincount(codes, correct) / np.bincount(codes)).mean()),
        "log_loss": np.nan,
    }
    if prediction.probabilities is not None:
        of_truth = (prediction.probabilities * (y[:, None] == prediction.classes)).sum(axis=1)
        values["log_loss"] = float(-np.log(np.clip(of_truth, _LEAST_PROBABILITY, 1)).mean())
    return values


def f1_macro(y: NDArray[Any], prediction: Prediction) -> float:
    return float(f1_score(y, prediction.labels, average="macro", zero_division=0))


def roc_auc(y: NDArray[Any], prediction: Prediction) -> float:
    """The mean over the test classes of each against the rest."""
    scores = prediction.decisions if prediction.probabilities is None else prediction.probabilities
    present = np.unique(y)
    if scores is None or len(present) < 2 or not np.isin(present, prediction.classes).all():
        return np.nan
    by_class = dict(zip(prediction.classes, scores.T, strict=True))
    return float(np.mean([roc_auc_score(y == label, by_class[label]) for label in present]))
