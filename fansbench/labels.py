"""How methods and grid values are named, in studies and in results alike."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

from .errors import unknown

# A grid value as a run folder stores it.
Label = bool | int | float | str

FANS_FAMILY = ("FANS", "FANS2", "AODE-FANS", "AODE-FANS2")
PAPER_METHODS = ("PLR", *FANS_FAMILY)
VARIABLES = ("accuracy", "balanced_accuracy", "log_loss", "seconds", "n_selected")
# Not for grid names or metrics: they are xarray's keywords for `.sel`, or already in the Dataset.
RESERVED = (
    *("method", "tolerance", "drop", "indexers"),
    *("classifier", "dataset", "repetition", "status", "fixed_data", "test_share"),
    *VARIABLES,
)


def plain_spelling(name: str) -> str:
    """One key for a name in any letter case, with or without the O of One-vs-One."""
    key = name.strip().upper()
    return key[1:] if key.startswith("O") and key[1:] in FANS_FAMILY else key


def find_method(name: str, labels: Iterable[str]) -> str:
    labels = [str(label) for label in labels]
    if name in labels:
        return name
    matches = [label for label in labels if plain_spelling(label) == plain_spelling(str(name))]
    if len(matches) != 1:
        raise unknown("method", name, labels)
    return matches[0]


def find_value(dimension: str, wanted: Any, labels: Sequence[Any]) -> int:
    """The position of a value, which may be typed as text, along a dimension."""
    if dimension == "classifier":
        return list(labels).index(find_method(wanted, labels))
    for key in (str, lambda value: _number_or_text(str(value))):
        if key(wanted) in (keys := [key(label) for label in labels]):
            return keys.index(key(wanted))
    raise unknown(f"value of {dimension}", wanted, labels)


def _number_or_text(text: str) -> float | str:
    try:
        return float(text) if math.isfinite(float(text)) else text.casefold()
    except ValueError:
        return text.casefold()


def describe_point(at: dict[str, Any]) -> str:
    return ", ".join(f"{name}={value}" for name, value in at.items())
