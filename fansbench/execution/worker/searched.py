"""Puts what a model's searches tried and chose into the record of its cell."""

from collections.abc import Mapping
from typing import Any

from ...labels import to_label
from ...methods.edges import edges_of
from ...methods.searches import fitted_searches, is_search
from ...store.record import Record
from ...store.trials import pack_trials


def with_searches(record: Record, model: Any) -> Record:
    """Add the chosen parameters, those at an edge, and every candidate's inner score."""
    chosen: dict[str, Any] = {}
    edges: dict[str, str] = {}
    rows = []
    for prefix, search in fitted_searches(model):
        chosen |= _as_labels(prefix, search.chosen)
        if is_search(search.search):  # other estimators may have `best_params_`, but no space
            edges |= _as_labels(prefix, edges_of(search))
        for number, trial in enumerate(search.trials()):
            row = {"candidate": number, "inner_score": trial.score, "chosen": trial.is_chosen}
            rows.append(row | _as_labels("", trial.details) | _as_labels(prefix, trial.parameters))
    return record._replace(chosen=chosen, edges=edges, trials=pack_trials(rows))


def _as_labels(prefix: str, values: Mapping[str, Any]) -> dict[str, Any]:
    """Give values that a record can hold, with a prefix to their names."""
    return {
        prefix + name: None if value is None else to_label(value) for name, value in values.items()
    }
