"""Recognises XGBoost, LightGBM and CatBoost by the names of their packages, without an import."""

from copy import deepcopy
from typing import Any

from sklearn.base import clone

from .structure import components

XGBOOST, LIGHTGBM, CATBOOST = "xgboost", "lightgbm", "catboost"
SEED_SYNONYMS = ("random_seed", "seed")
_THREAD_SYNONYMS = ("n_jobs", "nthread", "nthreads", "num_thread", "num_threads")
_VERBOSITY = {"verbose", "verbosity", "silent", "logging_level"}


def library_of(estimator: Any) -> str | None:
    packages = {kind.__module__.partition(".")[0] for kind in type(estimator).__mro__}
    return next(iter(packages & {XGBOOST, LIGHTGBM, CATBOOST}), None)


def unfitted_copy(estimator: Any) -> Any:
    try:
        return clone(estimator)
    except RuntimeError:  # CatBoost copies the lists among its parameters, which clone forbids
        if CATBOOST in map(library_of, components(estimator)):
            return deepcopy(estimator)
        raise


def set_worker_defaults(estimator: Any) -> None:
    """Give each booster one thread, and no printing or files unless the user asked for them."""
    for booster in filter(library_of, components(estimator)):
        library = library_of(booster)
        given = booster.get_params()
        values: dict[str, Any] = {name: 1 for name in _THREAD_SYNONYMS if name in given}
        if library != XGBOOST and not _VERBOSITY & set(given):
            values["verbose"] = -1 if library == LIGHTGBM else False
        if library == CATBOOST:
            values["thread_count"] = 1
            values["allow_writing_files"] = given.get("allow_writing_files", False)
        if library == CATBOOST and not {"random_state", "random_seed"} & set(given):
            values["random_seed"] = 0  # so that there is a seed for each cell to replace
        booster.set_params(**values)
