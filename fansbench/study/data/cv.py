"""Makes the `cv` of each data set, from a number, a scikit-learn splitter, a name or a table."""

import contextlib
from collections.abc import Collection, Iterable, Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from sklearn import model_selection

from ...errors import InputError, describe_error, unknown, whole_number
from ..imports import Importer, is_import_path

_SPLITTER_NAMES = [
    name
    for name in model_selection.__all__
    if not name.startswith(("Base", "Halving")) and hasattr(getattr(model_selection, name), "split")
]


class CrossValidation(NamedTuple):
    splitter: Any  # or a number of folds
    written: Any  # as a study file would give it, or None for an object


def make_cv(cv: Any, datasets: Collection[str], importer: Importer) -> dict[str, CrossValidation]:
    """Give the cross-validation of each data set that has any, by label."""
    if cv is None:
        return {}
    is_by_dataset = isinstance(cv, Mapping) and ("splitter" not in cv or "splitter" in datasets)
    if not is_by_dataset:
        return dict.fromkeys(datasets, _cross_validation(cv, importer))
    values = by_dataset("cv", cv, datasets)
    return {label: _cross_validation(value, importer) for label, value in values.items()}


def by_dataset(option: str, values: Mapping[Any, Any], datasets: Collection[str]) -> dict[str, Any]:
    """Check the labels of an option that goes by data set, and leave out its values of None."""
    for label in values:
        if str(label) not in datasets:
            raise unknown(f"data set in {option}", label, filter(None, datasets))
    return {str(label): value for label, value in values.items() if value is not None}


def _cross_validation(cv: Any, importer: Importer) -> CrossValidation:
    splitter = make_splitter(cv, importer)
    if isinstance(splitter, int):
        return CrossValidation(splitter, written=splitter)
    return CrossValidation(splitter, written=cv if isinstance(cv, str | Mapping) else None)


def make_splitter(cv: Any, importer: Importer) -> Any:
    """Turn any form of `cv` into a number of folds or a splitter."""
    if isinstance(cv, Real):
        return whole_number("cv", cv, 2)
    if isinstance(cv, str):
        cv = {"splitter": cv}
    if isinstance(cv, Mapping):
        cv = _from_table(cv, importer)
    if hasattr(cv, "split") and not isinstance(cv, type):
        return cv
    if isinstance(cv, Iterable):
        with contextlib.suppress(TypeError, ValueError):
            splits = [(np.asarray(train), np.asarray(test)) for train, test in cv]
            return model_selection.check_cv(splits)
    raise InputError(
        f"cv must be a number of folds, or a splitter such as KFold(5), not {cv!r:.60}."
    )


def _from_table(table: Mapping[str, Any], importer: Importer) -> Any:
    parameters = dict(table)
    name = parameters.pop("splitter", None)
    target = importer.resolve(name) if is_import_path(name) else _splitter_class(name)
    if not callable(target) and not parameters:
        return target
    try:
        return target(**parameters)
    except Exception as error:  # from the splitter's class
        raise InputError(f"Cannot make the splitter {name}. {describe_error(error)}") from error


def _splitter_class(name: Any) -> Any:
    """Find one of scikit-learn's splitters, whatever the letter case and punctuation."""
    spelling = "".join(filter(str.isalnum, str(name).casefold()))
    if spelling == "loo":
        return model_selection.LeaveOneOut
    for known in _SPLITTER_NAMES:
        if known.casefold() == spelling:
            return getattr(model_selection, known)
    raise unknown("splitter", name, _SPLITTER_NAMES)
