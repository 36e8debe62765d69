"""Shows the scenarios' parameters in any table that has a row for each scenario."""

from dataclasses import replace

import pandas as pd
import xarray as xr

from ...labels import SCENARIO, describe_point
from ..factors import NOT_SET, scenario_parameters
from .table import ResultTable, join_sentences


def with_scenario_parameters(table: ResultTable, dataset: xr.Dataset) -> ResultTable:
    """Add a column for each parameter. Those with one value go into the caption, but for CSV."""
    parameters = scenario_parameters(dataset)
    headings = table.cells.columns if table.numbers is None else table.numbers.columns
    if parameters.empty or SCENARIO not in headings:
        return table
    numbers = table.numbers
    if numbers is not None:
        numbers = _inserted(numbers, parameters.where(parameters != NOT_SET))
    is_constant = parameters.nunique() == 1
    cells = _inserted(table.cells, parameters.loc[:, ~is_constant].astype(str))
    label_columns = table.label_columns
    if SCENARIO in cells.columns[:label_columns]:
        label_columns += cells.shape[1] - table.cells.shape[1]

    sentences = [table.caption]
    constants = parameters.iloc[0][is_constant]
    if set_constants := constants[constants != NOT_SET].to_dict():
        sentences.append(f"In every scenario shown, {describe_point(set_constants)}")
    caption = join_sentences(sentences)
    return replace(
        table, caption=caption, cells=cells, numbers=numbers, label_columns=label_columns
    )


def _inserted(frame: pd.DataFrame, parameters: pd.DataFrame) -> pd.DataFrame:
    if SCENARIO not in frame.columns:
        return frame
    position = list(frame.columns).index(SCENARIO)
    frame = frame.copy()
    for name in reversed(parameters.columns):
        values = frame.iloc[:, position].map(parameters[name])
        # As in `index_as_columns`: n and p are also names of statistics.
        heading = f"{name} (grid)" if name in frame.columns else name
        frame.insert(position + 1, heading, values)
    return frame
