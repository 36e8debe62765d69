"""Lists the candidates that the searches behind a Dataset tried."""

import contextlib
import json
import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from ..errors import InputError
from ..labels import CHOSEN, describe_point
from ..store.definition import Definition
from ..store.folder import RunFolder
from ..store.predictions import PREDICTIONS
from ..store.record import Record
from ..store.results.cells import Grid
from ..store.trials import TRIALS, unpack_trials
from .kept_cells import study_of, with_all_dimensions
from .tables.table import MISSING, ResultTable, index_as_columns


def list_trials(dataset: xr.Dataset) -> pd.DataFrame:
    """Give a row for each candidate in each finished cell of a search."""
    if CHOSEN not in dataset.coords or not (dataset[CHOSEN] != "").any():
        raise InputError("These results hold no finished cell of a search.")
    records = _records_with_trials(dataset)
    shown = list(map(str, dataset[CHOSEN].dims))
    dataset = with_all_dimensions(dataset)
    chosen = dataset[CHOSEN].broadcast_like(dataset["status"]).transpose(*dataset["status"].dims)
    latest = _latest_records(chosen, records, study_of(dataset))

    places = []
    rows = []
    cells = chosen.to_series()
    for (labels, text), record in zip(cells.items(), latest.flat, strict=True):
        if not text:
            continue
        at = dict(zip(cells.index.names, labels, strict=True))
        if record is None or json.dumps(record.chosen) != text:
            raise InputError(
                f"The trials at {describe_point(at)} are not kept. If the folder was redone, load "
                "it again. If an earlier release computed the cell, select others or use --redo."
            )
        for row in unpack_trials(record.trials):
            places.append([*(at[name] for name in shown), row.pop("candidate")])
            rows.append(row)
    index = pd.MultiIndex.from_tuples(list(map(tuple, places)), names=[*shown, "candidate"])
    frame = pd.DataFrame(rows, index, dtype=object)
    # A None that was tried must not become NaN, which stands for a parameter that a search lacks.
    return frame.apply(lambda values: values if None in list(values) else values.infer_objects())


def trials_table(trials: pd.DataFrame) -> ResultTable:
    """Tabulate what `list_trials` gives."""
    numbers = index_as_columns(trials)
    cells = numbers.map(_format_value)
    return ResultTable("The candidates of each search (a higher score is better)", cells, numbers)


def _format_value(value: Any) -> str:
    if not isinstance(value, float):
        return str(value)
    return MISSING if math.isnan(value) else f"{value:.5g}"


def _records_with_trials(dataset: xr.Dataset) -> Iterable[Record]:
    if TRIALS in dataset.encoding:
        return list(dataset.encoding[TRIALS])
    folder = dataset.encoding.get(PREDICTIONS)
    if not isinstance(folder, str):
        raise InputError("The trials are in the run folder, and not in this Dataset. Load that.")
    return [record for record in RunFolder(folder).records() if record.trials]


def _latest_records(
    cells: xr.DataArray, records: Iterable[Record], study: Definition
) -> NDArray[Any]:
    """Give each cell's record or None. A record may fill several cells, as in `Cells`."""
    grid = Grid({str(name): list(map(_key, cells[name].values.tolist())) for name in cells.dims})
    latest = np.full(grid.shape, None)
    for record in records:
        for at in study.places_of(record.at):
            with contextlib.suppress(KeyError):  # it lies outside the selection
                index = grid.index({name: _key(label) for name, label in at.items()})
                latest[(*index, ...)].fill(record)
    return latest


def _key(label: Any) -> str:
    """Spell a label as text, since a Dataset makes text or floats of labels of mixed types."""
    return str(label).removesuffix(".0")
