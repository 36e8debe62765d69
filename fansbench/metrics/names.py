"""Holds what readers of results must know of metrics, and does not import scikit-learn."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from ..labels import Label

COEFFICIENT = "coefficient"  # the dimension of the next two variables
SIGNED_ERROR = "signed_error"  # the estimate minus the true value
COVERED = "covered"  # 1 where the method's interval holds the true value, and else 0
ALONG = "/"  # in a record, it stands between one of those and a coefficient. No user's key has it

SELECTION_DIRECTIONS = {"true_positives": True, "false_positives": False}  # is higher better?

# Written as a grid value would be, it marks a perfect prediction's score among those of `majority`.
PERFECT = "perfect/prediction"

NOT_KEPT = object()  # in place of a grid value that was a Python object, which results do not keep


class GridValues(NamedTuple):
    """What a grid has to give to metrics, whether it is a study's or a run folder's."""

    by_label: dict[str, dict[Label, dict[str, Any]]]  # what each label of each dimension sets
    shared: set[str]  # the names that data or methods take


def with_point(metric: str, point: Mapping[str, Any]) -> str:
    """Name the score of `majority` at the labels that gave a metric its grid values."""
    return f"{metric}@{json.dumps(point, sort_keys=True)}" if point else metric


def split_point(name: str) -> tuple[str, dict[str, Any]]:
    """Undo `with_point`."""
    metric, _, point = name.partition("@")
    return metric, json.loads(point or "{}")
