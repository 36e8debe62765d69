"""snapshot.zip: what reading all of a folder's records gave, so that it need not be done again.

Its parts lie under a key, which is a digest of all that they were made from. A folder that has
changed in any way has another key, and so finds nothing.

The parts are pickles, but a folder may come from a stranger. So they can name only the classes that
hold results, and no function. Arrays are .npy or lists, since NumPy's pickles reach raw memory.
"""

import copy
import io
import pickle
import sys
import zipfile
from collections import Counter, defaultdict
from collections.abc import Mapping
from enum import StrEnum, auto
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from ..data.recurring_rows import RowTally
from ..notices import CellNotice
from . import results
from .manifest import Manifest
from .record import Cost, Origin, Record, StoredPrediction

SNAPSHOT = "snapshot.zip"

_VALUE_CLASSES = (CellNotice, Cost, Counter, Origin, Record, RowTally, StoredPrediction)


class Part(StrEnum):
    DATASET = auto()
    RESULTS = auto()
    QUICKEST = auto()
    RESULTS_FILE = auto()  # the checksum of the results.nc that was written with the snapshot


def pack_part(part: Any, manifest: Manifest) -> bytes:
    """Pickle one part. Its reader supplies the manifest, which may have further sessions."""
    stream = io.BytesIO()
    _Packer(stream, manifest).dump(part)
    return stream.getvalue()


def pack_snapshot(key: str, packed_parts: Mapping[Part, bytes]) -> memoryview:
    """Give the content of the file."""
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, packed in packed_parts.items():
            archive.writestr(f"{key}/{name}", packed)
    return stream.getbuffer()


def read_part(path: Path, key: str, name: Part, manifest: Manifest) -> Any:
    """Read one part, or give None if the file has no sound one under this key."""
    try:
        with zipfile.ZipFile(path) as archive:
            packed = archive.read(f"{key}/{name}")  # checks its CRC
        return _Unpacker(io.BytesIO(packed), manifest).load()
    except Exception:  # a damaged file may raise nearly anything, and the records hold it all
        return None


class _Packer(pickle.Pickler):
    """A pickler that writes as plain values what `_Unpacker` would refuse."""

    def __init__(self, stream: io.BytesIO, manifest: Manifest) -> None:
        super().__init__(stream, protocol=5)
        self._manifest = manifest

    def persistent_id(self, value: Any) -> tuple[Any, ...] | None:
        if value is self._manifest:
            return ("manifest",)
        if value is self._manifest.definition:
            return ("definition",)
        if isinstance(value, defaultdict) and value.default_factory:
            return "defaultdict", value.default_factory(), dict(value)
        if isinstance(value, xr.Dataset):
            variables = {
                name: (array.dims, array.values) for name, array in value.variables.items()
            }
            return "dataset", variables, list(value.coords), value.attrs
        if not isinstance(value, np.ndarray):
            return None
        if value.dtype == object:
            return "objects", value.ravel().tolist(), value.shape
        stream = io.BytesIO()
        np.save(stream, value)
        return "array", stream.getvalue()


class _Unpacker(pickle.Unpickler):
    """An unpickler that imports nothing, and makes only results."""

    def __init__(self, stream: io.BytesIO, manifest: Manifest) -> None:
        super().__init__(stream)
        self._manifest = manifest

    def find_class(self, module: str, name: str) -> type:
        found = vars(sys.modules[module])[name]
        if isinstance(found, type):
            holds_results = found.__module__.startswith(f"{results.__name__}.")
            if holds_results or found in _VALUE_CLASSES:
                return found
        raise pickle.UnpicklingError(f"{module}.{name} is no part of a snapshot.")

    def persistent_load(self, stored: Any) -> Any:
        match stored:
            case ("manifest",):
                return self._manifest
            case ("definition",):
                return self._manifest.definition
            case ("defaultdict", blank, items):
                return defaultdict(partial(copy.deepcopy, blank), items)
            case ("dataset", variables, coordinates, attributes):
                return xr.Dataset(variables, attrs=attributes).set_coords(coordinates)
            case ("objects", items, shape):
                return np.fromiter(items, object, len(items)).reshape(shape)
            case ("array", content):
                return np.load(io.BytesIO(content), allow_pickle=False)
        raise pickle.UnpicklingError("It is no part of a snapshot.")
