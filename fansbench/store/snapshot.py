"""snapshot.zip: what reading all of a folder's records gave, so that it need not be done again.

Its parts lie under a key, which is a digest of all that they were made from. A folder that has
changed in any way has another key, and so finds nothing.
"""

import io
import zipfile
from collections.abc import Mapping
from enum import StrEnum, auto
from pathlib import Path
from typing import Any

from .manifest import Manifest
from .packing import unpack

SNAPSHOT = "snapshot.zip"


class Part(StrEnum):
    DATASET = auto()
    RESULTS = auto()
    QUICKEST = auto()
    RESULTS_FILE = auto()  # the checksum of the results.nc that was written with the snapshot


def pack_snapshot(key: str, packed_parts: Mapping[Part, bytes]) -> memoryview:
    """Give the content of the file."""
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for part, packed in packed_parts.items():
            archive.writestr(f"{key}/{part}", packed)
    return stream.getbuffer()


def read_part(path: Path, key: str, part: Part, manifest: Manifest) -> Any:
    """Read one part, or give None if the file has no sound one under this key."""
    try:
        with zipfile.ZipFile(path) as archive:
            return unpack(archive.read(f"{key}/{part}"), manifest)  # `read` checks its CRC
    except Exception:  # a damaged file may raise nearly anything, and the records hold it all
        return None
