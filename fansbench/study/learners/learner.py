"""A method as the user gives it, and as a design holds it."""

import inspect
import warnings
from dataclasses import KW_ONLY, dataclass
from typing import Any

from sklearn.base import clone
from sklearn.pipeline import Pipeline

from ...classifiers.base import checked_parameters
from ...classifiers.boosted.estimator import BoostedFANSClassifier
from ...classifiers.boosted.problem import checked_max_pairs
from ...classifiers.estimators import BUILT_IN_TYPES, FANSClassifier
from ...errors import InputError, unknown
from ...methods.boosters import library_of, set_worker_defaults, unfitted_copy
from ...methods.early_stopping import EarlyStoppedBooster
from ...methods.searches import Search, as_search, has_known_spaces
from ...methods.structure import components, has_own_code
from ..imports import is_import_path
from .named import OPTIONAL, known_name

INPUTS = ("auto", "raw", "encoded")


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
        if self.input not in INPUTS:
            raise unknown("input", self.input, INPUTS)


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
        if self.is_paper_method:
            return False
        if self.written is None:
            return True
        name = self.written["estimator"]
        return is_import_path(name) or known_name(name).removesuffix("-tuned") in OPTIONAL

    def bare_parameter(self, name: str) -> str | None:
        """Give the parameter that a grid name without a method's label sets, or None."""
        return self.parameter(name) if self.is_paper_method else None

    def parameter(self, name: str) -> str | None:
        """Give the name by which `set_params` knows a parameter, or None if there is none.

        A Pipeline's last step needs no prefix, nor does the estimator of a search.
        """
        parameters = self.estimator.get_params()
        candidates = [name]
        if hasattr(self.estimator, "steps"):
            last_step = self.estimator.steps[-1][0]
            candidates.append(f"{last_step}__{name}")
        if isinstance(self.estimator, EarlyStoppedBooster):
            candidates.append(f"estimator__{name}")
        for candidate in candidates:
            if candidate in parameters:
                return candidate
            path, _, short_name = candidate.rpartition("__")
            owner = parameters.get(path) if path else self.estimator
            if short_name == "L" and isinstance(owner, FANSClassifier):
                candidate = candidate.removesuffix("L") + "n_splits"
            if candidate in parameters or (library_of(owner) and _booster_takes(owner, short_name)):
                return candidate
        if has_known_spaces(self.estimator):
            return _parameter_within_search(as_search(self.estimator), name)
        return None

    def configured(self, parameters: dict[str, Any]) -> Any:
        """Make an unfitted copy of the estimator, with these parameters, to run on a worker."""
        estimator = unfitted_copy(self.estimator)
        # Copying the values too keeps nested parameters from changing an object in the grid.
        estimator.set_params(**clone(parameters, safe=False))
        set_worker_defaults(estimator)
        for part in components(estimator):
            # joblib cannot hash code that travels by value, and would not see it change.
            if isinstance(part, Pipeline) and part.memory is not None and has_own_code(part):
                part.memory = None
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
        names = [*self.estimator.get_params(), *inspect.signature(type(self.estimator)).parameters]
        short_names = [full_name.rpartition("__")[2] for full_name in names]
        return unknown(f"parameter of {label}", name, short_names + names)


def _parameter_within_search(search: Search, name: str) -> str | None:
    inner_name = Learner(search.estimator).parameter(name)
    if not inner_name:
        return None
    if any(inner_name in space for space in search.spaces):
        raise InputError(f"The search chooses {name!r} itself, so it cannot be set.")
    return f"{search.estimator_parameter}__{inner_name}"


def _booster_takes(booster: Any, name: str) -> bool:
    # A booster's `get_params` omits the parameters that were not given.
    if name in inspect.signature(type(booster)).parameters:
        return True
    if not takes_any_keyword(type(booster)):
        return False
    warnings.warn(
        f"{type(booster).__name__} accepts any name, so check the spelling of {name!r}.",
        stacklevel=1,
    )
    return True


def takes_any_keyword(function: Any) -> bool:
    parameters = inspect.signature(function).parameters.values()
    return any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)
