"""Makes a study's learners from its argument `methods`, in each of the forms that it may take."""

import inspect
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from sklearn.base import is_classifier, is_regressor

from ...errors import InputError, describe_error
from ...methods.boosters import unfitted_copy
from ..imports import Importer, is_import_path
from .learner import INPUTS, Learner, Method, takes_any_keyword
from .named import NAMED, TUNED, known_name
from .searches import make_search
from .tuning import BUDGET, NamedSearch, TunedLearner, with_budget


def make_learners(methods: Any, importer: Importer) -> dict[str, Learner]:
    methods = by_label(methods)
    if not methods or not all(isinstance(label, str) and label.strip() for label in methods):
        raise InputError("A study needs at least one method, and each label must be text.")
    return {label: _make_learner(label, method, importer) for label, method in methods.items()}


def by_label(methods: Any) -> Mapping[str, Any]:
    """Label one method or a list of them, and refuse two of one name. A dict has its labels."""
    if isinstance(methods, Mapping):
        return methods
    if not isinstance(methods, list | tuple):
        methods = [methods]
    labelled = {}
    for method in methods:
        label = label_of(method)
        if label in labelled:
            raise InputError(f"The method {label!r} is listed twice. Give labels in a dict.")
        labelled[label] = method
    return labelled


def label_of(method: Any) -> str:
    """Choose the label of a method that was given without one."""
    if isinstance(method, Method):
        method = method.estimator
    if not isinstance(method, str):
        return type(method).__name__
    if ":" in method:
        return method.rpartition(":")[2]
    name = known_name(method)
    if method.strip().upper() == f"O{name}":  # the paper's O for One-vs-One
        return f"O{name}"
    return name


def _make_learner(label: str, method: Any, importer: Importer) -> Learner:
    if isinstance(method, Method):
        return replace(_make_learner(label, method.estimator, importer), input=method.input)
    if isinstance(method, str):
        method = {"estimator": method}
    try:
        if isinstance(method, Mapping):
            learner = _from_table(label, method, importer)
        elif isinstance(method, type):
            learner = Learner(method())
        else:
            learner = Learner(method)
        _check_is_classifier(label, learner.estimator)
        return replace(learner, estimator=unfitted_copy(learner.estimator))
    except InputError:
        raise
    except Exception as error:  # from the user's class
        raise InputError(f"Cannot make the method {label!r}. {describe_error(error)}") from error


def _check_is_classifier(label: str, estimator: Any) -> None:
    missing = [name for name in ("fit", "predict", "get_params") if not hasattr(estimator, name)]
    if missing == ["predict"] and hasattr(type(estimator), "predict") and is_classifier(estimator):
        return  # a stack shows its predict only once it is fitted
    if missing or (hasattr(estimator, "__sklearn_tags__") and is_regressor(estimator)):
        cause = f"has no {missing[0]}()" if missing else "is a regressor"
        raise InputError(
            f"The method {label!r} {cause}. It must be a scikit-learn classifier, such as a "
            "subclass of ClassifierMixin and BaseEstimator with fit and predict."
        )


def _from_table(label: str, table: Mapping[str, Any], importer: Importer) -> Learner:
    """Make a learner from the keys `estimator`, `input` and `search`. The rest are parameters."""
    parameters = dict(table)
    name = parameters.pop("estimator", None)
    if name is None:
        raise InputError(f"The method {label!r} needs estimator = 'module:Class' or a short name.")
    search = table.get("search")
    # An estimator may have a parameter of its own that is called search.
    has_search = isinstance(search, Mapping) and isinstance(search.get("space"), Mapping)
    if has_search:
        del parameters["search"]

    target = importer.resolve(name) if is_import_path(name) else NAMED[known_name(name)]
    tunes = None if is_import_path(name) else TUNED.get(known_name(name))
    input = "auto"
    if isinstance(target, Method):
        inner = _make_learner(label, target, importer)
        tunes = inner.tunes if isinstance(inner, NamedSearch) else None
        input = inner.input
        target = inner.estimator
    if hasattr(target, "fit") and not isinstance(target, type):
        estimator = unfitted_copy(target)
    else:  # a class, or a function that builds an estimator
        estimator = target(**_pop_arguments(target, name, parameters))
    _check_is_classifier(label, estimator)

    last_step = estimator.steps[-1][1] if hasattr(estimator, "steps") else estimator
    if "input" in parameters and "input" not in last_step.get_params():
        input = Method(estimator, input=parameters.pop("input")).input  # Method checks the value
    budget = parameters.pop(BUDGET, None) if tunes and not has_search else None
    learner = Learner(estimator, dict(table), input)
    full_name = partial(_full_name, learner, label)
    for key, value in parameters.items():
        estimator.set_params(**{full_name(key): value})
    if has_search:
        search = make_search(estimator, table["search"], full_name, importer)
        return replace(learner, estimator=search)
    if not tunes:
        return learner
    if budget is not None:
        estimator = with_budget(estimator, tunes, budget)
    kind = TunedLearner if estimator.scoring is None else NamedSearch
    return kind(estimator, dict(table), input, tunes=tunes)


def _pop_arguments(factory: Any, name: str, parameters: dict[str, Any]) -> dict[str, Any]:
    """Take out of `parameters` those that the class or function called `name` accepts."""
    accepted = inspect.signature(factory).parameters
    takes_all = ":" in name and takes_any_keyword(factory)
    arguments = {}
    for key, value in list(parameters.items()):
        is_ours = key == "input" and value in INPUTS
        if key in accepted or (takes_all and not is_ours):
            arguments[key] = parameters.pop(key)
    return arguments


def _full_name(learner: Learner, label: str, name: str) -> str:
    parameter = learner.parameter(name)
    if parameter is not None:
        return parameter
    if name == "search":
        raise InputError("A search needs a space, as in search = { space = { C = [1, 10] } }.")
    raise learner.unknown_parameter(label, name)
