"""Chooses a study's primary metric: the one that leads, tunes and stops."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...errors import InputError, unknown
from ...labels import VARIABLES
from ...metrics.built_in import NAMED, SCORES
from ...metrics.lookup import interpret, metric_names
from ...metrics.metric import Metric
from ..imports import Importer
from ..metrics import named_metrics

_DOMINANT_SHARE = 0.8


class Primary(NamedTuple):
    """The primary metric of a design."""

    name: str
    metric: Metric
    reason: str = ""  # why it was chosen, unless the study named it


def given_primary(
    argument: Any, asked: Mapping[str, Metric | None], importer: Importer, tunes: bool
) -> Primary | None:
    """Find the metric that `primary` names, or else the first. None leaves it to the data."""
    if argument is None:
        return _first_score(asked, tunes)
    name, metric = _find(argument, asked, importer)
    if metric is None:
        raise InputError(f"The primary metric must be a score, and {name} is none.")
    if metric.function is NAMED["selection"].function:
        raise InputError(f"The primary metric must be one number, and {name} gives two.")
    return Primary(name, metric)


def _first_score(asked: Mapping[str, Metric | None], tunes: bool) -> Primary | None:
    reason = "it is the first metric given"
    for name, metric in asked.items():
        if not metric or metric.of_model:  # one of the model may give a dict
            reason = "it is the first metric given that scores predictions"
        elif tunes and not metric.can_tune:
            reason = "it is the first metric given that methods can tune for"
        else:
            return Primary(name, metric, reason)
    return None


def _find(
    argument: Any, asked: Mapping[str, Metric | None], importer: Importer
) -> tuple[str, Metric | None]:
    """Give the name and the metric that an argument means, which may not be asked for yet."""
    if isinstance(argument, str):
        for name in (argument, argument.lower()):
            if name in asked:
                return name, asked[name]
        if ":" not in argument and argument.lower() not in (*VARIABLES, *metric_names()):
            raise unknown("primary metric", argument, [*asked, *SCORES, *metric_names()])
    elif not callable(argument):
        raise InputError(f"primary must be one metric, or the name of one, not {argument!r}.")
    ((name, metric),) = named_metrics([argument], importer).items()
    if metric is None or name in SCORES:
        return name, metric
    for other_name, other in asked.items():
        if other and other.original == metric.original:
            return other_name, other
    if name in asked:
        raise InputError(f"The primary metric and another are both called {name}: use a dict.")
    return name, metric


def has_dominant_class(y: NDArray[Any]) -> bool:
    _, counts = np.unique(y, return_counts=True)
    return bool(counts.max() / len(y) > _DOMINANT_SHARE)


def most(truths: Sequence[bool]) -> bool:
    return sum(truths) > len(truths) / 2


def default_primary(is_imbalanced: Sequence[bool]) -> Primary:
    """Choose by the data, given for each data set whether one class dominates it."""
    share = f"over {_DOMINANT_SHARE:.0%} of the rows"
    reason = f"one class has {share}" if most(is_imbalanced) else f"no class has {share}"
    if len(is_imbalanced) > 1 and any(is_imbalanced):
        reason = f"one class has {share} in {sum(is_imbalanced)} of {len(is_imbalanced)} data sets"
    return built_in_primary("roc_auc" if most(is_imbalanced) else "accuracy", reason)


def built_in_primary(name: str, reason: str) -> Primary:
    if name in SCORES:
        return Primary(name, SCORES[name], reason)
    _, metric = interpret(name)
    return Primary(name, replace(metric, written=name), reason)
