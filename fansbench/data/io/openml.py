"""Fetches data sets from OpenML.

scikit-learn's `fetch_openml` can silently change labels and drop rows, so the ARFF file is read
here. The cache has scikit-learn's place and layout, and serves both.
"""

import gzip
import hashlib
import json
import shutil
import tempfile
import zlib
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.parse import urlparse
from urllib.request import urlopen

from sklearn.datasets import get_data_home

from ...errors import DownloadError, InputError, describe_error
from . import formats
from .formats.unpacking import unpack
from .raw import NO_CLEAR_TARGET, RawTable, ReadOptions

API = "https://www.openml.org/api/v1/json"
_TIMEOUT_SECONDS = 60

# OpenML-CC18 (Bischl et al., NeurIPS 2021). LCDB 1.1's list, which others confirm.
CC18 = (
    *(3, 6, 11, 12, 14, 15, 16, 18, 22, 23, 28, 29, 31, 32, 37, 38, 44, 46, 50, 54, 151, 182, 188),
    *(300, 307, 458, 469, 554, 1049, 1050, 1053, 1063, 1067, 1068, 1461, 1462, 1464, 1468, 1475),
    *(1478, 1480, 1485, 1486, 1487, 1489, 1494, 1497, 1501, 1510, 1590, 4134, 4534, 4538, 6332),
    *(23381, 23517, 40499, 40668, 40670, 40701, 40923, 40927, 40966, 40975, 40978, 40979, 40982),
    *(40983, 40984, 40994, 40996, 41027),
)


def is_address(path: object) -> bool:
    return isinstance(path, str) and path.lower().startswith("openml:")


def members(address: str) -> list[str] | None:
    """List the addresses in a suite, or return None for that of one data set."""
    name = address.partition(":")[2].strip().lower()
    if name.isdecimal():
        return None
    if name in ("cc18", "cc-18"):
        return [f"openml:{number}" for number in CC18]
    raise InputError(f"OpenML data is named as openml:31 or openml:cc18, not {address!r}.")


def read(address: str) -> RawTable:
    if members(address):
        raise InputError("This is a suite, and no single data set.")
    number = int(address.partition(":")[2])
    description = _fetch_json(f"{API}/data/{number}", "data_set_description")
    features = _fetch_json(f"{API}/data/features/{number}", "data_features")["feature"]
    path = _fetch(description["url"], description["md5_checksum"])
    raw = formats.read(path, ReadOptions(file_format="arff"))
    if len(features) != raw.frame.shape[1]:
        raise InputError("OpenML's list of its features does not fit its file.")

    def flagged(flag: str) -> list[int]:
        return [int(feature["index"]) for feature in features if feature.get(flag) == "true"]

    targets = flagged("is_target")
    return raw._replace(
        name=description["name"],
        target=targets[0] if len(targets) == 1 else NO_CLEAR_TARGET,
        unused=sorted({*targets, *flagged("is_ignore"), *flagged("is_row_identifier")}),
    )


def _fetch_json(url: str, key: str) -> Any:
    """Return a part of the service's reply. One that lacks it does not stay in the cache."""
    path = _fetch(url)
    try:
        return json.loads(unpack(path))[key]
    except (ValueError, LookupError, TypeError) as error:
        path.unlink()
        raise DownloadError(f"The reply of {url} is not OpenML's. Try again.") from error


def _fetch(url: str, md5: str | None = None) -> Path:
    """Return a reply's file in the cache, which is downloaded if it is absent or damaged."""
    parts = urlparse(url)
    if parts.scheme not in ("http", "https") or ".." in parts.path.split("/"):
        raise InputError(f"OpenML gives its file as {url!r}, which is no plain web address.")
    try:
        path = Path(get_data_home(), "openml", "openml.org", f"{parts.path.lstrip('/')}.gz")
        if _is_intact(path, md5):
            return path
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            download = Path(folder, path.name)
            with (
                urlopen(url, timeout=_TIMEOUT_SECONDS) as reply,
                gzip.open(download, "wb", 6) as out,
            ):
                shutil.copyfileobj(reply, out)
            if not _is_intact(download, md5):
                raise DownloadError(f"The download of {url} has the wrong MD5 checksum.")
            return download.replace(path)
    except (OSError, HTTPException) as error:
        raise DownloadError(
            f"Could not fetch it ({describe_error(error)}). Without internet, run `fansbench "
            "fetch` elsewhere, and copy its cache to ~/scikit_learn_data, or name that in "
            "SCIKIT_LEARN_DATA."
        ) from error


def _is_intact(path: Path, md5: str | None) -> bool:
    try:
        content = unpack(path)
    except (OSError, EOFError, zlib.error):
        return False
    return md5 in (None, hashlib.md5(content, usedforsecurity=False).hexdigest())
