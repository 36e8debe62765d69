"""Reads a Parquet file, or a folder that holds one table in parts. pyarrow is optional."""

import io
import re
from pathlib import Path
from typing import Any

import pandas as pd

from ....errors import InputError
from ...classes import TARGET_NAMES, may_be_target
from ..limits import check_bytes, check_cells
from ..raw import NO_CLEAR_TARGET, RawTable, ReadOptions
from .typed import from_typed_frame

EXTENSIONS = (".parquet", ".pq")
_PART_NAME = re.compile(r"_(SUCCESS|(common_)?metadata)|[^=]+=.*|(part|[\da-f]{32})[-.]\d.*")


def read(content: bytes, options: ReadOptions) -> RawTable:
    from pyarrow.parquet import read_metadata

    _check_size([read_metadata(io.BytesIO(content))])
    return _read_table(io.BytesIO(content))


def is_parquet_folder(path: Path) -> bool:
    """Tell one table in parts, as Spark, Dask or pyarrow write it, from a folder of data sets."""
    if not path.is_dir():
        return False
    if path.suffix.lower() in EXTENSIONS:
        return True
    names = [part.name for part in path.iterdir() if not part.name.startswith(".")]
    return all(map(_PART_NAME.fullmatch, names)) and any(path.rglob("*.parquet"))


def read_folder(path: Path) -> RawTable:
    from pyarrow.dataset import dataset

    parts = list(dataset(path, format="parquet").get_fragments())
    _check_size([part.metadata for part in parts])
    stored_names = [set(part.physical_schema.names) for part in parts]
    uneven = set().union(*stored_names) - set.intersection(*stored_names)
    if uneven:
        raise InputError(f"Only some of its parts have the column {min(uneven)!r}.")
    raw = _read_table(path)
    # The columns that it is partitioned by come last, wherever they stood.
    last_stored = [name for name in raw.frame if name in stored_names[0]][-1]
    if last_stored == raw.frame.columns[-1] or not may_be_target(raw.frame[last_stored]):
        return raw
    named = [j for j, name in enumerate(raw.frame) if name.casefold() in TARGET_NAMES]
    return raw._replace(target=named[0] if len(named) == 1 else NO_CLEAR_TARGET)


def _check_size(parts: list[Any]) -> None:
    """Refuse a table that is too large, by the metadata of its parts."""
    rows = sum(part.num_rows for part in parts)
    columns = max(part.num_columns for part in parts)
    check_cells(rows, columns)
    unpacked = 0
    packed = 0
    for part in parts:
        for group in map(part.row_group, range(part.num_row_groups)):
            unpacked += group.total_byte_size
            packed += sum(group.column(j).total_compressed_size for j in range(group.num_columns))
    # A run of equal values is stored in a few bytes even before it is compressed.
    check_bytes(max(rows * columns, unpacked), packed)


def _read_table(source: io.BytesIO | Path) -> RawTable:
    stored = pd.read_parquet(source)
    has_named_index = any(stored.index.names)
    return from_typed_frame(stored.reset_index(drop=not has_named_index))
