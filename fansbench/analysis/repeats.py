"""Finds the grid names that only other metrics take, along which results merely repeat."""

from collections.abc import Collection, Iterable

import xarray as xr

from ..store.folder import definition_of
from .majority import with_majority


def repeating_dimensions(dataset: xr.Dataset, variables: Iterable[str]) -> list[str]:
    """List the dimensions for metrics that change none of these variables."""
    study = definition_of(dataset)
    grid = study.grid if study else {}
    names = [name for name, axis in grid.items() if axis.for_metrics and not axis.scenarios]
    names = [name for name in names if dataset.sizes.get(name, 1) > 1]
    if not names:
        return []
    dataset = with_majority(dataset)  # tables show its score too
    arrays = [dataset[name].variable for name in (*variables, "status") if name in dataset]
    return [name for name in names if all(_repeats(values, name) for values in arrays)]


def _repeats(values: xr.Variable, dimension: str) -> bool:
    return bool(values.broadcast_equals(values.isel({dimension: 0}, missing_dims="ignore")))


def without_repeats(
    dataset: xr.Dataset, variables: Iterable[str], kept: Collection[str | None] = ()
) -> xr.Dataset:
    """Select the first value of each of the `repeating_dimensions`, but for those to be kept."""
    names = [name for name in repeating_dimensions(dataset, variables) if name not in kept]
    return dataset.isel(dict.fromkeys(names, 0)) if names else dataset
