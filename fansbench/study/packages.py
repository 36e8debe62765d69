"""Names the installed packages that modules come from."""

import sys
from collections.abc import Iterable, Mapping
from functools import lru_cache
from importlib.metadata import packages_distributions

# Every session records their versions.
_OF_EVERY_STUDY = {"fansbench", "numba", "numpy", "pandas", "scipy", "sklearn"}


def further_packages(modules: Iterable[str]) -> list[str]:
    """Name the packages of some modules as pip does, but for those of every study."""
    names = {module.partition(".")[0] for module in modules}
    names -= {*_OF_EVERY_STUDY, *sys.stdlib_module_names}
    found = {package for name in names for package in _packages(tuple(sys.path)).get(name, ())}
    return sorted(found)


@lru_cache(4)
def _packages(search_path: tuple[str, ...]) -> Mapping[str, list[str]]:
    """Give the packages behind each top-level module. `search_path` renews the cache."""
    return packages_distributions()
