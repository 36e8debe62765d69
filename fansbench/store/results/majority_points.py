"""Joins the scores of `majority` that a metric has at each of its grid values."""

import numpy as np
import xarray as xr

from ...metrics.names import split_point


def along_grid(columns: xr.Dataset, dataset: xr.Dataset) -> xr.Dataset:
    """Make one variable of each metric's columns, along the Dataset's dimensions that it takes."""
    variables: dict[str, xr.DataArray] = {}
    for column, values in columns.items():
        metric, point = split_point(str(column))
        if not point.keys() <= set(dataset.coords):
            continue
        for dimension, label in point.items():
            # Where labels are of several types, the Dataset has them as text.
            coordinate = dataset[dimension].variable.to_base_variable()
            spellings = np.array([label, str(label)], object)
            is_here = np.isin(coordinate.values.astype(object), spellings)
            values = values.where(xr.DataArray(is_here, dims=coordinate.dims))
        if metric in variables:
            values = variables[metric].fillna(values)
        variables[metric] = values
    return xr.Dataset(variables)
