"""Defines fansbench's own metrics.

To add one, write a function and a line in `NAMED`, under a name in lower case.

- If it treats all classes alike, it is `function(y, prediction)`, and the line uses
  `of_prediction`. It must not write to its arguments, which other metrics share.
- If it is about the positive class, as specificity is, it is `function(y, y_pred)`, and the line
  is `Metric(function, (LABELS,), higher_is_better=True, has_positive_class=True)`. With two
  classes, it gets 1 for the positive one and 0 for the other. With more, it gets them as they
  are, and should raise ValueError.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import f1_score, roc_auc_score

from .coefficients import coefficient_error
from .metric import (
    COEFFICIENTS,
    DECISIONS,
    LABELS,
    MODEL,
    PROBABILITIES,
    TRUE_PROBABILITIES,
    Metric,
)
from .prediction import Prediction, hits, log_losses
from .selection import selection


def accuracy(y: NDArray[Any], prediction: Prediction) -> float:
    return float(hits(y, prediction).mean())


def log_loss(y: NDArray[Any], prediction: Prediction) -> float:
    return float(log_losses(y, prediction).mean())


def balanced_accuracy(y: NDArray[Any], prediction: Prediction) -> float:
    _, codes = np.unique(y, return_inverse=True)
    recalls = np.bincount(codes, hits(y, prediction)) / np.bincount(codes)
    return float(recalls.mean())


def f1_macro(y: NDArray[Any], prediction: Prediction) -> float:
    return float(f1_score(y, prediction.labels, average="macro", zero_division=0))


def roc_auc(y: NDArray[Any], prediction: Prediction) -> float:
    """Average the area of each class against the rest, over the classes of the test rows."""
    tested_classes = np.unique(y)
    if prediction.scores is None or len(tested_classes) < 2:
        return np.nan
    scores = dict(zip(prediction.classes, prediction.scores.T, strict=True))
    areas = [roc_auc_score(y == label, scores[label]) for label in tested_classes]
    return float(np.mean(areas))


def tabarena_error(y: NDArray[Any], prediction: Prediction) -> float:
    """Compute 1 - AUC if the data has two classes, and else the log loss, as TabArena does."""
    if len(prediction.classes) == 2:
        return 1 - roc_auc(y, prediction)
    return log_loss(y, prediction)


def probability_error(y: NDArray[Any], prediction: Prediction) -> float:
    """Average the total variation distance to the true probabilities: of two classes, |p̂ − p|."""
    if prediction.probabilities is None:
        return np.nan
    differences = prediction.probabilities - np.asarray(prediction.true_probabilities)
    return float(abs(differences).sum(axis=1).mean() / 2)


def excess_risk(y: NDArray[Any], prediction: Prediction) -> float:
    """Average how much likelier each prediction is to be wrong than that of the Bayes rule."""
    true = np.asarray(prediction.true_probabilities)
    of_predicted_class = true[np.arange(len(y)), prediction.codes]
    return float((true.max(axis=1) - of_predicted_class).mean())


def of_prediction(function: Any, *responses: str, higher_is_better: bool) -> Metric:
    """Make a metric of `function(y, prediction)`, which reads the first response that there is."""
    return Metric(function, responses, higher_is_better=higher_is_better, takes_prediction=True)


def _against_true_probabilities(function: Any, response: str) -> Metric:
    metric = of_prediction(function, response, higher_is_better=False)
    return replace(metric, needs=TRUE_PROBABILITIES)


# The metrics that a study can name. They win over scikit-learn's scorers of the same name.
NAMED = {
    "roc_auc": of_prediction(roc_auc, PROBABILITIES, DECISIONS, higher_is_better=True),
    "f1_macro": of_prediction(f1_macro, LABELS, higher_is_better=True),
    "tabarena_error": of_prediction(
        tabarena_error, PROBABILITIES, DECISIONS, higher_is_better=False
    ),
    "selection": Metric(selection, (MODEL,), takes_truth=True),
    "probability_error": _against_true_probabilities(probability_error, PROBABILITIES),
    "excess_risk": _against_true_probabilities(excess_risk, LABELS),
    "coefficient_error": Metric(
        coefficient_error,
        (MODEL,),
        higher_is_better=False,
        takes_truth=True,
        needs=COEFFICIENTS,
        has_positive_class=True,
    ),
}

# Every cell has the rest. Those in BY_ROW are a mean over rows, so a single row has a value.
BY_ROW = {"accuracy": hits, "log_loss": log_losses}
SCORES = {
    "accuracy": of_prediction(accuracy, LABELS, higher_is_better=True),
    "balanced_accuracy": of_prediction(balanced_accuracy, LABELS, higher_is_better=True),
    "log_loss": of_prediction(log_loss, PROBABILITIES, higher_is_better=False),
}
STANDARD = {name: metric for name, metric in SCORES.items() if name not in BY_ROW}
