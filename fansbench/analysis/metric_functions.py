"""Finds the function behind a variable, which a Dataset may carry, for tests over rows."""

from collections.abc import Callable, Mapping
from typing import Any

import xarray as xr

from ..errors import InputError, MissingPredictionsError
from ..metrics.prediction import LabelledPrediction
from ..store.folder import definition_of
from ..store.stored_grid import stored_grid_values
from .stats.statistics import data_label, metric_entries

METRICS = "metrics"
_OF_EVERY_PREDICTION = ("accuracy", "balanced_accuracy", "log_loss")


class _Unpickled(dict[str, Any]):
    """A Dataset must pickle even if a metric is a lambda, so this one pickles as empty."""

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, ()


def with_metrics(dataset: xr.Dataset, metrics: Mapping[str, Any]) -> xr.Dataset:
    """Copy a Dataset, and add these metrics to those that it carries."""
    dataset = dataset.copy()
    dataset.encoding[METRICS] = _Unpickled({**dataset.encoding.get(METRICS, {}), **metrics})
    return dataset


def attach_function(dataset: xr.Dataset, metric: Any) -> tuple[xr.Dataset, Any]:
    """Turn a function or `{name: function}` into its name, and a Dataset that carries it."""
    if not (callable(metric) or isinstance(metric, dict)):
        return dataset, metric
    from ..metrics.lookup import interpret  # which imports scikit-learn

    name = None
    if isinstance(metric, dict):
        if len(metric) != 1:
            raise InputError("As a dict, metric must be one {name: function}.")
        ((name, metric),) = metric.items()
    default_name, meaning = interpret(metric)
    name = str(name or default_name)
    return with_metrics(dataset, {name: meaning}), name


def is_of_predictions(dataset: xr.Dataset, name: str) -> bool:
    """Say whether a variable follows from the predictions, as a time does not."""
    entry = metric_entries(dataset).get(name)
    return name in _OF_EVERY_PREDICTION or bool(entry and not entry.of_model)


def built_in_name(dataset: xr.Dataset, name: str) -> str | None:
    """Give the name by which the study asked for a variable, unless it gave a function."""
    if name in _OF_EVERY_PREDICTION:
        return name
    entry = metric_entries(dataset).get(name)
    if entry and entry.written and ":" not in entry.written:
        return str(entry.written).lower()
    return None


def scorer_of(
    dataset: xr.Dataset, name: str, place: dict[str, Any]
) -> Callable[[LabelledPrediction], float]:
    """Give the function that scores predictions at a place, for one of the study's metrics."""
    from ..metrics.grid_values import with_grid  # only now, as these import scikit-learn
    from ..metrics.metric import score_prediction

    entry = metric_entries(dataset)[name]
    metric = dataset.encoding.get(METRICS, {}).get(name) or _as_written(name, entry.written)
    study = definition_of(dataset)
    if study and not metric.grid:
        metric = with_grid(name, metric, stored_grid_values(study))
    selected = {key: values.item() for key, values in dataset.coords.items() if values.size == 1}
    for dimension in metric.grid.keys() - {*selected, *place}:
        raise InputError(f"{name} needs the coordinate {dimension!r}, and it was dropped.")
    metric = metric.at(selected | place)
    positive = entry.positive.get(data_label(dataset, place))
    return lambda tested: score_prediction({name: metric}, tested, positive)[name]


def _as_written(name: str, written: str | None) -> Any:
    """Find one of scikit-learn's metrics. Other code runs only when the user names it."""
    from ..metrics.lookup import interpret, sklearn_metric

    known = sklearn_metric(written) if written and ":" in written else written
    if known is None:
        raise MissingPredictionsError(
            f"The test needs the function behind {name}, which a run folder does not keep. "
            f"Give it as metric={{{name!r}: function}}, or as --metric "
            f"{written or f'{name}=module:function'}."
        )
    return interpret(known)[1]
