"""Finds the metric that leads some results, and the others that their study asked for."""

import xarray as xr

from ..labels import RESERVED
from ..store.folder import definition_of
from .stats.statistics import variables_of_cells


def primary_of(dataset: xr.Dataset) -> str:
    """Name the variable that leads: the primary metric, or the next if that was dropped."""
    return asked_metrics(dataset)[0]


def asked_metrics(dataset: xr.Dataset) -> list[str]:
    """List the variable of the primary metric, and then those of all others that were asked for."""
    variables = variables_of_cells(dataset)
    study = definition_of(dataset)
    names = ["accuracy"]
    if study:
        names = [study.primary, *study.asked, *study.metrics]
        if any(entry.of_model for entry in study.metrics.values()):
            # Such a metric may give a dict, whose keys are the variables.
            names += [name for name in variables if name not in RESERVED]
    present = [name for name in dict.fromkeys(names) if name in variables]
    return present or variables[:1] or ["accuracy"]
