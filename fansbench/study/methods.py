"""The classifiers of a study, from names, objects or import paths."""

import inspect
import warnings
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

from sklearn.base import clone, is_classifier, is_regressor
from sklearn.model_selection import GridSearchCV, ParameterGrid
from sklearn.pipeline import Pipeline

from ..classifiers.base import checked_parameters
from ..classifiers.boosted.estimator import BoostedFANSClassifier
from ..classifiers.boosted.problem import checked_max_pairs
from ..classifiers.estimators import (
    BUILT_IN_TYPES,
    AODEFANSClassifier,
    FANSClassifier,
)
from ..errors import InputError, describe_error, unknown
from ..methods.boosters import library_of, set_worker_defaults, unfitted_copy
from ..methods.structure import components, has_own_code
from .imports import Importer, is_import_path
from .named import NAMED, OPTIONAL, known_name
from .searches import make_search

BUILT_IN_PARAMETERS = ("L", *AODEFANSClassifier().get_params())
_INPUTS = ("auto", "raw", "encoded")


@dataclass(frozen=True)
class Method:
    """A classifier for a `Study`, with the input that it is to receive.

    Parameters
    ----------
    estimator : classifier or str
        A scikit-learn classifier, or the name of a built-in one.
    input : {"auto", "raw", "encoded"}, default="auto"
        "raw" is the data as it is, with its missing values and text.
        "encoded" is all numbers, filled and encoded from the training rows. "auto", which a bare
        classifier gets too, is the least changed form that it can take.

    Examples
    --------
    >>> import pandas as pd
    >>> from fansbench import Method, Study
    >>> X = pd.DataFrame({"colour": ["red", "red", "blue", None] * 10})
    >>> methods = {"auto": "boosting", "encoded": Method("boosting", input="encoded")}
    >>> study = Study((X, [0, 0, 1, 1] * 10), methods=methods, repetitions=1)
    >>> list(study.cell(classifier="auto").X_train)
    ['colour']
    >>> sorted(study.cell(classifier="encoded").X_train)
    ['colour=(missing)', 'colour=blue', 'colour=red']
    """

    estimator: Any
    _: KW_ONLY
    input: str = "auto"

    def __post_init__(self) -> None:
        if self.input not in _INPUTS:
            raise unknown("input", self.input, _INPUTS)


@dataclass(frozen=True)
class Learner:
    """A method of a design: its estimator, checked, and how it is to be treated."""

    estimator: Any
    written: Any = None  # as a study file would give it, or None for an object
    input: str = "auto"

    @property
    def is_paper_method(self) -> bool:
        return type(self.estimator) in BUILT_IN_TYPES  # a subclass may do anything

    @property
    def is_users(self) -> bool:
        """Whether it may depend on anything but this package and its dependencies."""
        if self.is_paper_method or self.written is None:
            return not self.is_paper_method
        name = self.written["estimator"]
        return is_import_path(name) or known_name(name) in OPTIONAL

    def parameter(self, name: str) -> str | None:
        """The estimator's own name for a parameter; a pipeline's last step needs no prefix."""
        if isinstance(search := self.estimator, GridSearchCV) and name not in search.get_params():
            inner = Learner(search.estimator).parameter(name)
            if inner and any(inner in each for each in ParameterGrid(search.param_grid).param_grid):
                raise InputError(f"The search chooses {name!r} itself, so it cannot be set.")
            return inner and f"estimator__{inner}"
        last = f"{self.estimator.steps[-1][0]}__" if hasattr(self.estimator, "steps") else ""
        parameters = self.estimator.get_params()
        for candidate in (name, last + name):
            path, separator, own = candidate.rpartition("__")
            owner = parameters.get(path) if path else self.estimator
            if own == "L" and candidate not in parameters and isinstance(owner, FANSClassifier):
                candidate = f"{path}{separator}n_splits"
            if candidate in parameters or (library_of(owner) and _booster_takes(owner, own)):
                return candidate
        return None

    def configured(self, parameters: dict[str, Any]) -> Any:
        # Copying the values too keeps nested parameters from changing an object in the grid.
        estimator = unfitted_copy(self.estimator)
        estimator.set_params(**clone(parameters, safe=False))
        set_worker_defaults(estimator)
        for each in components(estimator):
            # joblib cannot hash code that travels by value, and would not see it change.
            if isinstance(each, Pipeline) and each.memory is not None and has_own_code(each):
                each.memory = None
        return estimator

    def check(self, label: str, parameters: dict[str, Any]) -> None:
        """Refuse the bad parameters of our own methods now, and not in each of their cells."""
        try:
            if self.is_paper_method:
                checked_parameters(self.configured({"random_state": 0} | parameters))
            elif type(self.estimator) is BoostedFANSClassifier:
                checked_max_pairs(self.configured(parameters))
        except ValueError as error:
            raise InputError(f"{label}: {error}") from error

    def unknown_parameter(self, label: str, name: str) -> InputError:
        names = list(self.estimator.get_params())
        names += inspect.signature(type(self.estimator)).parameters
        short = [each.rpartition("__")[2] for each in names]
        return unknown(f"parameter of {label}", name, dict.fromkeys(short + names))


