"""Identifies the code that runs, since installs from git share a version number."""

import hashlib
from functools import cache
from pathlib import Path


@cache
def source_digest() -> str:
    """Give a digest of all the source of fansbench."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_text(encoding="utf-8").encode())
    return digest.hexdigest()[:10]
