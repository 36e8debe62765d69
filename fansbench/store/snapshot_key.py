"""Sums up all that a folder's results follow from. No file's time counts, so copies agree."""

import hashlib
import json
import zlib
from pathlib import Path
from typing import Any

from .manifest import Manifest
from .predictions import predictions_file
from .record import journal
from .results.dataset import attributes_of
from .sketches import Sketch
from .source import source_digest

_CHUNK_BYTES = 2**20


def snapshot_key(folder: Path, manifest: Manifest, sketches: list[Sketch]) -> str:
    """Give a digest of the code, of the manifest, and of every byte of the records."""
    deciding = manifest.to_json()
    del deciding["crc"]
    deciding["sessions"] = _deciding_sessions(folder, manifest)
    deciding["attributes"] = attributes_of(manifest, sketches)
    deciding["source"] = source_digest()
    return hashlib.sha256(json.dumps(deciding).encode()).hexdigest()


def _deciding_sessions(folder: Path, manifest: Manifest) -> list[Any]:
    """Describe each session, but for one that recorded nothing and stops as the one before."""
    stops_early = any(start.until_se is not None for start in manifest.sessions)
    described = []
    last_rule = None
    for number, start in enumerate(manifest.sessions):
        records = checksum_of(journal(folder, number))
        predictions = _size_of(predictions_file(folder, number))  # tells which of them are whole
        rule = (start.until_se, start.watched, start.asked) if stops_early else None
        if records or predictions or rule != last_rule:
            described.append([number, records, predictions, rule])
        last_rule = rule
    return described


def checksum_of(path: Path) -> tuple[int, int] | None:
    """Give a file's size and CRC-32, or None if it cannot be read."""
    crc = 0
    try:
        with open(path, "rb") as file:
            while chunk := file.read(_CHUNK_BYTES):
                crc = zlib.crc32(chunk, crc)
            return file.tell(), crc
    except OSError:
        return None


def _size_of(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0
