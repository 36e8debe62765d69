"""The `cv` of each data set, from a number, a scikit-learn splitter, a name or a table."""

from collections.abc import Collection, Iterable, Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from sklearn import model_selection

from ..errors import InputError, describe_error, unknown, whole_number
from .imports import Importer, is_import_path

_NAMED = {
    name.casefold(): kind
    for name in model_selection.__all__
    if not name.startswith(("Base", "Halving"))
    and hasattr(kind := getattr(model_selection, name), "split")
}


class CrossValidation(NamedTuple):
    splitter: Any  # or a number of folds
    written: Any  # as a study file would give it, or None for an object


def make_cv(
    given: Any, datasets: Collection[str], importer: Importer
) -> dict[str, CrossValidation]:
    by_dataset = isinstance(given, Mapping) and ("splitter" not in given or "splitter" in datasets)
    if not by_dataset:
        return {} if given is None else dict.fromkeys(datasets, _one(given, importer))
    for label in given:
        if str(label) not in datasets:
            raise unknown("data set in cv", label, filter(None, datasets))
    return {str(label): _one(each, importer) for label, each in given.items() if each is not None}


def _one(given: Any, importer: Importer) -> CrossValidation:
    splitter = make_splitter(given, importer)
    written = given if isinstance(given, str | Mapping) else None
    return CrossValidation(splitter, splitter if isinstance(splitter, int) else written)


def make_splitter(given: Any, importer: Importer) -> Any:
    if isinstance(given, Real):
        return whole_number("cv", given, 2)
    if isinstance(given, str | Mapping):
        given = _from_table({"splitter": given} if isinstance(given, str) else {**given}, importer)
    if hasattr(given, "split") and not isinstance(given, type):
        return given
    try:
        if isinstance(given, Iterable):
            return model_selection.check_cv([(np.asarray(a), np.asarray(b)) for a, b in given])
    except (TypeError, ValueError):
        pass
    raise InputError(
        f"cv must be a number of folds, or a splitter such as KFold(5), not {given!r:.60}."
    )


def _from_table(parameters: dict[str, Any], importer: Importer) -> Any:
    name = parameters.pop("splitter", None)
    made = importer.resolve(name) if is_import_path(name) else _NAMED.get(_key(str(name)))
    if made is None:
        raise unknown("splitter", name, [each.__name__ for each in _NAMED.values()])
    try:
        return made(**parameters) if callable(made) or parameters else made
    except Exception as error:  # from the splitter's class
        raise InputError(f"Cannot make the splitter {name}. {describe_error(error)}") from error


def _key(name: str) -> str:
    key = "".join(filter(str.isalnum, name.casefold()))
    return "leaveoneout" if key == "loo" else key
