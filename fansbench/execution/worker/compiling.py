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
from ...store.definition import BOOSTED_KERNELS, FANS_KERNELS, Fingerprint

_X = np.random.default_rng(0).normal(size=(16, 3))
_Y = np.arange(16) % 2 == 1
_LONGEST_WAIT = 120  # seconds, as the process that compiles may have been suspended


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
    X = np.random.default_rng(0).normal(size=(300, 3))  # enough rows for all stages of a fit
    BoostedFANSClassifier(random_state=0).fit(X, X[:, 0] * X[:, 1] > 0).predict(X)


_STEPS: dict[str, list[Callable[[], None]]] = {
    FANS_KERNELS: [_lasso, _densities],
    BOOSTED_KERNELS: [_boosting],
}


def kernels_of(methods: Iterable[Fingerprint]) -> frozenset[str]:
    """Name the families of built-in classifiers that some methods use."""
    return frozenset(family for method in methods for family in method.revisions)


def compile_kernels(families: Iterable[str] = _STEPS) -> None:
    """Compile the kernels, sharing the work with the machine's other processes."""
    steps = [step for family in sorted(families) for step in _STEPS[family]]
    # First take the steps that no other process is at.
    for step in steps:
        with contextlib.suppress(Timeout), _claim(step, 0):
            step()
    # Then wait for the others' steps, and load them from the cache.
    for step in steps:
        with contextlib.suppress(Timeout), _claim(step, _LONGEST_WAIT):
            pass
        step()


@contextlib.contextmanager
def _claim(step: Callable[[], None], seconds: float) -> Iterator[None]:
    """Hold this machine's lock on a step, or raise Timeout after so many seconds."""
    path = os.path.join(CACHE_FOLDER, f"{socket.gethostname()}{step.__name__}.lock")
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(FileLock(path, seconds, fallback_to_soft=False))
        except Timeout:
            raise
        except OSError:  # nothing can be written or locked here, so each process does it all
            pass
        yield
