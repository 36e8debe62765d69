"""Gathers the values of single coefficients along a dimension of their own."""

import re
from collections import defaultdict
from typing import Any

import numpy as np
import xarray as xr

from ...metrics.names import ALONG, COEFFICIENT
from .cells import OK, Cells


def coefficient_variables(cells: Cells) -> xr.Dataset:
    """Make a variable of each set of values such as `metric.signed_error/x0`, if there are any."""
    arrays: dict[str, dict[str, Any]] = defaultdict(dict)  # by variable, and then by coefficient
    for name, values in cells.values.items():
        key, separator, coefficient = name.partition(ALONG)
        if separator:
            arrays[key.partition(".")[2]][coefficient] = values
    if not arrays:
        return xr.Dataset()

    labels = sorted(set().union(*arrays.values()), key=_natural_order)
    missing = np.full(cells.shape, np.nan)
    variables = {}
    for name in sorted(arrays, reverse=True):
        stacked = np.stack([arrays[name].get(label, missing) for label in labels], axis=-1)
        stacked[cells.status != OK] = np.nan
        variables[name] = ([*cells.dimensions, COEFFICIENT], stacked)
    return xr.Dataset(variables, {COEFFICIENT: np.array(labels, object)})


def _natural_order(name: str) -> str:
    """Give a key by which x2 comes before x10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name) + name
