"""A further metric: a function, the response that it takes, and the class that it is about."""

import contextlib
import copy
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import roc_auc_score

from ..labels import direction_of, find_class, is_storable_name
from ..randomness import seed_global_generators
from .prediction import Prediction, Tested

LABELS, PROBABILITIES, DECISIONS = "labels", "probabilities", "decisions"
MODEL = "the fitted model"


@dataclass(frozen=True)
class Metric:
    function: Callable[..., Any]
    responses: tuple[str, ...]  # it gets the first of these that the method gives
    keywords: Mapping[str, Any] = field(default_factory=dict)
    sign: int = 1
    takes_prediction: bool = False  # our own, which choose their response themselves
    takes_pos_label: bool = False
    takes_labels: bool = False  # the classes of its columns, as the test rows may lack one
    takes_truth: bool = False
    one_sided: bool = False  # on two classes, its value depends on which is positive
    positive: Any = None  # in place of the study's, as `score` may have been given another
    given: Any = None  # the name, function or scorer that the study named
    written: str | None = None  # as a study file would give it, if one can

    @property
    def is_users(self) -> bool:
        ours = str(getattr(self.function, "__module__", "")).startswith(__package__)
        return not (ours or is_from_sklearn(self.function))

    @property
    def of_model(self) -> bool:
        return self.responses == (MODEL,)

    @property
    def higher_is_better(self) -> bool | None:
        """A scorer says so itself, and scikit-learn's functions by their names."""
        if self.of_model:
            return None
        if isinstance(self.given, str) or hasattr(self.given, "_score_func"):
            is_loss = (
                is_from_sklearn(self.function) and direction_of(self.function.__name__) is False
            )
            return self.sign < 0 or not is_loss
        return None if self.is_users else direction_of(self.function.__name__)

    def positive_class(self, classes: NDArray[Any], wanted: Any) -> Any:
        """The class that it is about, or None. `wanted` is the study's `positive`."""
        if not self.one_sided or len(classes) != 2:
            return None
        wanted = wanted if self.positive is None else self.positive
        if self.keywords.get("pos_label") is not None:
            wanted = self.keywords["pos_label"]
        return find_class(classes, wanted)

    def needs_decisions(self, has_probabilities: bool) -> bool:
        return DECISIONS in self.responses[: 1 if has_probabilities else None]

    def __call__(self, y: NDArray[Any], prediction: Prediction, wanted: Any) -> float:
        """NaN if the method lacks the response. The function gets copies, which it may spoil."""
        if self.takes_prediction:
            return float(self.function(y, prediction))
        classes, keywords = prediction.classes, dict(self.keywords)
        given = [name for name in self.responses if getattr(prediction, name) is not None]
        if not given or (
            self.function is roc_auc_score and given == [DECISIONS] and classes[2:].size
        ):
            return np.nan
        answer, positive = getattr(prediction, given[0]), self.positive_class(classes, wanted)
        if given[0] != LABELS and len(classes) == 2:
            answer = answer[:, 1 if positive is None else classes.tolist().index(positive)]
        if positive is not None and self.takes_pos_label:
            keywords["pos_label"] = positive
        elif positive is not None and not self.is_users:
            y, classes = (y == positive) * 1, np.arange(2)
            answer = (answer == positive) * 1 if given[0] == LABELS else answer
        if self.takes_labels:
            keywords["labels"] = classes.copy()
        try:
            return self.sign * float(self.function(y.copy(), answer.copy(), **keywords))
        except ValueError:
            if self.is_users or len(np.unique(y)) == len(classes):
                raise
            return np.nan  # scikit-learn's are undefined where the test rows lack a class


@contextlib.contextmanager
def naming_metric(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        error.add_note(metric_note(name))
        raise


def metric_note(name: str) -> str:
    return f"(In the metric {name}.)"


def score_prediction(
    metrics: Mapping[str, Metric], tested: Tested, positive: Any
) -> dict[str, float]:
    values = {}
    for name, metric in metrics.items():
        if not metric.takes_prediction:
            seed_global_generators(tested.seed)  # for each, so that none depends on another
        with naming_metric(name):
            values[name] = metric(tested.y, tested.prediction, positive)
    return values


def score_model(
    name: str, metric: Metric, model: Any, X: Any, y: Any, truth: Any
) -> dict[str, float]:
    """A dict's values are named `metric.key`."""
    with naming_metric(name):
        further = (
            {"truth": copy.deepcopy(truth)} if metric.takes_truth and truth is not None else {}
        )
        value = metric.function(model, copy.deepcopy(X), y.copy(), **further)
        if not isinstance(value, Mapping):
            return {name: float(value)}
        if unusable := [k for k in map(str, value) if not is_storable_name(k) or k[0] == " "]:
            raise ValueError(f"The key {unusable[0]!r} cannot name a variable of the results.")
        return {f"{name}.{key}": float(each) for key, each in value.items()} or {name: np.nan}


def is_from_sklearn(function: Any) -> bool:
    return str(getattr(function, "__module__", "")).startswith("sklearn.")
