"""From a place in the grid to its random streams. docs/seeds.md has the rules."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ..labels import Label, to_label
from ..methods.seeding import draw_seed


class Streams(NamedTuple):
    data: np.random.Generator
    split: np.random.Generator
    random_state: int


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def seed_labels(parameters: Mapping[str, Any]) -> dict[str, Label]:
    """A data function's parameters as they count for its seeds, with 0 equal to 0.0."""
    labels = {name: to_label(parameters[name]) for name in sorted(parameters)}
    return {k: int(v) if isinstance(v, float) and v.is_integer() else v for k, v in labels.items()}


def streams(seed: int, repetition: int, labels: Mapping[str, Label]) -> Streams:
    entropy = int(digest([seed, repetition, labels]), 16)
    data, split, estimator = np.random.SeedSequence(entropy).spawn(3)
    return Streams(np.random.default_rng(data), np.random.default_rng(split), draw_seed(estimator))
