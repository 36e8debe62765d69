"""One figure for one data set: each method's score and its curves, side by side."""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from ...errors import InputError
from ...figures import blank, literal, look
from ..curves import KINDS, Curve, as_test_sets, positive_of, subject
from ..kept import PredictionsOf
from ..statistics import has_folds
from ..table import scale_of

TEST_SETS = 10  # behind a curve, in whole repetitions
_PANEL, _GAP, _BELOW = 1.75, 0.55, 0.5  # inches


class Overview(NamedTuple):
    metric: str
    means: pd.DataFrame  # by method: mean and sd
    curves: dict[str, list[Curve]]  # by kind, one for each method
    about: str


def overview_of(part: xr.Dataset, means: pd.DataFrame, metric: str) -> Overview:
    """`part` is the Dataset at one point of the data and the grid."""
    repetitions = math.ceil(TEST_SETS / (part.sizes["fold"] if has_folds(part) else 1))
    positive, about = positive_of(part, {}), ""
    try:
        tested = PredictionsOf(part.isel(repetition=slice(repetitions)), None).by_method({})
    except InputError:  # they were not kept
        tested = []
    sets = list(map(as_test_sets, tested))
    curves = {kind: [curve(each, positive) for each in sets] for kind, (curve, *_) in KINDS.items()}
    for each in filter(None, sets):
        about = subject(each[0], positive)
    return Overview(metric, means, {k: v for k, v in curves.items() if any(v)}, about)


def draw(overview: Overview) -> Figure:
    """Laid out by hand, as a layout engine would triple the time of a large report."""
    (factor, name), means = scale_of(overview.metric), overview.means
    left = 0.25 + 0.075 * max(len(str(label)) for label in means.index)
    height, count = max(_PANEL, 0.16 * len(means)), 1 + len(overview.curves)
    size = left + count * (_PANEL + _GAP) - _GAP + 0.2, _BELOW + height + 0.1
    figure = blank(*size, layout="none")

    def panel(j: int, x_name: str, y_name: str) -> Any:
        box = left + j * (_PANEL + _GAP), _BELOW, _PANEL, height
        axis = figure.add_axes(tuple(np.divide(box, size * 2)))
        axis.spines[["top", "right"]].set_visible(False)
        axis.tick_params(labelsize=8, length=2, pad=2)
        for side, text, place in (
            (axis.xaxis, x_name, (0.5, -0.22 / height)),
            (axis.yaxis, y_name, (-0.16, 0.5)),
        ):
            side.set_label_text(literal(text), fontsize=8.5)
            side.set_label_coords(*place)
        axis.set_title("", y=1)  # or matplotlib measures every tick to place it
        return axis

    axis = panel(0, name, "")
    axis.set(ylim=(len(means) - 0.5, -0.5), yticks=[])
    axis.locator_params("x", nbins=4)
    for k, (label, mean, sd) in enumerate(means[["mean", "sd"]].itertuples()):
        places = factor * (mean + np.nan_to_num(sd) * np.array([-1, 0, 1]))
        axis.plot(places, [k] * 3, markevery=[1], **look(k))
        names = axis.get_yaxis_transform()
        axis.text(-0.04, k, literal(label), transform=names, ha="right", va="center", size=8.5)
    for j, (kind, lines) in enumerate(overview.curves.items(), 1):
        axis = panel(j, *KINDS[kind][1:])
        axis.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
        if kind != "precision-recall":
            axis.plot([0, 1], [0, 1], color="0.75", lw=0.7)
        for k, curve in enumerate(lines):
            if curve:
                (line,) = axis.plot(*curve, **look(k) | {"marker": "", "lw": 1})
                line.get_path().simplify_threshold = 0.3  # of a point
    return figure
