"""Gives each estimator within a method its seed. docs/seeds.md has the rules."""

import zlib
from collections.abc import Collection
from typing import Any

import numpy as np

from .boosters import SEED_SYNONYMS, library_of

# In revision 1, every `random_state` of a method gets the same number.
SEEDING_REVISION = 2


def seed_parameters(estimator: Any, swept: Collection[str], revision: int) -> list[str]:
    """The names, as `set_params` takes them, that are set anew for each cell."""
    parameters, names = estimator.get_params(), []
    for name in parameters:
        path, _, own = name.rpartition("__")
        synonym = (
            revision > 1 and own in SEED_SYNONYMS and library_of(parameters.get(path, estimator))
        )
        if name not in swept and (own == "random_state" or synonym):
            names.append(name)
    return names


def seeds(names: list[str], random_state: int, revision: int) -> dict[str, int]:
    owners = {name: name.rpartition("__")[0] for name in names}
    if revision == 1 or len(set(owners.values())) < 2:
        return dict.fromkeys(names, random_state)
    return {
        name: draw_seed(np.random.SeedSequence([random_state, zlib.crc32(owner.encode())]))
        for name, owner in owners.items()
    }


def draw_seed(stream: np.random.SeedSequence) -> int:
    return int(stream.generate_state(1)[0] >> 1)  # some libraries take only 31 bits
