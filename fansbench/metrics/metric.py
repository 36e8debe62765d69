"""Defines a metric, and scores a prediction or a fitted model with it."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import roc_auc_score

from ..errors import InputError
from ..labels import Label, find_class, find_value, is_storable_name
from ..randomness import seed_global_generators
from .prediction import LabelledPrediction, Prediction

# The responses that a metric can ask for. All but the last are attributes of a Prediction.
LABELS = "labels"
PROBABILITIES = "probabilities"
DECISIONS = "decisions"
MODEL = "the fitted model"

# The true values that a metric can need, as `Data` calls them.
TRUE_PROBABILITIES = "probabilities"
COEFFICIENTS = "coefficients"

OWN_VALUE = ""  # in the dict of one of our metrics, the key of what has the metric's own name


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
    needs: str = ""  # TRUE_PROBABILITIES or COEFFICIENTS, if it cannot do without
    # The parameters that a grid could set, and whether each has a default.
    parameters: Mapping[str, bool] = field(default_factory=dict)
    # What it gets at each label of the dimensions that it depends on.
    grid: Mapping[str, Mapping[Label, Mapping[str, Any]]] = field(default_factory=dict)
    point: Mapping[str, Label] = field(default_factory=dict)  # the labels that `at` chose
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

    @property
    def of_rows(self) -> bool:
        """Whether more than the counts of the classes can matter to the score of `majority`."""
        return self.is_users or bool(self.needs)

    @property
    def can_tune(self) -> bool:
        return self.higher_is_better is not None and not self.needs

    @property
    def grid_names(self) -> set[str]:
        """The parameters that the grid sets."""
        at_labels = [values for by_label in self.grid.values() for values in by_label.values()]
        return set().union(*at_labels)

    def at(self, place: Mapping[str, Any]) -> "Metric":
        """Make a copy that has its grid values at a place."""
        if not self.grid:
            return self
        keywords = dict(self.keywords)
        point = {}
        for dimension, by_label in self.grid.items():
            labels = list(by_label)
            point[dimension] = labels[find_value(dimension, place[dimension], labels)]
            keywords |= deepcopy(by_label[point[dimension]])  # the function may write to them
        return replace(self, keywords=keywords, grid={}, point=point)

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
        if self.needs and prediction.true_probabilities is None:
            raise InputError(
                "No true probabilities were kept with them. If the data has any, add the metric "
                "to the study, and run that again."
            )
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
        columns: int | slice = slice(None)
        if len(classes) == 2:
            columns = 1 if positive is None else classes.tolist().index(positive)
        if response != LABELS:
            y_pred = y_pred[:, columns]

        keywords = dict(self.keywords)
        if self.needs:
            keywords["true_probabilities"] = np.array(prediction.true_probabilities)[:, columns]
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
        keywords = dict(metric.keywords)
        if metric.takes_truth and truth is not None:
            keywords["truth"] = deepcopy(truth)
        result = metric.function(model, deepcopy(X), y.copy(), **keywords)
        if not isinstance(result, Mapping):
            return {name: float(result)}
        if not result:
            return {name: np.nan}
        values = {}
        for key, value in zip(map(str, result), result.values(), strict=True):
            if metric.is_users and (not is_storable_name(key) or key.startswith(" ")):
                raise ValueError(f"The key {key!r} cannot name a variable of the results.")
            values[name if key == OWN_VALUE else f"{name}.{key}"] = float(value)
        return values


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
