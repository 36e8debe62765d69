"""Lets a Dataset carry the functions behind its metrics, which a bootstrap calls again."""

from collections.abc import Mapping
from typing import Any

import xarray as xr

METRICS = "metrics"


class _Unpickled(dict[str, Any]):
    """A Dataset must pickle even if a metric is a lambda, so this one pickles as empty."""

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, ()


def with_metrics(dataset: xr.Dataset, metrics: Mapping[str, Any]) -> xr.Dataset:
    """Copy a Dataset, and add these metrics to those that it carries."""
    dataset = dataset.copy()
    dataset.encoding[METRICS] = _Unpickled({**dataset.encoding.get(METRICS, {}), **metrics})
    return dataset
