"""The classifiers of a study, from names, objects or import paths."""

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from pkgutil import resolve_name
from typing import Any, NamedTuple

from sklearn.base import clone, is_regressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ..classifiers.estimators import AODEFANSClassifier, FANSClassifier, LassoLogisticClassifier
from ..errors import InputError, describe_error, unknown
from ..labels import plain_spelling
from .bayes import BayesClassifier
from .imports import Importer

BUILT_IN_TYPES = (LassoLogisticClassifier, FANSClassifier, AODEFANSClassifier)
BUILT_IN_PARAMETERS = ("L", *AODEFANSClassifier().get_params())


def _rival(path: str, *, scaled: bool = False) -> Any:
    estimator = resolve_name(f"sklearn.{path}")()
    return make_pipeline(StandardScaler(), estimator) if scaled else estimator


NAMED: dict[str, Callable[[], Any]] = {
    "PLR": LassoLogisticClassifier,
    "FANS": FANSClassifier,
    "FANS2": partial(FANSClassifier, include_original=True),
    "AODE-FANS": AODEFANSClassifier,
    "AODE-FANS2": partial(AODEFANSClassifier, include_original=True),
    "Bayes": BayesClassifier,
    "forest": partial(_rival, "ensemble:RandomForestClassifier"),
    "boosting": partial(_rival, "ensemble:HistGradientBoostingClassifier"),
    "svm": partial(_rival, "svm:SVC", scaled=True),
    "naive-bayes": partial(_rival, "naive_bayes:GaussianNB"),
    "knn": partial(_rival, "neighbors:KNeighborsClassifier", scaled=True),
}


class Method(NamedTuple):
    estimator: Any
    written: Any  # as a study file would give it, or None for an object

    @property
    def built_in(self) -> bool:
        return type(self.estimator) in BUILT_IN_TYPES  # a subclass may do anything

    def parameter(self, name: str) -> str | None:
        """The estimator's own name for a parameter; a pipeline's last step needs no prefix."""
        last = f"{self.estimator.steps[-1][0]}__" if hasattr(self.estimator, "steps") else ""
        candidates = ["n_splits"] if self.built_in and name == "L" else [name, last + name]
        return next((each for each in candidates if each in self.estimator.get_params()), None)

    def configured(self, parameters: dict[str, Any]) -> Any:
        # Cloning the values too keeps nested parameters from changing an object in the grid.
        return clone(self.estimator).set_params(**clone(parameters, safe=False))

    def check(self, label: str, parameters: dict[str, Any]) -> None:
        """Refuse a built-in method's bad parameters now, and not in each of its cells."""
        try:
            if self.built_in:
                self.configured(parameters)._method()
        except ValueError as error:
            raise InputError(f"{label}: {error}") from error

    def unknown_parameter(self, label: str, name: str) -> InputError:
        names = list(self.estimator.get_params())
        short = [each.rpartition("__")[2] for each in names]
        return unknown(f"parameter of {label}", name, dict.fromkeys(short + names))


def _known_name(name: str) -> str:
    for known in NAMED:
        if plain_spelling(name.replace("_", "-")) == known.upper():
            return known
    raise unknown("method", name, NAMED)


def label_of(name: Any) -> str:
    """The label of a method that was given in a list."""
    if not isinstance(name, str):
        return type(name).__name__
    if ":" in name:
        return name.rpartition(":")[2]
    known = _known_name(name)
    return name.strip().upper() if name.strip().upper() == f"O{known}" else known


def make_method(label: str, given: Any, importer: Importer) -> Method:
    written = {"estimator": given} if isinstance(given, str) else given
    try:
        if isinstance(written, Mapping):
            method = Method(_from_table(label, written, importer), dict(written))
        else:
            method = Method(given() if isinstance(given, type) else given, None)
        _check_is_classifier(label, method.estimator)
        return method._replace(estimator=clone(method.estimator))
    except InputError:
        raise
    except Exception as error:  # from the user's class
        raise InputError(f"Cannot make the method {label!r}. {describe_error(error)}") from error


def _check_is_classifier(label: str, estimator: Any) -> None:
    missing = [name for name in ("fit", "predict", "get_params") if not hasattr(estimator, name)]
    if missing or (hasattr(estimator, "__sklearn_tags__") and is_regressor(estimator)):
        cause = f"has no {missing[0]}()" if missing else "is a regressor"
        raise InputError(
            f"The method {label!r} {cause}. It must be a scikit-learn classifier, such as a "
            "subclass of ClassifierMixin and BaseEstimator with fit and predict."
        )


def _from_table(label: str, table: Mapping[str, Any], importer: Importer) -> Any:
    parameters = dict(table)
    if (name := parameters.pop("estimator", None)) is None:
        raise InputError(f"The method {label!r} needs estimator = 'module:Class' or a short name.")
    made = importer.resolve(name) if {":", "."} & set(str(name)) else NAMED[_known_name(name)]
    if not isinstance(made, type) and hasattr(made, "fit"):
        estimator = clone(made)
    else:  # a class, or a function that builds an estimator
        accepted = inspect.signature(made).parameters
        open_ended = any(each.kind is each.VAR_KEYWORD for each in accepted.values())
        taken = [key for key in parameters if key in accepted or (open_ended and ":" in name)]
        estimator = made(**{key: parameters.pop(key) for key in taken})
    _check_is_classifier(label, estimator)
    method = Method(estimator, None)
    for key, value in parameters.items():
        if (own := method.parameter(key)) is None:
            raise method.unknown_parameter(label, key)
        estimator.set_params(**{own: value})
    return estimator
