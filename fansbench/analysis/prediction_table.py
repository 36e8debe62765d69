"""Kept predictions as a DataFrame, and back."""

import os
from collections import defaultdict
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from ..errors import InputError
from ..metrics.prediction import Prediction, Tested
from ..store.prediction_index import PredictionIndex

_OWN_COLUMNS = ("row", "group", "y_true", "y_pred")


def load_predictions(folder: str | os.PathLike[str], /, **coordinates: Any) -> pd.DataFrame:
    """Load the predictions that a run folder keeps.

    Parameters
    ----------
    folder : str or path
        A run folder.
    **coordinates
        A value, or a list of values, for any dimension of the results. By default all.

    Returns
    -------
    DataFrame
        A row for each test row of each cell: the cell's coordinates; ``row``, the position in the
        data as read, or in its test set; ``group``, numbered, if the data has groups; ``y_true``
        and ``y_pred``; and a column for each class. Those hold probabilities, or for a method
        without them decision values, or else NaN.

    Examples
    --------
    >>> import fansbench
    >>> _ = fansbench.run(fansbench.Study("binary", methods="knn", cv=3), out="knn", progress=False)
    >>> table = fansbench.load_predictions("knn", fold=0)
    >>> len(table), list(table)
    (200, ['classifier', 'repetition', 'fold', 'row', 'y_true', 'y_pred', 1, 2])
    """
    index = PredictionIndex.of_folder(folder)
    entries = index.select(coordinates)
    if not (cells := [index.read(each) for each in entries.values.flat if each]):
        raise InputError(
            f"{folder} keeps no predictions{' for these cells' * bool(coordinates)}. They are "
            "unfinished, or were run without keeping them: see predictions=True and --redo."
        )
    sizes, columns = [len(each.y) for each in cells], dict[Any, Any]()
    for name, positions in zip(entries.dims, np.nonzero(entries.values.astype(bool)), strict=True):
        columns[_column_of(str(name))] = np.repeat(entries[name].values[positions], sizes)
    columns["row"] = np.concatenate([each.prediction.rows for each in cells])
    if any(each.groups is not None for each in cells):
        groups = (np.full(len(c.y), np.nan) if c.groups is None else c.groups for c in cells)
        columns["group"] = np.concatenate(list(groups))
    columns["y_true"] = _joined([each.y for each in cells])
    columns["y_pred"] = _joined([each.prediction.labels for each in cells])
    for label, scores in _score_columns(cells).items():
        columns[f"class {label}" if label in columns else label] = scores
    return pd.DataFrame(columns)


def _joined(labels: list[NDArray[Any]]) -> NDArray[Any]:
    mixed = len({each.dtype.kind for each in labels}) > 1  # data sets with unlike classes
    return np.concatenate(labels, dtype=object if mixed else None)


def _score_columns(cells: list[Tested]) -> dict[Any, NDArray[np.float64]]:
    """NaN for the classes of another data set."""
    ends = np.cumsum([len(each.y) for each in cells])
    columns = defaultdict[Any, NDArray[np.float64]](lambda: np.full(ends[-1], np.nan))
    for end, (prediction, y, *_) in zip(ends, cells, strict=True):
        for j, label in enumerate(prediction.classes.tolist()):
            scores = np.nan if prediction.scores is None else prediction.scores[:, j]
            columns[label][end - len(y) : end] = scores
    return columns


def _column_of(dimension: str) -> str:
    return f"{dimension} (grid)" if dimension in _OWN_COLUMNS else dimension


def index_of_table(frame: pd.DataFrame, dataset: xr.Dataset) -> PredictionIndex:
    if lacking := [name for name in ("classifier", "row", "y_true", "y_pred") if name not in frame]:
        raise InputError(f"predictions has no column {lacking[0]!r}, as load_predictions gives it.")
    names = [str(name) for name in dataset.coords if _column_of(str(name)) in frame]
    codes, labels = zip(*(pd.factorize(frame[_column_of(name)]) for name in names), strict=True)
    entries = np.full([len(each) for each in labels], None)
    for index, rows in frame.groupby(list(codes)).indices.items():
        entries[index] = tuple(rows)
    coordinates = {name: np.asarray(each) for name, each in zip(names, labels, strict=True)}
    return PredictionIndex(xr.DataArray(entries, coordinates, names), partial(_read_rows, frame))


def _read_rows(frame: pd.DataFrame, rows: tuple[int, ...]) -> Tested:
    part = frame.iloc[list(rows)].sort_values("row")
    y, labels = (np.asarray(part[name].tolist()) for name in ("y_true", "y_pred"))
    columns = part.iloc[:, part.columns.get_loc("y_pred") + 1 :].dropna(axis=1, how="all")
    spelt = {str(each): each for each in frame["y_true"].unique().tolist()}
    spelt |= {f"class {name}": each for name, each in spelt.items() if name in frame}
    columns = columns.rename(columns=lambda name: spelt.get(str(name), name)).sort_index(axis=1)
    classes, scores = np.asarray(list(columns) or np.union1d(y, labels)), columns.to_numpy(float)
    are_chances = np.allclose(scores.sum(axis=1), 1, atol=1e-3) and (scores >= 0).all()
    answers = (scores, None) if are_chances else (None, scores if scores.size else None)
    prediction = Prediction(
        part["row"].to_numpy(), classes, np.searchsorted(classes, labels), *answers
    )
    grouped = "group" in part and part["group"].notna().all()
    return Tested(prediction, y, part["group"].to_numpy(int) if grouped else None)
