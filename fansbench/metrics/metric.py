"""Defines a metric, and scores a prediction or a fitted model with it."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import roc_auc_score

from ..labels import find_class, is_storable_name
from ..randomness import seed_global_generators
from .prediction import LabelledPrediction, Prediction

# The responses that a metric can ask for. All but the last are attributes of a Prediction.
LABELS = "labels"
PROBABILITIES = "probabilities"
DECISIONS = "decisions"
MODEL = "the fitted model"


@dataclass(frozen=True)
class Metric:
    """A function that scores a method, and how it is to be called."""

    function: Callable[..., Any]
    responses: tuple[str, ...]  # it gets the first of these that the method gives
    keywords: Mapping[str, Any] = field(default_factory=dict)
    sign: int = 1  # -1 for scikit-learn's neg_ scorers
    higher_is_better: bool | None = None  # None if that is not known
    takes_prediction: bool = False  # as our own do, which choose their response themselves
    takes_pos_label: bool = False  # it can be told the positive class
    takes_labels: bool = False  # the classes of its columns, as the test rows may lack one
    takes_truth: bool = False  # the relevant features, for a metric of the model
    has_positive_class: bool = False  # on two classes, its value depends on which is positive
    positive: Any = None  # in place of the study's, as `score` may have been given another
    original: Any = None  # the name, function or scorer that the study named
    written: str | None = None  # as a study file would give it, if one can

    def __post_init__(self) -> None:
        if self.takes_prediction and self.has_positive_class:
            raise TypeError("A metric of the whole Prediction is never told the positive class.")

    @property
    def is_users(self) -> bool:
        """Whether the function is neither ours nor scikit-learn's."""
        is_ours = str(getattr(self.function, "__module__", "")).startswith(__package__)
        return not (is_ours or is_from_sklearn(self.function))

    @property
    def of_model(self) -> bool:
        return self.responses == (MODEL,)

    def positive_class(self, classes: NDArray[Any], study_positive: Any) -> Any:
        """Find the class that the metric is about. Give None if it is about no single one."""
        if not self.has_positive_class or len(classes) != 2:
            return None
        for wanted in (self.keywords.get("pos_label"), self.positive):
            if wanted is not None:
                return find_class(classes, wanted)
        return find_class(classes, study_positive)

    def needs_decisions(self, has_probabilities: bool) -> bool:
        if has_probabilities:
            return self.responses[0] == DECISIONS
        return DECISIONS in self.responses

    def __call__(self, y: NDArray[Any], prediction: Prediction, study_positive: Any) -> float:
        """Score a prediction. Give NaN if the method lacks the response that the metric needs."""
        if self.takes_prediction:
            return float(self.function(y, prediction))
        classes = prediction.classes
        available = [name for name in self.responses if getattr(prediction, name) is not None]
        if not available:
            return np.nan
        if self.function is roc_auc_score and available == [DECISIONS] and len(classes) > 2:
            return np.nan  # for several classes, it takes only probabilities

        response = available[0]
        y_pred = getattr(prediction, response)
        positive = self.positive_class(classes, study_positive)
        if response != LABELS and len(classes) == 2:
            column = 1 if positive is None else classes.tolist().index(positive)
            y_pred = y_pred[:, column]

        keywords = dict(self.keywords)
        if positive is not None and self.takes_pos_label:
            keywords["pos_label"] = positive
        elif positive is not None and not self.is_users:
            # The function cannot be told the positive class, so that class becomes 1.
            classes = np.arange(2)
            y = (y == positive).astype(int)
            if response == LABELS:
                y_pred = (y_pred == positive).astype(int)
        if self.takes_labels:
            keywords["labels"] = classes.copy()

        try:
            # The function gets copies, which it may write to.
            return self.sign * float(self.function(y.copy(), y_pred.copy(), **keywords))
        except ValueError:
            if self.is_users or len(np.unique(y)) == len(classes):
                raise
            return np.nan  # scikit-learn's are undefined where the test rows lack a class


def score_prediction(
    metrics: Mapping[str, Metric], tested: LabelledPrediction, positive: Any
) -> dict[str, float]:
    """Compute some metrics of a prediction. `positive` is the study's positive class, or None."""
    values = {}
    for name, metric in metrics.items():
        if not metric.takes_prediction:
            seed_global_generators(tested.seed)  # for each, so that none depends on another
        with _noting_metric(name):
            values[name] = metric(tested.y, tested.prediction, positive)
    return values


def score_model(
    name: str, metric: Metric, model: Any, X: Any, y: Any, truth: Any
) -> dict[str, float]:
    """Compute a metric of a fitted model. The values of a dict are named `metric.key`."""
    with _noting_metric(name):
        keywords = {}
        if metric.takes_truth and truth is not None:
            keywords["truth"] = deepcopy(truth)
        result = metric.function(model, deepcopy(X), y.copy(), **keywords)
        if not isinstance(result, Mapping):
            return {name: float(result)}
        if not result:
            return {name: np.nan}
        for key in map(str, result):
            if not is_storable_name(key) or key.startswith(" "):
                raise ValueError(f"The key {key!r} cannot name a variable of the results.")
        return {f"{name}.{key}": float(value) for key, value in result.items()}


@contextlib.contextmanager
def _noting_metric(name: str) -> Iterator[None]:
    """Add the metric's name to any error."""
    try:
        yield
    except Exception as error:
        error.add_note(f"(In the metric {name}.)")
        raise


def is_from_sklearn(function: Any) -> bool:
    return str(getattr(function, "__module__", "")).startswith("sklearn.")
