"""Derives the random streams of a repetition. docs/seeds.md has the rules."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ...labels import Label, to_label
from ...methods.preparation.seeding import draw_seed


class Streams(NamedTuple):
    data: np.random.Generator
    split: np.random.Generator
    random_state: int


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def seed_labels(parameters: Mapping[str, Any]) -> dict[str, Label]:
    """Give a data function's parameters as they count for its seeds, with 0.0 equal to 0."""
    labels = {}
    for name in sorted(parameters):
        label = to_label(parameters[name])
        if isinstance(label, float) and label.is_integer():
            label = int(label)
        labels[name] = label
    return labels


def streams(seed: int, repetition: int, labels: Mapping[str, Label]) -> Streams:
    entropy = int(digest([seed, repetition, labels]), 16)
    data, split, estimator = np.random.SeedSequence(entropy).spawn(3)
    return Streams(np.random.default_rng(data), np.random.default_rng(split), draw_seed(estimator))
