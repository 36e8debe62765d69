"""Works out what a name, a scorer or a function means as a metric."""

import inspect
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import sklearn.metrics
from sklearn.metrics import get_scorer, get_scorer_names

from ..errors import InputError, unknown
from . import built_in
from .metric import DECISIONS, LABELS, MODEL, PROBABILITIES, Metric, is_from_sklearn
from .selection import selection

NAMED = {
    "roc_auc": Metric(built_in.roc_auc, (PROBABILITIES, DECISIONS), takes_prediction=True),
    "f1_macro": Metric(built_in.f1_macro, (LABELS,), takes_prediction=True),
    "selection": Metric(selection, (MODEL,), takes_truth=True),
}
# Every cell has these, beside the means over rows.
STANDARD = {
    "balanced_accuracy": Metric(built_in.balanced_accuracy, (LABELS,), takes_prediction=True)
}
_BY_METHOD = {"predict": LABELS, "predict_proba": PROBABILITIES, "decision_function": DECISIONS}


def interpret(given: Any) -> tuple[str | None, Metric]:
    """The metric, after the name that it gets unless the study gives it one."""
    if isinstance(given, str):
        name = given.lower()
        if name not in (names := dict.fromkeys([*NAMED, *get_scorer_names()])):
            raise unknown("metric", given, [*names, "log_loss"])
        return name, replace(NAMED.get(name) or _from_scorer(get_scorer(name)), given=name)
    if not callable(given):
        raise InputError(f"A metric must be a name, a scorer or a function, not {given!r}.")
    metric = _from_scorer(given) if hasattr(given, "_score_func") else _from_function(given)
    function_name = getattr(_unwrapped(metric.function)[0], "__name__", None)
    prefix = "neg_" if metric.sign < 0 else ""
    return function_name and prefix + function_name, replace(metric, given=given)


def sklearn_metric(path: str) -> Any:
    """Give the public function that "sklearn.metrics:name" means, or None. Nothing is imported."""
    module, _, name = path.partition(":")
    if module == "sklearn.metrics" and name in sklearn.metrics.__all__:
        return getattr(sklearn.metrics, name)
    return None


def _unwrapped(function: Any) -> tuple[Any, dict[str, Any]]:
    if isinstance(function, partial) and not function.args:
        inner, keywords = _unwrapped(function.func)
        return inner, keywords | function.keywords
    return function, {}


def _from_scorer(scorer: Any) -> Metric:
    state = vars(scorer)  # scikit-learn has no public way to take a scorer apart
    methods = state["_response_method"]
    methods = [methods] if isinstance(methods, str) else methods
    if unusable := set(methods) - set(_BY_METHOD):
        raise InputError(f"{scorer!r} needs {unusable.pop()}, which metrics do not get.")
    function, keywords = _unwrapped(state["_score_func"])
    responses = tuple(_BY_METHOD[each] for each in methods)
    return replace(
        _with_sides(function, responses, keywords | state["_kwargs"]), sign=state["_sign"]
    )


def _can_take(signature: inspect.Signature, *arguments: str, **keywords: str) -> bool:
    try:
        signature.bind(*arguments, **keywords)
    except TypeError:
        return False
    return True


def _of_model(given: Callable[..., Any]) -> Metric | None:
    signature = inspect.signature(given)
    first, takes_truth = next(iter(signature.parameters), ""), "truth" in signature.parameters
    if first.startswith("y") or (_can_take(signature, "y", "p") and first != "estimator"):
        return None
    if _can_take(signature, "estimator", "X", "y", **{"truth": ""} if takes_truth else {}):
        return Metric(given, (MODEL,), takes_truth=takes_truth)
    return None


def _from_function(given: Callable[..., Any]) -> Metric:
    try:
        if metric := _of_model(given):
            return metric
        second = list(inspect.signature(given).bind("y_true", "y_pred").signature.parameters)[1:2]
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The metric {getattr(given, '__name__', given)} must be a function of two arguments, "
            "f(y_true, y_pred), or f(estimator, X_test, y_test[, truth]), or a scorer from "
            f"make_scorer: {error}."
        ) from error
    function, keywords = _unwrapped(given)
    if not is_from_sklearn(function):
        if re.search(r"score|prob|^p$", "".join(second)):
            return _with_sides(function, (PROBABILITIES,), keywords)
        return Metric(given, (LABELS,))
    responses: tuple[str, ...] = (LABELS,)
    # By the function's own name too, since versions before 1.8 call log_loss's argument y_pred.
    if re.search("log_loss|brier", function.__name__) or "prob" in second[0]:
        responses = (PROBABILITIES,)
    elif second == ["y_score"]:
        responses = (PROBABILITIES, DECISIONS)
    elif second == ["pred_decision"]:
        responses = (DECISIONS,)
    return _with_sides(function, responses, keywords)


def _with_sides(function: Any, responses: tuple[str, ...], keywords: dict[str, Any]) -> Metric:
    """Finds whether the function is about one class, and how it is told which."""
    accepted = inspect.signature(function).parameters
    defaults = {
        name: each.default for name, each in accepted.items() if each.default is not each.empty
    }
    takes_pos_label = "pos_label" in accepted or "pos_label" in keywords
    if not is_from_sklearn(function):
        if "pos_label" in defaults:  # the user wrote this default, so it is meant
            keywords = {"pos_label": defaults["pos_label"], **keywords}
        return Metric(
            function,
            responses,
            keywords,
            takes_pos_label=takes_pos_label,
            one_sided=takes_pos_label or responses != (LABELS,),
        )
    averaged = responses == (LABELS,) and (defaults | keywords).get("average", "binary") != "binary"
    lopsided = "likelihood_ratio" in function.__name__ or keywords.get("max_fpr") is not None
    return Metric(
        function,
        responses,
        keywords,
        takes_pos_label=takes_pos_label,
        takes_labels=responses != (LABELS,) and "labels" in accepted and "labels" not in keywords,
        one_sided=(takes_pos_label and not averaged) or lopsided,
    )
