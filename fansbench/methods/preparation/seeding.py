"""Gives each estimator within a method its seed. docs/seeds.md has the rules."""

import zlib
from collections.abc import Collection
from typing import Any

import numpy as np

from ..boosters import SEED_SYNONYMS, library_of
from ..structure import components, parameter_values


def seed_parameters(estimator: Any, swept: Collection[str]) -> list[str]:
    """List the names, as `set_params` takes them, that are set anew for each cell."""
    parameters = estimator.get_params()
    names = []
    for name in parameters:
        path, _, short_name = name.rpartition("__")
        is_synonym = short_name in SEED_SYNONYMS and library_of(parameters.get(path, estimator))
        if name not in swept and (short_name == "random_state" or is_synonym):
            names.append(name)
    return names


def seeds(names: list[str], random_state: int) -> dict[str, int]:
    """Give a lone estimator the cell's seed, and each of several a seed of its own."""
    owners = {name: name.rpartition("__")[0] for name in names}
    if len(set(owners.values())) < 2:
        return dict.fromkeys(names, random_state)
    return {name: _seed_for(owner, random_state) for name, owner in owners.items()}


def unseeded_splitters(estimator: Any) -> list[Any]:
    """List the splitters within a method that shuffle without a `random_state`."""
    values = [value for part in components(estimator) for value in parameter_values(part)]
    return [
        value
        for value in values
        if hasattr(value, "get_n_splits")
        and getattr(value, "shuffle", True)
        and getattr(value, "random_state", 0) is None
    ]


def seed_splitters(estimator: Any, random_state: int) -> None:
    for number, splitter in enumerate(unseeded_splitters(estimator)):
        splitter.random_state = _seed_for(f"splitter {number}", random_state)


def _seed_for(path: str, random_state: int) -> int:
    return draw_seed(np.random.SeedSequence([random_state, zlib.crc32(path.encode())]))


def draw_seed(stream: np.random.SeedSequence) -> int:
    return int(stream.generate_state(1)[0] >> 1)  # some libraries take only 31 bits
