"""Makes the xarray Dataset."""

import json
from collections import Counter
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from ...labels import (
    CHOSEN,
    COPIED,
    DICT_KEYS,
    NEEDS,
    RESAMPLED,
    RESERVED,
    SCENARIO,
    SCHEME,
    TIMED_ON,
)
from ...metrics.names import ALONG
from ..definition import Definition
from ..manifest import FORMAT_VERSION, Manifest
from ..record import metric_of
from ..sketches import Sketch, sketches_to_json
from .cells import OK, STATES, Cells
from .coefficients import coefficient_variables
from .sampling import Sampling
from .split_ids import with_split_ids


def to_dataset(
    cells: Cells, sampling: Sampling, manifest: Manifest, sketches: list[Sketch]
) -> xr.Dataset:
    """Make the Dataset that users get. Only finished cells have values."""
    dimensions = list(cells.dimensions)
    is_ok = cells.status == OK
    of_keys = _name_dict_keys(cells)
    columns = {name: cells.values[name] for name in _plain_metrics(cells)}
    columns |= {variable: cells.values[name] for variable, name in of_keys.items()}
    variables = {
        name: (dimensions, np.where(is_ok, values, np.nan))
        for name, values in (columns | cells.times).items()
    }
    variables["status"] = (dimensions, np.array(STATES, object)[cells.status])
    of_sampling = sampling.coordinates(sketches)
    coordinates = coordinates_of(cells) | _scenario_coordinates(cells.definition) | of_sampling
    if cells.chosen.any():
        coordinates[CHOSEN] = (dimensions, np.where(is_ok, cells.chosen, ""))
    if len(set(cells.cpus[is_ok])) > 1:
        coordinates[TIMED_ON] = (dimensions, np.where(is_ok, cells.cpus, ""))
    attributes = attributes_of(manifest, sketches)
    if needs := [name for name in (SCHEME, RESAMPLED, COPIED) if name in of_sampling]:
        attributes[NEEDS] = " ".join(needs)
    if any(metric.of_model for metric in cells.definition.metrics.values()):
        attributes[DICT_KEYS] = json.dumps({key: metric_of(name) for key, name in of_keys.items()})
    dataset = xr.Dataset(variables, coordinates, attributes).assign(coefficient_variables(cells))
    return with_split_ids(dataset, cells.definition)


def attributes_of(manifest: Manifest, sketches: list[Sketch]) -> dict[str, Any]:
    """Give the attributes that follow from no record."""
    return {
        "format_version": FORMAT_VERSION,
        "study": json.dumps(manifest.definition.to_json()),
        "versions": json.dumps(manifest.versions()),
        "sketches": sketches_to_json(sketches),
    }


def _keyed(cells: Cells) -> list[str]:
    """List the values that came in a metric's dict, which are stored as `metric.key`."""
    return sorted(name for name in cells.values if name != metric_of(name) and ALONG not in name)


def _plain_metrics(cells: Cells) -> list[str]:
    """List the metrics, but for those that only ever gave a dict."""
    dict_metrics = set(map(metric_of, _keyed(cells)))
    return [
        name
        for name in cells.scored
        if name not in dict_metrics or not np.isnan(cells.values[name]).all()
    ]


def _name_dict_keys(cells: Cells) -> dict[str, str]:
    """Name a variable for each `metric.key`. It is the key alone, unless that is taken."""
    keyed = _keyed(cells)
    taken = {*RESERVED, *cells.dimensions, *cells.definition.scenario_parameters}
    taken.update(_plain_metrics(cells))
    key_counts = Counter(name.partition(".")[2] for name in keyed)
    variables = {}
    for name in keyed:
        metric, _, key = name.partition(".")
        if key_counts[key] == 1 and key not in taken:
            variables[key] = name
        elif f"{metric}_{key}" not in (*taken, *key_counts):
            variables[f"{metric}_{key}"] = name
        else:
            variables[name] = name
    return variables


def coordinates_of(cells: Cells) -> dict[str, Any]:
    """Give the labels along each dimension."""
    return {name: _as_array(labels) for name, labels in cells.dimensions.items()}


def _scenario_coordinates(study: Definition) -> dict[str, Any]:
    """Give each name that scenarios set as a coordinate along them."""
    coordinates = {}
    for name in study.scenario_parameters:
        dimension = study.grid[SCENARIO]
        default = dimension.defaults[name]
        labels = [
            study.scenarios[str(label)].labels.get(name, default) for label in dimension.labels
        ]
        are_numbers = all(type(label) in (int, float) for label in labels if label is not None)
        missing = np.nan if are_numbers else ""
        filled = [missing if label is None else label for label in labels]
        coordinates[name] = (SCENARIO, _as_array(filled))
    return coordinates


def _as_array(labels: list[Any]) -> NDArray[Any]:
    """Keep labels as numbers or truth values if all are, and else make them text."""
    types = set(map(type, labels))
    if types in ({bool}, {int}, {float}, {int, float}) and np.array(labels).dtype != object:
        return np.array(labels)
    return np.array([str(label) for label in labels], object)
