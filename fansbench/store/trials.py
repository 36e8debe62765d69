"""Packs a search's trials as one text, which reading a record need not parse."""

import base64
import json
import zlib
from typing import Any

TRIALS = "trials"  # in the encoding of a Dataset without a folder: the records that have trials


def pack_trials(rows: list[dict[str, Any]]) -> str:
    if not rows:
        return ""
    return base64.b64encode(zlib.compress(json.dumps(rows).encode())).decode()


def unpack_trials(text: str) -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = json.loads(zlib.decompress(base64.b64decode(text)))
    return rows
