"""Tables whose columns come with their types: Parquet, Stata, MATLAB and NumPy."""

import io
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.io
import scipy.sparse
from numpy.typing import NDArray
from pandas.api import types
from pandas.io.stata import StataReader

from ...column_types import as_days, is_date, settled
from ...errors import InputError
from ...labels import list_some
from ..classes import TARGET_NAMES, why_no_target
from .columns.conversion import spells_numbers
from .limits import check_bytes, check_cells, check_sparse_cells
from .raw import NO_DEFAULT, Raw
from .unpacking import check_archive

_BYTES_OF_A_NUMBER = 8


def read_parquet(content: bytes) -> Raw:
    from pyarrow.parquet import read_metadata

    _check_parquet_size([read_metadata(io.BytesIO(content))])
    return _from_parquet(io.BytesIO(content))


def read_parquet_folder(path: Path) -> Raw:
    from pyarrow.dataset import dataset

    parts = list(dataset(path, format="parquet").get_fragments())
    _check_parquet_size([part.metadata for part in parts])
    stored = [set(part.physical_schema.names) for part in parts]
    if uneven := sorted(set().union(*stored) - set.intersection(*stored)):
        raise InputError(f"Only some of its parts have the column {uneven[0]!r}.")
    raw = _from_parquet(path)
    # The columns that it is partitioned by come last, wherever they stood.
    last = raw.frame[[name for name in raw.frame if name in stored[0]][-1]]
    if last.name == raw.frame.columns[-1] or why_no_target(last):
        return raw
    named = [j for j, name in enumerate(raw.frame) if name.casefold() in TARGET_NAMES]
    return raw._replace(target=named[0] if len(named) == 1 else NO_DEFAULT)


def _check_parquet_size(parts: list[Any]) -> None:
    rows = sum(part.num_rows for part in parts)
    columns = max(part.num_columns for part in parts)
    check_cells(rows, columns)
    groups = [part.row_group(i) for part in parts for i in range(part.num_row_groups)]
    packed = sum(g.column(j).total_compressed_size for g in groups for j in range(g.num_columns))
    # A run of equal values is stored in a few bytes even before it is compressed.
    check_bytes(max(rows * columns, sum(group.total_byte_size for group in groups)), packed)


def _from_parquet(source: io.BytesIO | Path) -> Raw:
    stored = pd.read_parquet(source)
    return _believed(stored.reset_index(drop=not any(stored.index.names)))


def read_stata(content: bytes) -> Raw:
    """Read a .dta file. A column is categories if most of its values have labels."""
    with StataReader(io.BytesIO(content), convert_categoricals=False) as reader:
        stored = reader.read()
        label_sets = reader.value_labels()
        # pandas has no public way to tell which set of labels a column has.
        set_names = dict(zip(stored, reader._lbllist, strict=True))  # noqa: SLF001
    notes = []
    for name, set_name in set_names.items():
        if set_name not in label_sets:
            continue
        values = stored[name].dropna().unique().tolist()
        known = label_sets[set_name]
        labels = {value: known[value] for value in values if value in known}
        if len(labels) * 2 > len(values):
            stored[name] = stored[name].map(_distinct_labels(values, labels))
        elif labels:
            listed = list_some([f"{value:g} ({label})" for value, label in labels.items()])
            notes.append(f"{name!r} is numbers, its labelled values too: {listed}.")
    raw = _believed(stored.mask(stored.isin([""])))  # Stata's missing text
    raw.notes.extend(notes)
    return raw


def _distinct_labels(values: list[float], labels: Mapping[float, str]) -> dict[float, str]:
    """Name each value by its label, and by its number too where labels are alike."""
    names = {value: labels.get(value) or str(value) for value in values}
    counts = Counter(names.values())
    return {
        value: name if counts[name] == 1 else f"{name} ({value:.0f})"
        for value, name in names.items()
    }


def read_mat(content: bytes) -> Raw:
    listed = scipy.io.whosmat(io.BytesIO(content))
    wanted = _names_of_arrays([name for name, _, _ in listed])
    for name, shape, kind in listed:
        if name in wanted and kind != "sparse":
            check_bytes(int(np.prod(shape)) * _BYTES_OF_A_NUMBER, len(content))
    arrays = scipy.io.loadmat(io.BytesIO(content), variable_names=wanted, squeeze_me=True)
    X, y = (arrays[name] for name in wanted)
    if y.dtype.kind == "U":  # MATLAB pads the rows of a matrix of characters
        y = np.char.rstrip(y)
    return _from_arrays(X, y)


def read_npz(content: bytes) -> Raw:
    check_archive(content)
    arrays: Mapping[str, Any] = np.load(io.BytesIO(content), allow_pickle=False)
    X, y = (arrays[name] for name in _names_of_arrays(list(arrays)))
    return _from_arrays(X, y)


def _names_of_arrays(names: list[str]) -> list[str]:
    """Find X and y, in either letter case."""
    found = [[name for name in pair if name in names] for pair in (("X", "x"), ("y", "Y"))]
    if not all(found):
        raise InputError(f"It needs arrays named X and y, and has: {list_some(names) or 'none'}.")
    return [spellings[0] for spellings in found]


def _from_arrays(X: Any, y: Any) -> Raw:
    if scipy.sparse.issparse(X):
        check_sparse_cells(*X.shape)
        X = X.toarray()
    y = np.squeeze(y)
    if X.ndim not in (1, 2) or y.shape != X.shape[:1]:
        raise InputError(
            f"X must be rows by features, and y a class for each row, but their shapes are "
            f"{X.shape} and {y.shape}."
        )
    frame = pd.DataFrame(_for_pandas(X)).add_prefix("x").assign(y=_for_pandas(y))
    return _believed(frame)._replace(target=frame.shape[1] - 1, declares_features=True)


def _for_pandas(array: NDArray[Any]) -> NDArray[Any]:
    """Make bytes text, and give numbers this machine's byte order."""
    if array.dtype.kind == "S":
        return np.char.decode(array, "utf-8", "backslashreplace")
    return array.astype(array.dtype.newbyteorder("="), copy=False)


def _believed(stored: pd.DataFrame) -> Raw:
    """Take each column for the type that it is stored as."""
    frame = stored.set_axis(range(1, len(stored) + 1)).rename(columns=str)
    notes = []
    dates = []
    faults = {}
    for j, dtype in enumerate(frame.dtypes):
        if types.is_numeric_dtype(dtype) and dtype.kind != "c":
            continue
        column = frame.iloc[:, j]
        kind = types.infer_dtype(column.dropna())
        if kind in ("mixed", "bytes", "complex"):
            faults[j] = (
                f"The column {column.name!r} holds lists, records, bytes or complex numbers."
            )
        elif kind == "decimal":
            column = settled(column)
        elif kind != "boolean" and is_date(settled(column)):
            if settled(column).dtype.kind == "m":
                notes.append(f"{column.name!r} is a duration, in days.")
            else:
                dates.append(j)
            column = as_days(settled(column))
        else:
            column = column.astype("string").astype("category")
            if kind == "string" and spells_numbers(list(column.cat.categories)):
                notes.append(f"{column.name!r} is stored as text, so its numbers are categories.")
        frame.isetitem(j, column)
    return Raw(frame, notes, dates=dates, faults=faults)
