"""Marks results with a number for the rows that they were made on.

It is a coordinate along `classifier`, so each method keeps its own through `xr.concat`,
`xr.merge` and netCDF. It follows from the stored definition, so older results get it too.
"""

import hashlib
import json
from collections.abc import Mapping
from itertools import product
from typing import Any

import numpy as np
import xarray as xr

from ...labels import NEEDS, SCENARIO, SCHEME, SPLIT_ID
from ...resampling.schemes import all_schemes
from ..definition import DataEntry, Definition
from .sampling import data_dimensions

_DIGEST_BYTES = 6  # few enough for a float, which an outer join can pad with NaN


def with_split_ids(dataset: xr.Dataset, study: Definition) -> xr.Dataset:
    """Add the coordinate, unless the Dataset has it or lacks what it follows from."""
    of_data = data_dimensions(study)
    needed = {"classifier", "repetition", *of_data}
    if SPLIT_ID in dataset.variables or not needed <= set(dataset.coords):
        return dataset

    axes = [_own_labels(dataset[name], labels) for name, labels in of_data.items()]
    points = [dict(zip(of_data, labels, strict=True)) for labels in product(*axes)]
    dims = [name for name in of_data if name in dataset.dims]
    sizes = {name: dataset.sizes[name] for name in dims}
    ids = [
        _split_id(study, point, is_test_set)
        for point, is_test_set in zip(points, _has_test_set(dataset, sizes), strict=True)
    ]
    by_point = xr.Variable(dims, np.reshape(ids, list(sizes.values())))
    by_method = xr.zeros_like(dataset["classifier"].variable.to_base_variable(), float)
    by_cell = by_method + by_point + dataset["repetition"].variable
    needs = " ".join([*dataset.attrs.get(NEEDS, "").split(), SPLIT_ID])
    return dataset.assign_coords({SPLIT_ID: by_cell}).assign_attrs({NEEDS: needs})


class DataPointsById:
    """The way back from an id to the data set and its parameters."""

    def __init__(self, study: Definition) -> None:
        axes = data_dimensions(study)
        points = [dict(zip(axes, labels, strict=True)) for labels in product(*axes.values())]
        self._by_first_id = {
            _split_id(study, point, is_test_set): point
            for point in reversed(points)  # of those that have the same rows, the first is sketched
            for is_test_set in (False, True)
        }
        self._first_ids = np.sort(list(self._by_first_id))
        self._repetitions = study.repetitions

    def find(self, split_id: float) -> dict[str, Any] | None:
        """Give the point that has an id, or None if that is of another study."""
        # An id counts the repetitions up from the first one's.
        first_id = self._first_ids[np.searchsorted(self._first_ids, split_id, "right") - 1]
        is_known = 0 <= split_id - first_id < self._repetitions
        return self._by_first_id[first_id] if is_known else None


def _own_labels(coordinate: xr.DataArray, labels: list[Any]) -> list[Any]:
    """Give a coordinate's labels as the study has them. Those of several types have become text."""
    by_text = {str(label): label for label in labels}
    return [by_text.get(label, label) for label in np.atleast_1d(coordinate.values).tolist()]


def _has_test_set(dataset: xr.Dataset, sizes: dict[str, int]) -> list[bool]:
    """Say for each point of the data, in flat order, whether it is tested on one fixed set."""
    is_test_set = xr.Variable((), False)
    if SCHEME in dataset.coords and set(dataset[SCHEME].dims) <= set(sizes):
        names = [name for name, scheme in all_schemes().items() if scheme.has_one_test_set]
        is_test_set = dataset[SCHEME].isin(names).variable
    return list(is_test_set.set_dims(sizes).values.flat)


def _split_id(study: Definition, point: Mapping[str, Any], is_test_set: bool) -> float:
    label = point.get("dataset", "")
    if label not in study.data:  # a file of several runs holds the definition of the first alone
        return np.nan
    parameters = _parameters_at(study, point, label)
    fraction = parameters.pop("train_fraction", str(study.train_fraction))
    entry = study.data[label]
    deciding = [_rows(entry, parameters, study.seed)]
    if entry.splits:
        deciding.append(_at_point(entry.splits, entry.defaults | parameters))
    elif not is_test_set:
        deciding.append([study.seed, fraction, entry.stratify])
    digest = hashlib.sha256(json.dumps(deciding, sort_keys=True).encode()).digest()
    return float(int.from_bytes(digest[:_DIGEST_BYTES]))


def _parameters_at(study: Definition, point: Mapping[str, Any], dataset: str) -> dict[str, str]:
    """Give the grid values that a data set takes, whether a scenario or a dimension sets them."""
    grid = dict(study.grid)
    values = dict(point)
    if scenario := study.scenarios.get(point.get(SCENARIO, "")):
        del grid[SCENARIO]
        grid |= scenario.grid
        values |= scenario.labels
    return {
        name: _as_text(value)
        for name, value in values.items()
        if name in grid and dataset in grid[name].datasets
    }


def _rows(entry: DataEntry, parameters: dict[str, str], seed: int) -> Any:
    """Identify the rows of a table, of a data function or of a built-in simulation."""
    if entry.digest:
        return entry.digest
    if entry.draws:
        return _at_point(entry.draws, entry.defaults | parameters)
    return [entry.fingerprint.parameters, parameters, seed]


def _at_point(digests: Mapping[str, str], parameters: Mapping[str, Any]) -> dict[str, str]:
    """Pick from digests with keys such as "n=60, shift=1". Earlier formats lack the defaults."""
    wanted = [f", {name}={_as_text(value)}, " for name, value in parameters.items()]
    keys = [key for key in digests if all(part in f", {key}, " for part in wanted)]
    keys.sort(key=len)  # a longer one has a name that only another scenario sets
    return {key: digests[key] for key in keys[:1]}


def _as_text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value)
