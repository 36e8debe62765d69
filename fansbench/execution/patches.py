"""Every change that fansbench makes to another library.

Each is here because a number or a guarantee depends on it, and no public interface would serve.
Each names the versions that it holds for, and has a test. Run the tests before raising a bound.
"""

import contextlib
import pickle
import random
import signal
import sys
from collections.abc import Iterator
from importlib import import_module
from importlib.machinery import ModuleSpec
from multiprocessing.reduction import ForkingPickler
from types import FunctionType
from typing import Any

import cloudpickle

from ..study.imports import is_users_module


def keep_dask_off_global_random() -> None:
    """Give Dask a generator of its own, in place of the global one of `random`.

    Reason: we seed the global generator before each fit. While the fit runs, Dask's event loop
    draws from it to size messages, to pause between retries, to choose a peer and to sample bytes
    for compression. That would shift the method's draws, and so change its results.

    Versions: dask and distributed before 2027.
    """
    generator = random.Random()
    for name in ("dask.sizeof", "distributed.comm.core", "distributed.utils_comm"):
        vars(import_module(name))["random"] = generator
    vars(import_module("distributed.protocol.compression"))["randint"] = generator.randint


def pickle_users_code_by_value() -> None:
    """Make `multiprocessing` send users' functions and classes by value.

    Reason: a method may use `multiprocessing`. Its code came to the worker by value, so a child
    process could not import it by name. `ForkingPickler.register` has no effect on functions or
    on plain classes.

    Versions: each Python whose ForkingPickler is a pickle.Pickler, as it is in 3.11.
    """
    ForkingPickler.reducer_override = _reduce_users_code  # type: ignore[method-assign]


def _reduce_users_code(pickler: Any, value: Any) -> Any:
    if isinstance(value, FunctionType | type) and is_users_module(value.__module__):
        return pickle.loads, (cloudpickle.dumps(value),)
    return NotImplemented


@contextlib.contextmanager
def main_not_rerun() -> Iterator[None]:
    """Keep the processes that are started meanwhile from running the user's script again.

    Reason: a script needs no `if __name__ == "__main__"`. `multiprocessing` runs the script in
    each child, unless its spec is named `__main__`, and has no option for this. Workers need
    nothing from the script, whose classes and functions travel by value.

    Versions: each Python whose `multiprocessing.spawn` skips that name, as it does in 3.11.
    """
    main = sys.modules["__main__"]
    previous = getattr(main, "__spec__", None)
    main.__spec__ = ModuleSpec("__main__", None)
    try:
        yield
    finally:
        main.__spec__ = previous


@contextlib.contextmanager
def signal_handlers_frozen() -> Iterator[None]:
    """Make `signal.signal` do nothing meanwhile.

    Reason: dask-jobqueue sets a handler as it is imported, which makes Ctrl-C exit with status 0.
    Outside the main thread, setting it raises an error.

    Versions: dask-jobqueue before 0.10.
    """
    original = signal.signal
    signal.signal = lambda number, handler: None  # type: ignore[assignment]
    try:
        yield
    finally:
        signal.signal = original
