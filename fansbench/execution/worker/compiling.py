"""Compiles the kernels that a run's methods call, beforehand, so that no cell's time has it."""

from collections.abc import Iterable

from ...classifiers import estimators
from ...classifiers.boosted import estimator as boosted
from ...store.definition import BOOSTED, RESULTS, Fingerprint

_WARM_UPS = {RESULTS: estimators.warm_up, BOOSTED: boosted.warm_up}


def kernels_of(methods: Iterable[Fingerprint]) -> frozenset[str]:
    """A fingerprint has a revision for each family of our classifiers that the method uses."""
    return frozenset(family for each in methods for family in _WARM_UPS if family in each)


def compile_kernels(families: Iterable[str] = _WARM_UPS) -> None:
    for family in families:
        _WARM_UPS[family]()
