"""Turns kept predictions into a DataFrame, and back."""

from collections import defaultdict
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from ..errors import InputError
from ..metrics.prediction import LabelledPrediction, Prediction
from ..store.prediction_index import PredictionIndex

_FIXED_COLUMNS = ("row", "group", "y_true", "y_pred")


def table_of_index(index: PredictionIndex) -> pd.DataFrame:
    """Make a row for each test row of each cell that has a prediction."""
    entries = index.entries
    cells = [index.read(entry) for entry in entries.values.flat if entry]
    columns: dict[Any, Any] = {}
    n_rows = [len(cell.y) for cell in cells]
    for name, positions in zip(entries.dims, np.nonzero(entries.values.astype(bool)), strict=True):
        columns[_column_of(str(name))] = np.repeat(entries[name].values[positions], n_rows)
    columns["row"] = np.concatenate([cell.prediction.rows for cell in cells])
    if any(cell.groups is not None for cell in cells):
        columns["group"] = np.concatenate([_groups_or_nan(cell) for cell in cells])
    columns["y_true"] = _concatenate_labels([cell.y for cell in cells])
    columns["y_pred"] = _concatenate_labels([cell.prediction.labels for cell in cells])
    for label, scores in _score_columns(cells).items():
        columns[f"class {label}" if label in columns else label] = scores
    return pd.DataFrame(columns)


def _groups_or_nan(cell: LabelledPrediction) -> NDArray[Any]:
    return np.full(len(cell.y), np.nan) if cell.groups is None else cell.groups


def _concatenate_labels(arrays: list[NDArray[Any]]) -> NDArray[Any]:
    # One data set's classes may be numbers, and another's text.
    is_mixed = len({labels.dtype.kind for labels in arrays}) > 1
    return np.concatenate(arrays, dtype=object if is_mixed else None)


def _score_columns(cells: list[LabelledPrediction]) -> dict[Any, NDArray[np.float64]]:
    """Give a column for each class. It is NaN in the rows of data sets without that class."""
    n_rows = sum(len(cell.y) for cell in cells)
    columns = defaultdict[Any, NDArray[np.float64]](lambda: np.full(n_rows, np.nan))
    start = 0
    for cell in cells:
        rows = slice(start, start + len(cell.y))
        scores = cell.prediction.scores
        for j, label in enumerate(cell.prediction.classes.tolist()):
            columns[label][rows] = np.nan if scores is None else scores[:, j]
        start = rows.stop
    return columns


def _column_of(dimension: str) -> str:
    return f"{dimension} (grid)" if dimension in _FIXED_COLUMNS else dimension


def index_of_table(frame: pd.DataFrame, dataset: xr.Dataset) -> PredictionIndex:
    """Index a table such as `load_predictions` gives, by the Dataset's coordinates."""
    for name in ("classifier", "row", "y_true", "y_pred"):
        if name not in frame:
            raise InputError(f"predictions has no column {name!r}, as load_predictions gives it.")
    codes = []
    coordinates = {}
    for name in map(str, dataset.coords):
        if _column_of(name) in frame:
            column_codes, labels = pd.factorize(frame[_column_of(name)])
            codes.append(column_codes)
            coordinates[name] = np.asarray(labels)
    entries = np.full([len(labels) for labels in coordinates.values()], None)
    for cell, rows in frame.groupby(codes).indices.items():
        entries[cell] = tuple(rows)
    array = xr.DataArray(entries, coordinates, list(coordinates))
    return PredictionIndex(array, partial(_read_cell, frame))


def _read_cell(frame: pd.DataFrame, rows: tuple[int, ...]) -> LabelledPrediction:
    cell = frame.iloc[list(rows)].sort_values("row")
    y = np.asarray(cell["y_true"].tolist())
    predicted = np.asarray(cell["y_pred"].tolist())

    # The table may have been through a CSV file, whose header turns classes into text.
    class_of_name = {str(label): label for label in frame["y_true"].unique().tolist()}
    for name, label in list(class_of_name.items()):
        if name in frame:
            class_of_name[f"class {name}"] = label
    columns = cell.iloc[:, cell.columns.get_loc("y_pred") + 1 :].dropna(axis=1, how="all")
    columns = columns.rename(columns=lambda name: class_of_name.get(str(name), name))
    columns = columns.sort_index(axis=1)

    classes = np.asarray(list(columns) or np.union1d(y, predicted))
    scores = columns.to_numpy(float)
    are_probabilities = np.allclose(scores.sum(axis=1), 1, atol=1e-3) and (scores >= 0).all()
    probabilities = scores if are_probabilities else None
    decisions = scores if scores.size and not are_probabilities else None
    codes = np.searchsorted(classes, predicted)
    prediction = Prediction(cell["row"].to_numpy(), classes, codes, probabilities, decisions)
    has_groups = "group" in cell and cell["group"].notna().all()
    return LabelledPrediction(prediction, y, cell["group"].to_numpy(int) if has_groups else None)