def _booster_takes(booster: Any, name: str) -> bool:
    """Their `get_params` omits what was not given."""
    accepted = inspect.signature(type(booster)).parameters
    open_ended = any(each.kind is each.VAR_KEYWORD for each in accepted.values())
    if open_ended and name not in accepted:
        warnings.warn(
            f"{type(booster).__name__} accepts any name, so check the spelling of {name!r}.",
            stacklevel=1,
        )
    return open_ended or name in accepted


def label_of(name: Any) -> str:
    """The label of a method that was given in a list."""
    name = name.estimator if isinstance(name, Method) else name
    if not isinstance(name, str):
        return type(name).__name__
    if ":" in name:
        return name.rpartition(":")[2]
    known = known_name(name)
    return name.strip().upper() if name.strip().upper() == f"O{known}" else known


def by_label(listed: Any) -> dict[str, Any]:
    """Label the methods of a list, and refuse two of one name."""
    labelled = {}
    for method in listed if isinstance(listed, list | tuple) else [listed]:
        label = label_of(method)
        if label in labelled:
            raise InputError(f"The method {label!r} is listed twice. Give labels in a dict.")
        labelled[label] = method
    return labelled


def make_learners(given: Any, importer: Importer) -> dict[str, Learner]:
    if not isinstance(given, Mapping):
        given = by_label(given)
    if not given or not all(isinstance(label, str) and label.strip() for label in given):
        raise InputError("A study needs one method at least, each labelled with text.")
    return {label: _make_learner(label, each, importer) for label, each in given.items()}


def _make_learner(label: str, given: Any, importer: Importer) -> Learner:
    if isinstance(given, Method):
        return replace(_make_learner(label, given.estimator, importer), input=given.input)
    written = {"estimator": given} if isinstance(given, str) else given
    try:
        if isinstance(written, Mapping):
            learner = _from_table(label, written, importer)
        else:
            learner = Learner(given() if isinstance(given, type) else given)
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
    parameters = dict(table)
    search = parameters.pop("search") if _is_search_table(table.get("search")) else None
    if (name := parameters.pop("estimator", None)) is None:
        raise InputError(f"The method {label!r} needs estimator = 'module:Class' or a short name.")
    made = importer.resolve(name) if is_import_path(name) else NAMED[known_name(name)]
    requested = "auto"
    if isinstance(made, Method):
        made, requested = _make_learner(label, made, importer).estimator, made.input
    if not isinstance(made, type) and hasattr(made, "fit"):
        estimator = unfitted_copy(made)
    else:  # a class, or a function that builds an estimator
        accepted = inspect.signature(made).parameters
        open_ended = any(each.kind is each.VAR_KEYWORD for each in accepted.values())
        own = [key for key in parameters if key != "input" or parameters[key] not in _INPUTS]
        taken = [
            key
            for key in parameters
            if key in accepted or (open_ended and ":" in name and key in own)
        ]
        estimator = made(**{key: parameters.pop(key) for key in taken})
    _check_is_classifier(label, estimator)
    last = estimator.steps[-1][1] if hasattr(estimator, "steps") else estimator
    if "input" in parameters and "input" not in last.get_params():
        requested = Method(estimator, input=parameters.pop("input")).input
    learner = Learner(estimator, dict(table), requested)

    def own_name(key: str) -> str:
        if (parameter := learner.parameter(key)) is not None:
            return parameter
        if key == "search":
            raise InputError("A search needs a space, as in search = { space = { C = [1, 10] } }.")
        raise learner.unknown_parameter(label, key)

    for key, value in parameters.items():
        estimator.set_params(**{own_name(key): value})
    if search is None:
        return learner
    return replace(learner, estimator=make_search(estimator, search, own_name, importer))


def _is_search_table(value: Any) -> bool:
    """An estimator may have a parameter of its own that is called search."""
    return isinstance(value, Mapping) and isinstance(value.get("space"), Mapping)
