"""Gathers records of cells into the Dataset."""

import json
from collections import Counter
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from ..labels import VARIABLES
from .merging import Definition, dimensions

FORMAT_VERSION = 1

Record = dict[str, Any]
Index = tuple[int | slice, ...]

_PENDING, _FAILED, _OK = range(3)
_STATUS = np.array(["pending", "failed", "ok"], object)


class Tally:
    """The cells of one definition. A record fills the whole of each dimension that it omits.

    For a run, a cell that lacks one of the metrics is still to compute; for a reader, it is ok.
    """

    def __init__(self, definition: Definition, *, for_run: bool) -> None:
        self.definition, self._for_run = definition, for_run
        self.held: dict[str, set[str]] = {"methods": set(), "data": set(), "metrics": set()}
        self._labels = dimensions(definition)
        self._positions = {
            name: {label: i for i, label in enumerate(labels)}
            for name, labels in self._labels.items()
        }
        shape = tuple(map(len, self._labels.values()))
        self._status = np.zeros(shape, np.int8)
        self._values = {
            name: np.full(shape, np.nan) for name in (*VARIABLES, *definition["metrics"])
        }
        data_names = {"dataset"} | {n for n, each in definition["grid"].items() if each["datasets"]}
        self._data_dimensions = [name for name in self._labels if name in data_names]
        self._draws: dict[tuple[Any, ...], _Draws] = {}
        self._errors: dict[str, str] = {}  # one copy of each traceback
        self.failures: dict[tuple[Any, ...], tuple[dict[str, Any], str]] = {}
        self.warnings: Counter[str] = Counter()
        self.origins: Counter[tuple[str, str, str | None]] = Counter()

    def _index(self, at: dict[str, Any]) -> Index:
        return tuple(
            positions[at[name]] if name in at else slice(None)
            for name, positions in self._positions.items()
        )

    def add(self, record: Record) -> None:
        at = record["at"]
        try:
            index = self._index(at)
        except KeyError:  # outside the grid that was asked for
            return
        key = tuple(at.get(name) for name in self._labels)
        if "error" in record:
            if np.all(self._status[index] <= _FAILED):
                self._status[index] = _FAILED
                self.failures[key] = at, self._errors.setdefault(record["error"], record["error"])
            return
        values = record["values"]
        if self._for_run and not self._values.keys() <= values.keys():
            return
        self.failures.pop(key, None)
        self._status[index] = _OK
        self.held["methods"].add(at["classifier"])
        self.held["data"].add(at.get("dataset", ""))
        self.held["metrics"].update(values)
        for name in self._values.keys() & values.keys():
            self._values[name][index] = np.nan if values[name] is None else values[name]
        self.warnings.update(record.get("warnings", ()))
        self.origins[record["host"], record["cpu"], record["job"]] += 1
        point = tuple(at.get(name) for name in self._data_dimensions)
        self._draws.setdefault(point, _Draws()).add(at["repetition"], record)

    def missing(self, at: dict[str, Any]) -> NDArray[np.bool_]:
        """For each repetition, whether a method at a point of the grid is still to compute."""
        status = self._status[self._index(at)]
        return np.asarray((status != _OK).reshape(-1, status.shape[-1]).any(axis=0))

    def dataset(self, versions: dict[str, str], sketches: list[dict[str, Any]]) -> xr.Dataset:
        names = list(self._labels)
        variables = {name: (names, values) for name, values in self._values.items()}
        coordinates = {name: _coordinate(labels) for name, labels in self._labels.items()}
        return xr.Dataset(
            {**variables, "status": (names, _STATUS[self._status])},
            coordinates | self._design(),
            {
                "format_version": FORMAT_VERSION,
                "study": json.dumps(self.definition),
                "versions": json.dumps(versions),
                "sketches": json.dumps(sketches, separators=(",", ":")),
            },
        )

    def _design(self) -> dict[str, Any]:
        """What the statistics need, as coordinates, which survive `.sel`."""
        names = self._data_dimensions
        shape = [len(self._labels[name]) for name in names]
        fixed, share = np.zeros(shape, bool), np.full(shape, np.nan)
        for point, draws in self._draws.items():
            at = {
                name: label for name, label in zip(names, point, strict=True) if label is not None
            }
            index = tuple(self._positions[n][at[n]] if n in at else slice(None) for n in names)
            known = self.definition["data"][at.get("dataset", "")]["fixed"]
            fixed[index], share[index] = known or draws.repeats_itself, draws.test_share
        return {"fixed_data": (names, fixed), "test_share": (names, share)}


class _Draws:
    """Whether the repetitions at one data point all drew the same rows."""

    def __init__(self) -> None:
        self._repetitions: set[int] = set()  # the two lowest suffice
        self._checksums: set[int] = set()
        self.test_share = np.nan

    def add(self, repetition: int, record: Record) -> None:
        self._repetitions = set(sorted({*self._repetitions, repetition})[:2])
        if len(self._checksums) < 2:
            self._checksums.add(record["checksum"])
        if repetition == min(self._repetitions):
            self.test_share = record["test_share"]

    @property
    def repeats_itself(self) -> bool:
        return len(self._repetitions) > 1 and len(self._checksums) == 1


def _coordinate(labels: list[Any]) -> NDArray[Any]:
    kinds = set(map(type, labels))
    if kinds in ({bool}, {int}, {float}, {int, float}) and np.array(labels).dtype != object:
        return np.array(labels)
    return np.array([str(label) for label in labels], object)
