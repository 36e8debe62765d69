"""Packs gathered results as a line of JSON, followed by their arrays as .npy.

Pickle would be shorter, but a folder may come from a stranger. Whatever JSON lacks is written as
an object with one key, which names its kind. The manifest is left out: the reader supplies its own.
"""

import copy
import io
import json
from collections import Counter, defaultdict
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from ..data.recurring_rows import RowTally
from ..notices import CellNotice
from .manifest import Manifest
from .record import Cost, Origin, Record, StoredPrediction
from .results.cells import Cells, Grid
from .results.incidents import Incidents, NotFinite
from .results.majority import MajorityScores
from .results.quickest import QuickestRecords
from .results.results import Results
from .results.sampling import Draws, Sampling


def _by_name(*classes: type) -> dict[str, Any]:
    return {kind.__name__: kind for kind in classes}


_SCALARS = {type(None), bool, int, float, str}
_COLLECTIONS = _by_name(tuple, set, frozenset)
_NAMED_TUPLES = _by_name(Cost, NotFinite, Origin, Record, RowTally, StoredPrediction)
_INSTANCES = _by_name(
    Cells, Draws, Grid, Incidents, MajorityScores, QuickestRecords, Results, Sampling
)


def pack(value: Any, manifest: Manifest) -> bytes:
    packer = _Packer(manifest)
    line = json.dumps(packer.to_json(value), separators=(",", ":"))
    return b"".join([line.encode(), b"\n", packer.arrays.getbuffer()])


def unpack(content: bytes, manifest: Manifest) -> Any:
    stream = io.BytesIO(content)
    line = stream.readline()
    return json.loads(line, object_hook=_Unpacker(manifest, stream).from_json)


class _Packer:
    def __init__(self, manifest: Manifest) -> None:
        self.arrays = io.BytesIO()
        self._shared = {id(manifest): 0, id(manifest.definition): 1}
        self._instances: list[Any] = []  # held, so that no other object gets the id of one

    def to_json(self, value: Any) -> Any:
        if type(value) in _SCALARS:
            return value
        if type(value) is list:
            return [self.to_json(item) for item in value]
        if id(value) in self._shared:
            return {"shared": self._shared[id(value)]}
        kind = type(value).__name__
        content = self.to_json(self._content_of(kind, value))
        if kind in _INSTANCES:
            self._shared[id(value)] = len(self._shared)
            self._instances.append(value)
        return {kind: content}

    def _content_of(self, kind: str, value: Any) -> Any:
        if kind in _COLLECTIONS or kind in _NAMED_TUPLES:
            return list(value)
        if kind in _INSTANCES:
            return vars(value)
        match kind:
            case "dict":
                return [list(value), list(value.values())]
            case "Counter":
                return dict(value)
            case "defaultdict":
                return [value.default_factory(), dict(value)]
            case "CellNotice":
                return value.value
            case "Dataset":
                arrays = {name: (part.dims, part.values) for name, part in value.variables.items()}
                return [arrays, list(value.coords), value.attrs]
            case "ndarray" if value.dtype == object:
                numbers = {item: i for i, item in enumerate(dict.fromkeys(value.flat))}
                codes = np.fromiter(map(numbers.get, value.flat), np.int32)
                return [list(numbers), codes.reshape(value.shape)]
            case "ndarray":
                np.save(self.arrays, value)
                return None
        raise TypeError(f"A {kind} cannot be packed.")


class _Unpacker:
    def __init__(self, manifest: Manifest, arrays: io.BytesIO) -> None:
        self._arrays = arrays
        self._shared: list[Any] = [manifest, manifest.definition]

    def from_json(self, stored: dict[str, Any]) -> Any:
        """Make the value of one JSON object, whose content has been made already."""
        ((kind, content),) = stored.items()
        if kind in _COLLECTIONS:
            return _COLLECTIONS[kind](content)
        if kind in _NAMED_TUPLES:
            return _NAMED_TUPLES[kind](*content)
        if kind in _INSTANCES:
            instance = object.__new__(_INSTANCES[kind])
            vars(instance).update(content)
            self._shared.append(instance)
            return instance
        match kind, content:
            case "shared", number:
                return self._shared[number]
            case "dict", [keys, values]:
                return dict(zip(keys, values, strict=True))
            case "Counter", counts:
                return Counter(counts)
            case "defaultdict", [blank, items]:
                return defaultdict(partial(copy.deepcopy, blank), items)
            case "CellNotice", value:
                return CellNotice(value)
            case "Dataset", [arrays, coordinates, attributes]:
                return xr.Dataset(arrays, attrs=attributes).set_coords(coordinates)
            case "ndarray", [items, codes]:
                return np.fromiter(items, object)[codes, ...]
            case "ndarray", None:
                return np.load(self._arrays, allow_pickle=False)
        raise ValueError(f"A {kind} cannot be unpacked.")
