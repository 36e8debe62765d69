"""Kept predictions as a DataFrame, and those that belong to the cells of a Dataset."""

import os
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
import xarray as xr

from ..errors import InputError, unknown
from ..labels import describe_point, find_value
from ..scoring.prediction import Prediction, Tested
from ..store.cells import OK
from ..store.dataset import coordinates_of
from ..store.folder import RunFolder
from ..store.predictions import PREDICTIONS, Predictions
from ..store.results import Results

Given: TypeAlias = str | os.PathLike[str] | pd.DataFrame | None
_OWN_COLUMNS = ("row", "group", "y_true", "y_pred")


class Source(NamedTuple):
    entries: xr.DataArray  # for each cell, what `read` takes, or None
    read: Callable[[Any], Tested]


def source_of(results: Results, predictions: Predictions) -> Source:
    cells = results.cells
    entries = np.where(cells.status == OK, cells.kept, None)  # type: ignore[call-overload]
    return Source(
        xr.DataArray(entries, coordinates_of(cells), list(cells.dimensions)), predictions.read
    )


def _open(path: str | os.PathLike[str]) -> Source:
    folder = RunFolder(path)
    return source_of(folder.results(), Predictions(folder.path))


def _select(entries: xr.DataArray, coordinates: Mapping[str, Any]) -> xr.DataArray:
    """Keeps each dimension. A coordinate is one value or a list."""
    for name, wanted in coordinates.items():
        if name not in entries.dims:
            raise unknown("dimension", name, entries.dims)
        labels = entries[name].values.tolist()
        wanted = list(wanted) if isinstance(wanted, list | range | np.ndarray) else [wanted]
        if wanted != labels:
            entries = entries.isel({name: [find_value(name, each, labels) for each in wanted]})
    return entries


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
    entries, read = _open(folder)
    entries = _select(entries, coordinates)
    if not (cells := [read(each) for each in entries.values.flat if each]):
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
    for name, labels in (
        ("y_true", [c.y for c in cells]),
        ("y_pred", [c.prediction.labels for c in cells]),
    ):
        mixed = len({each.dtype.kind for each in labels}) > 1  # data sets with unlike classes
        columns[name] = np.concatenate(labels, dtype=object if mixed else None)
    scores: dict[Any, Any] = {}
    for end, (prediction, y, *_) in zip(np.cumsum(sizes), cells, strict=True):
        for j, label in enumerate(prediction.classes.tolist()):
            if label not in scores:
                scores[label] = np.full(sum(sizes), np.nan)
            if prediction.scores is not None:
                scores[label][end - len(y) : end] = prediction.scores[:, j]
    return pd.DataFrame(
        columns | {f"class {k}" if k in columns else k: v for k, v in scores.items()}
    )


def _column_of(dimension: str) -> str:
    return f"{dimension} (grid)" if dimension in _OWN_COLUMNS else dimension


def _from_frame(frame: pd.DataFrame, dataset: xr.Dataset) -> Source:
    if lacking := [name for name in ("classifier", "row", "y_true", "y_pred") if name not in frame]:
        raise InputError(f"predictions has no column {lacking[0]!r}, as load_predictions gives it.")
    names = [str(name) for name in dataset.coords if _column_of(str(name)) in frame]
    codes, labels = zip(*(pd.factorize(frame[_column_of(name)]) for name in names), strict=True)
    entries = np.full([len(each) for each in labels], None)
    for index, rows in frame.groupby(list(codes)).indices.items():
        entries[index] = tuple(rows)
    coordinates = {name: np.asarray(each) for name, each in zip(names, labels, strict=True)}
    return Source(xr.DataArray(entries, coordinates, names), partial(_read_rows, frame))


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


class PredictionsOf:
    """Those of a Dataset or of any selection from it. They are opened when first needed."""

    def __init__(self, dataset: xr.Dataset, given: Given) -> None:
        self._dataset, self._given = (
            dataset,
            dataset.encoding.get(PREDICTIONS) if given is None else given,
        )
        self._source: Source | None = None

    def _opened(self) -> Source:
        if self._given is None:
            raise InputError(
                "This needs the predictions, and these results do not know where theirs are. Run "
                "the study with out= or predictions=True, or give predictions= a run folder."
            )
        if isinstance(self._given, pd.DataFrame):
            return _from_frame(self._given, self._dataset)
        return self._given if isinstance(self._given, Source) else _open(Path(self._given))

    def at(self, place: Mapping[str, Any]) -> list[list[Tested]]:
        """By repetition, each with its folds, for the finished cells of one method at one point."""
        entries, read = self._source = self._source or self._opened()
        part = self._dataset.sel({k: v for k, v in place.items() if k in self._dataset.dims})
        known = {
            str(k): np.atleast_1d(part[k].values).tolist() for k in entries.dims if k in part.coords
        }
        if lost := [k for k in entries.dims if k not in known and entries.sizes[k] > 1]:
            raise InputError(
                f"The coordinate {lost[0]!r} finds the predictions, and it was dropped."
            )
        inner = [
            "repetition",
            *(k for k in known if k not in place and k in part.dims and k != "repetition"),
        ]
        entries = _select(entries, known).transpose(*inner, ...)
        accuracy = part["accuracy"].expand_dims([k for k in inner if k not in part.dims])
        shape = entries.sizes["repetition"], -1
        found, finished = [], accuracy.transpose(*inner).values.reshape(shape)
        for row, values in zip(entries.values.reshape(shape), finished, strict=True):
            pairs = [
                (each, value)
                for each, value in zip(row, values, strict=True)
                if not np.isnan(value)
            ]
            found.append(
                [self._checked(each and read(each), value, place) for each, value in pairs]
            )
        return found

    def _checked(self, tested: Tested | None, accuracy: float, place: Mapping[str, Any]) -> Tested:
        if tested is None:
            raise InputError(
                f"Some predictions at {describe_point(dict(place))} were not kept. Select the "
                "repetitions that have them, or run again with predictions=True and --redo."
            )
        if not np.isclose(np.mean(tested.prediction.labels == tested.y), accuracy, rtol=1e-9):
            raise InputError(
                f"The predictions at {describe_point(dict(place))} are not those behind these "
                "results. If the folder was redone, load it again."
            )
        return tested
