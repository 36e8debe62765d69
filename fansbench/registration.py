"""Registers the accessor `Dataset.fans` as soon as xarray is imported.

Importing xarray here would make `fansbench --help` several times slower. So an import hook waits
until someone else imports it.
"""

import importlib.util
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


def register_accessor() -> None:
    """Register the accessor now if xarray is loaded, and else when it is imported."""
    if "xarray" in sys.modules:
        _register(sys.modules["xarray"])
    else:
        sys.meta_path.insert(0, _XarrayFinder())


def _register(xarray: ModuleType) -> None:
    if not hasattr(xarray.Dataset, "fans"):  # it is there already if fansbench was reloaded
        xarray.register_dataset_accessor("fans")(_make_accessor)


def _make_accessor(dataset: Any) -> Any:
    # Imported only now, since it may have been one of that module's imports that loaded xarray.
    return importlib.import_module(".analysis.accessor", __package__).FansAccessor(dataset)


class _XarrayFinder:
    """An import hook that finds xarray as usual, and has a `_RegisteringLoader` load it."""

    _is_searching = False

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name != "xarray" or name in sys.modules or self._is_searching:
            return None
        self._is_searching = True  # the search asks every hook, this one included
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._is_searching = False
        if spec is not None:
            spec.loader = _RegisteringLoader(spec.loader)  # type: ignore[assignment]
        return spec


class _RegisteringLoader:
    """A loader that hands everything on to xarray's own, and then registers the accessor."""

    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, xarray: Any) -> None:
        xarray.__loader__ = self._loader
        xarray.__spec__.loader = self._loader
        self._loader.exec_module(xarray)
        _register(xarray)
