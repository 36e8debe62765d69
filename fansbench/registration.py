"""Gives xarray `Dataset.fans` as soon as it is imported, which `--help` and workers never do."""

import sys
from collections.abc import Callable
from functools import partial
from importlib import import_module
from importlib.machinery import ModuleSpec
from typing import Any


def _accessor(dataset: Any) -> Any:
    # Only now, since it may have been one of its own imports that loaded xarray.
    return import_module(".analysis.accessor", __package__).FansAccessor(dataset)


def _register(xarray: Any) -> None:
    xarray.register_dataset_accessor("fans")(_accessor)


def _execute_and_register(execute: Callable[[Any], None], xarray: Any) -> None:
    execute(xarray)
    _register(xarray)


class _AfterXarray:
    def find_spec(self, name: str, *where: Any) -> ModuleSpec | None:
        if name != "xarray":
            return None
        found = (each.find_spec(name, *where) for each in sys.meta_path if each is not self)
        if spec := next(filter(None, found), None):
            loader: Any = spec.loader
            loader.exec_module = partial(_execute_and_register, loader.exec_module)
        return spec


def register_accessor() -> None:
    if "xarray" in sys.modules:
        _register(sys.modules["xarray"])
    else:
        sys.meta_path.insert(0, _AfterXarray())
