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
from ..labels import direction_of
from .built_in import NAMED
from .metric import (
    DECISIONS,
    LABELS,
    MODEL,
    PROBABILITIES,
    TRUE_PROBABILITIES,
    Metric,
    is_from_sklearn,
)

_RESPONSES = {"predict": LABELS, "predict_proba": PROBABILITIES, "decision_function": DECISIONS}


def metric_names() -> list[str]:
    return [*NAMED, *get_scorer_names()]


def interpret(original: Any) -> tuple[str | None, Metric]:
    """Give the default name and the `Metric` of a name, a scorer or a function."""
    if isinstance(original, str):
        name = original.lower()
        if name not in metric_names():
            raise unknown("metric", original, [*metric_names(), "log_loss"])
        if name in NAMED:
            return name, replace(NAMED[name], original=name)
        return name, replace(_from_callable(get_scorer(name)), original=name)
    if not callable(original):
        raise InputError(f"A metric must be a name, a scorer or a function, not {original!r}.")
    metric = _with_parameters(_from_callable(original))
    function, _ = without_partial(metric.function)
    default_name = getattr(function, "__name__", None)
    if default_name and metric.sign < 0:
        default_name = f"neg_{default_name}"
    return default_name, replace(metric, original=original)


def sklearn_metric(path: str) -> Any:
    """Give the public function that "sklearn.metrics:name" means, or None. Nothing is imported."""
    module, _, name = path.partition(":")
    if module == "sklearn.metrics" and name in sklearn.metrics.__all__:
        return getattr(sklearn.metrics, name)
    return None


def _from_callable(function: Callable[..., Any]) -> Metric:
    return _from_scorer(function) or _from_function(function)


def _with_parameters(metric: Metric) -> Metric:
    """Note what a user's function asks for beyond the data, and has not been given.

    scikit-learn's get nothing, since their `beta` or `k` is not that of a simulation.
    """
    function, keywords = without_partial(metric.function)
    if is_from_sklearn(function):
        return metric
    given = {*keywords, *metric.keywords, "truth" if metric.of_model else "pos_label"}
    further = list(inspect.signature(function).parameters.values())[3 if metric.of_model else 2 :]
    parameters = {
        parameter.name: parameter.default is not parameter.empty
        for parameter in further
        if parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
        and parameter.name not in given
    }
    if "true_probabilities" in parameters and not metric.of_model:
        del parameters["true_probabilities"]
        metric = replace(metric, needs=TRUE_PROBABILITIES, has_positive_class=True)
    return replace(metric, parameters=parameters)


def _from_scorer(scorer: Any) -> Metric | None:
    """Take apart a scorer from `make_scorer`. Give None for anything else.

    Only this function reads scikit-learn's private fields, so pyproject.toml bounds its version.
    The public interface is just the call. That cannot be told the positive class, or the classes
    that the test rows lack, and it does not say which response it needs or which way is better.
    """
    if not hasattr(scorer, "_score_func"):
        return None
    fields = vars(scorer)
    methods = fields["_response_method"]
    if isinstance(methods, str):
        methods = [methods]
    for method in methods:
        if method not in _RESPONSES:
            raise InputError(f"{scorer!r} needs {method}, which metrics do not get.")
    responses = tuple(_RESPONSES[method] for method in methods)
    function, keywords = without_partial(fields["_score_func"])
    metric = _of_responses(function, responses, keywords | fields["_kwargs"])
    sign = fields["_sign"]
    # A scorer is maximised, unless it is a loss that was made without greater_is_better=False.
    is_loss = metric.higher_is_better is False
    return replace(metric, sign=sign, higher_is_better=sign < 0 or not is_loss)


def _from_function(user_function: Callable[..., Any]) -> Metric:
    try:
        signature = inspect.signature(user_function)
        if _takes_model(signature):
            return Metric(user_function, (MODEL,), takes_truth="truth" in signature.parameters)
        if is_from_sklearn(without_partial(user_function)[0]):
            signature.bind("y_true", "y_pred")
        signature.bind_partial("y_true", "y_pred")
    except (TypeError, ValueError) as error:
        name = getattr(user_function, "__name__", user_function)
        raise InputError(
            f"The metric {name} must be a function of two arguments, f(y_true, y_pred), or "
            f"f(estimator, X_test, y_test[, truth]), or a scorer from make_scorer: {error}."
        ) from error
    arguments = list(signature.parameters)
    second_argument = arguments[1] if len(arguments) > 1 else ""
    function, keywords = without_partial(user_function)
    if is_from_sklearn(function):
        return _of_responses(function, _sklearn_responses(function, second_argument), keywords)
    if re.search(r"score|prob|^p$", second_argument):
        return _of_responses(function, (PROBABILITIES,), keywords)
    return Metric(user_function, (LABELS,))


def _takes_model(signature: inspect.Signature) -> bool:
    """Say whether a function is f(estimator, X, y, ...), and not f(y_true, y_pred, ...)."""
    first_argument = next(iter(signature.parameters), "")
    if first_argument.startswith("y"):
        return False
    positional = [
        parameter
        for parameter in signature.parameters.values()
        if parameter.kind in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD)
    ]
    if len(positional) < 3:
        takes_any = any(p.kind is p.VAR_POSITIONAL for p in signature.parameters.values())
        return first_argument == "estimator" and takes_any
    return first_argument == "estimator" or positional[2].default is inspect.Parameter.empty


def _sklearn_responses(function: Any, second_argument: str) -> tuple[str, ...]:
    # By the function's own name too, since versions before 1.8 call log_loss's argument y_pred.
    if re.search("log_loss|brier", function.__name__) or "prob" in second_argument:
        return (PROBABILITIES,)
    if second_argument == "y_score":
        return (PROBABILITIES, DECISIONS)
    if second_argument == "pred_decision":
        return (DECISIONS,)
    return (LABELS,)


def _of_responses(function: Any, responses: tuple[str, ...], keywords: dict[str, Any]) -> Metric:
    """Make a metric, and find whether it is about one class, and how it is told which."""
    parameters = inspect.signature(function).parameters
    defaults = {
        name: parameter.default
        for name, parameter in parameters.items()
        if parameter.default is not parameter.empty
    }
    takes_scores = responses != (LABELS,)
    takes_pos_label = "pos_label" in parameters or "pos_label" in keywords
    metric = Metric(function, responses, keywords, takes_pos_label=takes_pos_label)
    if not is_from_sklearn(function):
        if "pos_label" in defaults:  # the user wrote this default, so it is meant
            keywords = {"pos_label": defaults["pos_label"], **keywords}
        return replace(
            metric, keywords=keywords, has_positive_class=takes_pos_label or takes_scores
        )

    average = (defaults | keywords).get("average", "binary")
    is_averaged = not takes_scores and average != "binary"
    # These have no pos_label, and yet change when the classes are swapped.
    is_asymmetric = "likelihood_ratio" in function.__name__ or keywords.get("max_fpr") is not None
    return replace(
        metric,
        higher_is_better=direction_of(function.__name__),
        takes_labels=takes_scores and "labels" in parameters and "labels" not in keywords,
        has_positive_class=(takes_pos_label and not is_averaged) or is_asymmetric,
    )


def without_partial(function: Any) -> tuple[Any, dict[str, Any]]:
    """Give the function within a `partial`, and the keywords that it sets."""
    if isinstance(function, partial) and not function.args:
        inner, keywords = without_partial(function.func)
        return inner, keywords | function.keywords
    return function, {}
