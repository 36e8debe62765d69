"""Says under a figure why its numbers may mislead."""

import textwrap
from collections.abc import Iterable

import xarray as xr
from matplotlib.figure import Figure

from ...figures import literal
from ..caveats import describe_caveats

_CHARACTERS_PER_INCH = 14


def mark_caveats(figure: Figure, dataset: xr.Dataset, variables: Iterable[str]) -> None:
    """Add the caveats of the variables that the figure shows, below any other note."""
    width = int(_CHARACTERS_PER_INCH * figure.get_figwidth())
    for sentence in describe_caveats(dataset, variables):
        note = literal(textwrap.fill(f"{sentence}.", width))
        figure.supxlabel(
            f"{figure.get_supxlabel()}\n{note}".strip(), fontsize="small", color="0.35"
        )
