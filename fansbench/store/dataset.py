"""Makes the xarray Dataset."""

import json
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from .cells import STATES, Cells
from .definition import Definition
from .manifest import Manifest
from .record import Record


class Sampling:
    """What the statistics must know of each data point: are its rows fixed, and how many tested?"""

    def __init__(self, definition: Definition) -> None:
        self._definition = definition
        of_data = {"dataset"} | {name for name, each in definition.grid.items() if each.datasets}
        self._labels = {k: labels for k, labels in definition.dimensions.items() if k in of_data}
        self._points: dict[tuple[Any, ...], _Draws] = {}

    def add(self, record: Record) -> None:
        point = tuple(record.at.get(name) for name in self._labels)
        self._points.setdefault(point, _Draws()).add(record)

    def coordinates(self) -> dict[str, Any]:
        """As coordinates, they survive `.sel`."""
        names, shape = list(self._labels), [len(labels) for labels in self._labels.values()]
        positions = [{label: i for i, label in enumerate(each)} for each in self._labels.values()]
        fixed, share = np.zeros(shape, bool), np.full(shape, np.nan)
        for point, draws in self._points.items():
            index = tuple(
                p.get(label, slice(None)) for p, label in zip(positions, point, strict=True)
            )
            known = self._definition.data[point[0] if "dataset" in names else ""].fixed
            fixed[index], share[index] = known or draws.repeats_itself, draws.test_share
        return {"fixed_data": (names, fixed), "test_share": (names, share)}


class _Draws:
    """Whether the repetitions at one data point all drew the same rows."""

    def __init__(self) -> None:
        self._repetitions: set[int] = set()  # the two lowest suffice
        self._checksums: set[int] = set()
        self.test_share = np.nan

    def add(self, record: Record) -> None:
        repetition = record.at["repetition"]
        self._repetitions = set(sorted({*self._repetitions, repetition})[:2])
        if len(self._checksums) < 2:
            self._checksums.add(record.checksum)
        if repetition == min(self._repetitions):
            self.test_share = record.test_share

    @property
    def repeats_itself(self) -> bool:
        return len(self._repetitions) > 1 and len(self._checksums) == 1


def to_dataset(
    cells: Cells, sampling: Sampling, manifest: Manifest, sketches: list[dict[str, Any]]
) -> xr.Dataset:
    names = list(cells.dimensions)
    variables = {name: (names, values) for name, values in cells.values.items()}
    coordinates = {name: _coordinate(labels) for name, labels in cells.dimensions.items()}
    return xr.Dataset(
        {**variables, "status": (names, np.array(STATES, object)[cells.status])},
        coordinates | sampling.coordinates(),
        {
            "format_version": manifest.format_version,
            "study": json.dumps(manifest.study.to_json()),
            "versions": json.dumps(manifest.versions()),
            "sketches": json.dumps(sketches, separators=(",", ":")),
        },
    )


def _coordinate(labels: list[Any]) -> NDArray[Any]:
    kinds = set(map(type, labels))
    if kinds in ({bool}, {int}, {float}, {int, float}) and np.array(labels).dtype != object:
        return np.array(labels)
    return np.array([str(label) for label in labels], object)
