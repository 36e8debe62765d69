"""Compilation settings, and a disk cache that is safe to share between machines."""

import contextlib
import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import llvmlite.binding as llvm
import numba
import platformdirs
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"error_model": "numpy", "fastmath": {"reassoc", "contract"}, "no_cfunc_wrapper": True}
_HELPER_OPTIONS: Any = {**_OPTIONS, "_nrt": False, "no_cpython_wrapper": True}


def _cpu_features() -> str:
    with contextlib.suppress(RuntimeError):  # not every platform lists them
        return os.environ.get("NUMBA_CPU_FEATURES", llvm.get_host_cpu_features().flatten())
    return ""


CPU_FEATURES = _cpu_features()


def _cache_folder() -> str:
    # numba notices edits only in a function's own file, and two CPU types that write one
    # index at once can swap their code. A folder for each source and CPU rules out both.
    digest = hashlib.sha256(f"{numba.__version__}{llvm.get_host_cpu_name()}{CPU_FEATURES}".encode())
    for source in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(source.read_bytes())
    root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("fansbench")
    return os.path.join(root, f"kernels-{digest.hexdigest()[:16]}")


CACHE_FOLDER = _cache_folder()


class _OptionalCache(FunctionCache):
    """A cache whose failures, such as a stale NFS handle or a full disk, cost a compilation."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with contextlib.suppress(Exception):
            return super().load_overload(sig, target_context)
        with contextlib.suppress(OSError):
            self.flush()  # the index may be torn
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with contextlib.suppress(Exception):
            super().save_overload(sig, data)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It is cached on disk and releases the GIL."""
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    settings: Any = numba.config
    previous = settings.CACHE_DIR
    settings.CACHE_DIR = CACHE_FOLDER
    with contextlib.suppress(RuntimeError):  # raised where no folder is writable
        compiled._cache = _OptionalCache(function)  # noqa: SLF001
    settings.CACHE_DIR = previous
    return cast(Function, compiled)


def helper(function: Function) -> Function:
    """Compile a function that only kernels call. It may not allocate, so counts no references."""
    return cast(Function, numba.njit(**_HELPER_OPTIONS)(function))


def inline(function: Function) -> Function:
    """Compile a `helper` so short that a call would cost more than its body."""
    return cast(Function, numba.njit(forceinline=True, **_HELPER_OPTIONS)(function))
