"""Compiles the kernels that a run's methods call, beforehand, so that no cell's time has it."""

import contextlib
import os
import socket
from collections.abc import Callable, Iterable, Iterator
from functools import cache

import numpy as np
from filelock import FileLock, Timeout

from ...classifiers.boosted.estimator import BoostedFANSClassifier
from ...classifiers.densities import Densities, DensityOptions
from ...classifiers.estimators import LassoLogisticClassifier
from ...classifiers.kernels.jit import CACHE_FOLDER
from ...store.definition import BOOSTED, RESULTS, Fingerprint

_X, _Y = np.random.default_rng(0).normal(size=(16, 3)), np.arange(16) % 2 == 1
_PATIENCE = 120  # seconds, as the process that compiles may have been suspended


@cache
def _lasso() -> None:
    LassoLogisticClassifier(random_state=0).fit(_X, _Y)


@cache
def _densities() -> None:
    rows = _X.T.copy()
    for algorithm in ("exact", "binned"):
        densities = Densities(rows, _Y, DensityOptions(0.01, 1.0, algorithm))
        densities.log_ratios(rows)
        densities.summed_pair_ratios(rows)
        densities.pair_ratios_with(0, rows)


@cache
def _boosting() -> None:
    BoostedFANSClassifier(random_state=0).fit(_X, _X[:, 0] > 0).predict(_X)


_STEPS: dict[str, list[Callable[[], None]]] = {RESULTS: [_lasso, _densities], BOOSTED: [_boosting]}


def kernels_of(methods: Iterable[Fingerprint]) -> frozenset[str]:
    """A fingerprint has a revision for each family of our classifiers that the method uses."""
    return frozenset(family for each in methods for family in _STEPS if family in each)


def compile_kernels(families: Iterable[str] = _STEPS) -> None:
    """A machine's processes share the steps out, and load each other's from the cache."""
    steps = [step for family in sorted(families) for step in _STEPS[family]]
    for step in steps:
        with contextlib.suppress(Timeout), _claim(step, 0):
            step()
    for step in steps:
        with contextlib.suppress(Timeout), _claim(step, _PATIENCE):
            pass
        step()


@contextlib.contextmanager
def _claim(step: Callable[[], None], seconds: float) -> Iterator[None]:
    path = os.path.join(CACHE_FOLDER, f"{socket.gethostname()}{step.__name__}.lock")
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(FileLock(path, seconds, fallback_to_soft=False))
        except Timeout:
            raise
        except OSError:  # nothing can be written or locked here, so each does it all
            pass
        yield
