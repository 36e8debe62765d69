"""The resampling schemes. Each module here defines one or more, and is found by itself."""

import pkgutil
from functools import cache
from importlib import import_module

from .base import Scheme, SplitPattern


@cache
def all_schemes() -> dict[str, Scheme]:
    """Give every scheme by its name."""
    schemes = {}
    for found in pkgutil.iter_modules(__path__):
        module = import_module(f"{__name__}.{found.name}")
        for member in vars(module).values():
            if isinstance(member, type) and issubclass(member, Scheme):
                schemes[member.name] = member()
    return schemes


def scheme_named(name: str) -> Scheme:
    """Find the scheme that a record names. One that this version lacks has no test."""
    return all_schemes().get(name) or Scheme()


def recognise_scheme(pattern: SplitPattern) -> Scheme:
    """Find the scheme that a splitter's splits amount to. A subclass wins over its base."""
    fitting = [scheme for scheme in all_schemes().values() if scheme.recognises(pattern)]
    return max(fitting, key=lambda scheme: len(type(scheme).__mro__))
