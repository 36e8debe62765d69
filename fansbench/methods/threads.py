"""Lets a method use a number of threads, and no more. docs/heavy-methods.md has the rules."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from typing import Any, TypeVar

import joblib
from joblib.parallel import FallbackToBackend, SequentialBackend, ThreadingBackend
from threadpoolctl import ThreadpoolController

from ..catch_warnings import caught_warnings

Item = TypeVar("Item")
Result = TypeVar("Result")

allowed_threads = ContextVar("allowed_threads", default=1)


@contextlib.contextmanager
def using_threads(count: int, pools: ThreadpoolController) -> Iterator[None]:
    """Give so many threads to BLAS, OpenMP, joblib's loops, and the boosters that are made."""
    token = allowed_threads.set(count)
    try:
        with (
            pools.limit(limits=count),
            joblib.parallel_config(backend=_SerialUnlessThreadSafe(pools), n_jobs=count),
        ):
            yield
    finally:
        allowed_threads.reset(token)


def map_in_threads(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Call a function on each item, in the threads that `using_threads` has given."""
    return list(joblib.Parallel(prefer="threads")(map(joblib.delayed(function), items)))


class _SerialUnlessThreadSafe(ThreadingBackend):
    """A joblib backend that gives threads only to a loop which says that it prefers them.

    A forest's fit does. A search or a vote does not, and its members might race for the global
    generators. Nor does a forest's prediction, whose sum would come in another order each time.
    """

    def __init__(self, pools: ThreadpoolController) -> None:
        super().__init__(nesting_level=0)
        self._pools = pools

    def effective_n_jobs(self, n_jobs: int) -> int:
        return 1  # or estimators would cut their work, and so their sums, by the number of threads

    def configure(self, n_jobs: int = 1, parallel: Any = None, **options: Any) -> int:
        if options.get("prefer") == "threads" and n_jobs != 1 and allowed_threads.get() > 1:
            raise FallbackToBackend(_Threads(allowed_threads.get(), self._pools))
        raise FallbackToBackend(SequentialBackend(nesting_level=0))


class _Threads(ThreadingBackend):
    """The threads of one loop. They fill the cores, so all that they call gets a single thread."""

    def __init__(self, count: int, pools: ThreadpoolController) -> None:
        super().__init__(nesting_level=0)
        self._count = count
        self._blas = pools.select(user_api="blas")  # whose limit holds for the process
        self._openmp = pools.select(user_api="openmp")  # whose limit holds for one thread
        self._limits = contextlib.ExitStack()
        self._callers_warnings = caught_warnings.innermost()

    def effective_n_jobs(self, n_jobs: int) -> int:
        return self._count

    def get_nested_backend(self) -> tuple[SequentialBackend, None]:
        return SequentialBackend(nesting_level=1), None

    def start_call(self) -> None:
        self._limits.enter_context(self._blas.limit(limits=1))

    def stop_call(self) -> None:
        self._limits.close()

    def submit(self, func: Callable[[], Any], callback: Any = None) -> Any:
        def call() -> Any:
            with self._openmp.limit(limits=1), caught_warnings() as caught:
                result = func()
            self._callers_warnings.update(caught)
            return result

        return super().submit(call, callback)
