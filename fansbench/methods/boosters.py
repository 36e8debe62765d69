"""Recognises XGBoost, LightGBM and CatBoost by the names of their packages, without an import."""

from copy import deepcopy
from typing import Any

from sklearn.base import clone

from .structure import components

XGBOOST = "xgboost"
LIGHTGBM = "lightgbm"
CATBOOST = "catboost"
SEED_SYNONYMS = ("random_seed", "seed")
_THREAD_SYNONYMS = ("n_jobs", "nthread", "nthreads", "num_thread", "num_threads")
_VERBOSITY = {"verbose", "verbosity", "silent", "logging_level"}


def library_of(estimator: Any) -> str | None:
    """Name the library of a booster, or of a subclass of one. Give None for anything else."""
    for base in type(estimator).__mro__:
        package = base.__module__.partition(".")[0]
        if package in (XGBOOST, LIGHTGBM, CATBOOST):
            return package
    return None


def unfitted_copy(estimator: Any) -> Any:
    try:
        return clone(estimator)
    except RuntimeError:  # CatBoost copies the lists among its parameters, which clone forbids
        if CATBOOST in map(library_of, components(estimator)):
            return deepcopy(estimator)
        raise


def set_booster_threads(estimator: Any, count: int) -> None:
    """Set each booster's threads under every name that it has for them, as some win over others."""
    for booster in filter(library_of, components(estimator)):
        names = [name for name in _THREAD_SYNONYMS if name in booster.get_params()]
        if library_of(booster) == CATBOOST:
            names = ["thread_count"]
        booster.set_params(**dict.fromkeys(names, count))


def set_worker_defaults(estimator: Any) -> None:
    """Give each booster one thread, and no printing or files unless the user asked for them."""
    set_booster_threads(estimator, 1)
    for booster in filter(library_of, components(estimator)):
        library = library_of(booster)
        parameters = booster.get_params()
        defaults: dict[str, Any] = {}
        sets_verbosity = not _VERBOSITY.isdisjoint(parameters)
        if library == LIGHTGBM and not sets_verbosity:
            defaults["verbose"] = -1
        if library == CATBOOST:
            if not sets_verbosity:
                defaults["verbose"] = False
            defaults["allow_writing_files"] = parameters.get("allow_writing_files", False)
            if "random_state" not in parameters and "random_seed" not in parameters:
                defaults["random_seed"] = 0  # so that there is a seed for each cell to replace
        booster.set_params(**defaults)
