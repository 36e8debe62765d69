"""Says under a figure when its times come from unlike machines."""

import textwrap
from collections.abc import Iterable

import xarray as xr
from matplotlib.figure import Figure

from ...figures import literal
from ..machines import describe_unlike_machines

_CHARACTERS_PER_INCH = 14


def mark_unlike_machines(figure: Figure, dataset: xr.Dataset, variables: Iterable[str]) -> None:
    """Add the note below any other, if one of the variables that the figure shows is a time."""
    width = int(_CHARACTERS_PER_INCH * figure.get_figwidth())
    for sentence in describe_unlike_machines(dataset, variables):
        note = literal(textwrap.fill(f"{sentence}.", width))
        figure.supxlabel(
            f"{figure.get_supxlabel()}\n{note}".strip(), fontsize="small", color="0.35"
        )
