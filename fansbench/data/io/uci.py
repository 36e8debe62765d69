"""Downloads the paper's two real data sets from the UCI repository, once."""

import logging
import os
from pathlib import Path

import pandas as pd
import platformdirs

from ...errors import DownloadError

log = logging.getLogger(__name__)

BASE_URL = "https://archive.ics.uci.edu/ml/machine-learning-databases/"
FILES = {
    "spam": {
        "spambase/spambase.data": "b1ef93de71f97714d3d7d4f58fc9f718da7bbc8ac8a150eff2778616a8097b12",
    },
    "segment": {
        "image/segmentation.data": "ed5b5aee8081bbe875357149f73f50d7085e22cc0897f5b52eb7b52fea969a5b",
        "image/segmentation.test": "2e9e966479d54c6aaec309059376dd9c89c1b46bf3a23aceeefb36d20d93a189",
    },
}


def fetch(name: str) -> list[Path]:
    """Return a data set's files, checked by hash. A cache that holds them is never written to."""
    import pooch  # only now, as it imports tqdm, which warns in a notebook without widgets

    folder = os.environ.get("FANSBENCH_DATA") or platformdirs.user_cache_path("fansbench") / "data"
    paths = {remote: Path(folder).expanduser() / Path(remote).name for remote in FILES[name]}
    pooch.get_logger().setLevel(logging.WARNING)
    for remote, path in paths.items():
        digest = FILES[name][remote]
        try:
            if not (path.is_file() and pooch.file_hash(str(path)) == digest):
                log.info("Downloading %s", BASE_URL + remote)
                pooch.retrieve(BASE_URL + remote, digest, fname=path.name, path=path.parent)
        except (OSError, ValueError) as error:
            cause = type(error).__name__
            if isinstance(error, ValueError):
                cause = "the download has the wrong SHA-256 hash"
            damaged = f" The {path.name} there has the wrong hash." if path.is_file() else ""
            addresses = "".join(f"\n  {BASE_URL}{file}" for file in paths)
            raise DownloadError(
                f"Could not fetch the {name} data ({cause}). Put these files in {path.parent}, "
                f"or name their folder in FANSBENCH_DATA.{damaged}{addresses}"
            ) from error
    return list(paths.values())


def load(name: str) -> tuple[pd.DataFrame, pd.Series]:
    paths = fetch(name)
    if name == "spam":
        table = pd.read_csv(paths[0], header=None)
        return table.iloc[:, :-1].add_prefix("x"), table.iloc[:, -1].rename("spam")
    # The header is one name short, so the class becomes the index.
    table = pd.concat(pd.read_csv(path, skiprows=3) for path in paths)
    return table.reset_index(drop=True), pd.Series(table.index, name="class")
