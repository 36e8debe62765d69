"""Makes the xarray Dataset."""

import json
import math
from collections import Counter, defaultdict
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from ...labels import CHOSEN, FOLD, NEEDS, RESERVED, SCHEME
from ...resampling.schemes import scheme_named
from ...resampling.schemes.base import Scheme
from ...resampling.schemes.hold_out import HoldOut
from ..definition import Definition
from ..manifest import FORMAT_VERSION, Manifest
from ..record import Record, metric_of
from ..sketches import Sketch, sketches_to_json
from .cells import OK, STATES, Cells
from .majority import data_dimensions
from .split_ids import with_split_ids


class Sampling:
    """What the statistics must know of each data point, as its records show it."""

    def __init__(self, definition: Definition) -> None:
        self._definition = definition
        self._dimensions = data_dimensions(definition)
        self._points: dict[tuple[Any, ...], _Draws] = defaultdict(_Draws)

    def add(self, record: Record) -> None:
        point = tuple(map(record.at.get, self._dimensions))
        fold = record.at.get(FOLD, 0)
        self._points[point].add(record, fold)

    def coordinates(self) -> dict[str, Any]:
        """Give `fixed_data`, `test_share` and any schemes, as coordinates that survive `.sel`."""
        names = list(self._dimensions)
        shape = [len(labels) for labels in self._dimensions.values()]
        is_fixed = np.zeros(shape, bool)
        test_share = np.full(shape, np.nan)
        scheme = np.full(shape, HoldOut.name, object)
        for point, draws in self._points.items():
            index = tuple(
                slice(None) if label is None else labels.index(label)
                for label, labels in zip(point, self._dimensions.values(), strict=True)
            )
            entry = self._definition.data[point[0] if "dataset" in names else ""]
            has_fixed_rows = entry.fixed or draws.repeats_itself
            is_fixed[index] = has_fixed_rows
            test_share[index] = draws.test_share
            scheme[index] = draws.scheme_name(has_fixed_rows)
        coordinates = {"fixed_data": (names, is_fixed), "test_share": (names, test_share)}
        if (scheme != HoldOut.name).any():
            coordinates[SCHEME] = (names, scheme)
        return coordinates


class _Draws:
    """Whether the repetitions at one data point all drew the same rows, and how they were split."""

    def __init__(self) -> None:
        self._repetitions: set[int] = set()  # two of these suffice, and two checksums
        self._checksums: set[int] = set()
        self._scheme: Scheme = HoldOut()
        # By fold. A share is that of the lowest repetition, whichever finished first.
        self._lowest_repetitions: dict[int, int] = {}
        self._test_shares: dict[int, float] = {}
        self._test_rows: dict[int, tuple[int, ...]] = {}
        self._test_rows_differ = False
        self._test_order_differs = False

    def add(self, record: Record, fold: int) -> None:
        repetition = record.at["repetition"]
        self._scheme = scheme_named(record.scheme)
        if len(self._repetitions) < 2:
            self._repetitions.add(repetition)
        if len(self._checksums) < 2:
            self._checksums.add(record.checksum)
        if repetition <= self._lowest_repetitions.get(fold, repetition):
            self._lowest_repetitions[fold] = repetition
            self._test_shares[fold] = record.test_share
        if record.test_rows:
            as_set, in_order = self._test_rows.setdefault(fold, record.test_rows)
            self._test_rows_differ |= as_set != record.test_rows[0]
            self._test_order_differs |= in_order != record.test_rows[1]

    def scheme_name(self, has_fixed_rows: bool) -> str:
        """Name the scheme as it proved to be. A splitter or a data function may shuffle unseen."""
        scheme = self._scheme
        if has_fixed_rows and self._test_rows_differ:
            return scheme.if_reshuffled or scheme.name
        if has_fixed_rows and self._test_order_differs and scheme.has_one_test_set:
            return Scheme.name  # its rows cannot be paired across repetitions
        return scheme.name

    @property
    def test_share(self) -> float:
        return math.fsum(self._test_shares.values()) / len(self._test_shares)

    @property
    def repeats_itself(self) -> bool:
        """Whether all repetitions drew the same rows, or at least the same test set."""
        # New training rows do not average out the chance in a test set that recurs.
        same_test_set = self._scheme.has_one_test_set and not self._test_rows_differ
        return len(self._repetitions) > 1 and (len(self._checksums) == 1 or same_test_set)


def to_dataset(
    cells: Cells, sampling: Sampling, manifest: Manifest, sketches: list[Sketch]
) -> xr.Dataset:
    """Make the Dataset that users get. Only finished cells have values."""
    dimensions = list(cells.dimensions)
    is_ok = cells.status == OK
    variables = {
        name: (dimensions, np.where(is_ok, values, np.nan))
        for name, values in _variables(cells).items()
    }
    variables["status"] = (dimensions, np.array(STATES, object)[cells.status])
    of_sampling = sampling.coordinates()
    coordinates = coordinates_of(cells) | of_sampling
    if cells.chosen.any():
        coordinates[CHOSEN] = (dimensions, np.where(is_ok, cells.chosen, ""))
    attributes = {
        "format_version": FORMAT_VERSION,
        "study": json.dumps(manifest.definition.to_json()),
        "versions": json.dumps(manifest.versions()),
        "sketches": sketches_to_json(sketches),
    }
    if SCHEME in of_sampling:
        attributes[NEEDS] = SCHEME
    return with_split_ids(xr.Dataset(variables, coordinates, attributes), cells.definition)


def _variables(cells: Cells) -> dict[str, NDArray[np.float64]]:
    """Name the values: the plain metrics, the keys of those that return a dict, and the times."""
    keyed = sorted(name for name in cells.values if name != metric_of(name))
    dict_metrics = set(map(metric_of, keyed))
    variables = {
        name: cells.values[name]
        for name in cells.scored
        if name not in dict_metrics or not np.isnan(cells.values[name]).all()
    }
    taken = {*RESERVED, *cells.dimensions, *variables}
    key_counts = Counter(name.partition(".")[2] for name in keyed)
    for name in keyed:
        metric, _, key = name.partition(".")
        if key_counts[key] == 1 and key not in taken:
            variables[key] = cells.values[name]
        elif f"{metric}_{key}" not in (*taken, *key_counts):
            variables[f"{metric}_{key}"] = cells.values[name]
        else:
            variables[name] = cells.values[name]
    return variables | cells.times


def coordinates_of(cells: Cells) -> dict[str, Any]:
    """Give the labels along each dimension."""
    return {name: _as_array(labels) for name, labels in cells.dimensions.items()}


def _as_array(labels: list[Any]) -> NDArray[Any]:
    """Keep labels as numbers or truth values if all are, and else make them text."""
    types = set(map(type, labels))
    if types in ({bool}, {int}, {float}, {int, float}) and np.array(labels).dtype != object:
        return np.array(labels)
    return np.array([str(label) for label in labels], object)
