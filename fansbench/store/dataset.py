"""Makes the xarray Dataset."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from ..labels import CHOSEN, FOLD, NEEDS, RESERVED, SCHEME, TIMES
from ..resampling.schemes import HOLD_OUT, IF_RESHUFFLED, OTHER, TEST_SET
from .cells import OK, STATES, Cells
from .definition import Definition
from .manifest import Manifest
from .record import Record, metric_of
from .split_ids import with_split_ids

OF_CROSS_VALIDATION = "fold of cross-validation"


class Sampling:
    """What the statistics must know of each data point: are its rows fixed, and how many tested?"""

    def __init__(self, definition: Definition) -> None:
        self._definition = definition
        of_data = {"dataset"} | {name for name, each in definition.grid.items() if each.datasets}
        self._labels = {k: labels for k, labels in definition.dimensions.items() if k in of_data}
        self._points: dict[tuple[Any, ...], _Draws] = defaultdict(_Draws)

    def add(self, record: Record) -> None:
        fold = record.at[FOLD] if self._definition.folds else 0
        self._points[tuple(map(record.at.get, self._labels))].add(record, fold)

    def coordinates(self) -> dict[str, Any]:
        """As coordinates, they survive `.sel`."""
        names, shape = list(self._labels), [len(labels) for labels in self._labels.values()]
        positions = [{label: i for i, label in enumerate(each)} for each in self._labels.values()]
        fixed, share = np.zeros(shape, bool), np.full(shape, np.nan)
        scheme = np.full(shape, HOLD_OUT, object)
        for point, draws in self._points.items():
            index = tuple(
                p.get(label, slice(None)) for p, label in zip(positions, point, strict=True)
            )
            known = self._definition.data[point[0] if "dataset" in names else ""].fixed
            fixed[index] = is_fixed = known or draws.repeats_itself
            share[index], scheme[index] = draws.test_share, draws.scheme(is_fixed)
        further = {SCHEME: (names, scheme)} if (scheme != HOLD_OUT).any() else {}
        return {"fixed_data": (names, fixed), "test_share": (names, share), **further}


class _Draws:
    """Whether the repetitions at one data point all drew the same rows, and how they were split."""

    def __init__(self) -> None:
        self._repetitions: set[int] = set()  # two of each suffice
        self._checksums: set[int] = set()
        self._shares: dict[int, tuple[int, float]] = {}  # by fold, in its lowest repetition
        self._scheme = HOLD_OUT
        self._test_rows: dict[int, tuple[int, ...]] = {}  # by fold
        self._reshuffled = self._reordered = False

    def add(self, record: Record, fold: int) -> None:
        repetition, self._scheme = record.at["repetition"], record.scheme
        if len(self._repetitions) < 2:
            self._repetitions.add(repetition)
        if len(self._checksums) < 2:
            self._checksums.add(record.checksum)
        if repetition <= self._shares.get(fold, (repetition,))[0]:
            self._shares[fold] = repetition, record.test_share
        if record.test_rows:
            as_set, in_order = self._test_rows.setdefault(fold, record.test_rows)
            self._reshuffled |= as_set != record.test_rows[0]
            self._reordered |= in_order != record.test_rows[1]

    def scheme(self, is_fixed: bool) -> str:
        """A splitter or a data function may shuffle without saying so."""
        if is_fixed and self._reshuffled:
            return IF_RESHUFFLED.get(self._scheme, self._scheme)
        unpairable = is_fixed and self._reordered and self._scheme == TEST_SET
        return OTHER if unpairable else self._scheme

    @property
    def test_share(self) -> float:
        return math.fsum(share for _, share in self._shares.values()) / len(self._shares)

    @property
    def repeats_itself(self) -> bool:
        """A test set that recurs counts too: new training rows do not average its chance out."""
        same_test_set = self._scheme == TEST_SET and not self._reshuffled
        return len(self._repetitions) > 1 and (len(self._checksums) == 1 or same_test_set)


def to_dataset(
    cells: Cells, sampling: Sampling, manifest: Manifest, sketches: list[dict[str, Any]]
) -> xr.Dataset:
    names, ok = list(cells.dimensions), cells.status == OK
    variables = {name: (names, np.where(ok, values, np.nan)) for name, values in _variables(cells)}
    coordinates = coordinates_of(cells) | (sampled := sampling.coordinates())
    if cells.chosen.any() and CHOSEN not in (*names, *variables):
        coordinates[CHOSEN] = names, np.where(ok, cells.chosen, "")
    dataset = xr.Dataset(
        {**variables, "status": (names, np.array(STATES, object)[cells.status])},
        coordinates,
        {
            "format_version": manifest.format_version,
            "study": json.dumps(manifest.study.to_json()),
            "versions": json.dumps(manifest.versions()),
            "sketches": json.dumps(sketches, separators=(",", ":")),
            **({NEEDS: SCHEME} if SCHEME in sampled else {}),
        },
    )
    return with_split_ids(dataset, cells.definition)


def _variables(cells: Cells) -> Iterator[tuple[str, NDArray[np.float64]]]:
    """The plain metrics, the keys of those that return a dict, and the times."""
    keyed = sorted(name for name in cells.values if name != metric_of(name))
    with_keys, keys = set(map(metric_of, keyed)), Counter(each.partition(".")[2] for each in keyed)
    plain = [k for k in cells.scored if k not in with_keys or not np.isnan(cells.values[k]).all()]
    taken = {*RESERVED, *cells.dimensions, *plain}

    def variable_name(name: str) -> str:
        metric, _, key = name.partition(".")
        if keys[key] == 1 and key not in (*taken, *TIMES, SCHEME, CHOSEN):
            return key
        return name if f"{metric}_{key}" in (*taken, *keys) else f"{metric}_{key}"

    yield from ((name, cells.values[name]) for name in plain)
    yield from ((variable_name(name), cells.values[name]) for name in keyed)
    yield from ((name, values) for name, values in cells.times.items() if name not in taken)


def coordinates_of(cells: Cells) -> dict[str, Any]:
    """The attribute tells the folds from a dimension of the grid that has their name."""
    coordinates: dict[str, Any] = {k: _coordinate(labels) for k, labels in cells.dimensions.items()}
    if cells.definition.folds:
        coordinates[FOLD] = FOLD, coordinates[FOLD], {"long_name": OF_CROSS_VALIDATION}
    return coordinates


def _coordinate(labels: list[Any]) -> NDArray[Any]:
    kinds = set(map(type, labels))
    if kinds in ({bool}, {int}, {float}, {int, float}) and np.array(labels).dtype != object:
        return np.array(labels)
    return np.array([str(label) for label in labels], object)
