"""Draws one prediction as bars."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.special import expit

from ....figures import blank, literal
from ...common.explanation import INTERCEPT
from ..derived import divide
from ..views import View
from .labels import NEGATIVE_COLOUR, POSITIVE_COLOUR, format_value

_LEAST_VISIBLE = 0.005  # smaller contributions would read 0.00


def plot_explanation(
    view: View, explanation: pd.Series, values: list[Any], probability: float, max_terms: int
) -> Figure:
    """Draw a row of `explain`. It has these `values`, and this `probability` of the class."""
    contributions = explanation.drop(INTERCEPT)
    contributions = contributions[contributions != 0]
    contributions = contributions.sort_values(key=np.abs, ascending=False, kind="stable")
    n_shown = min(max_terms, int(np.sum(contributions.abs() >= _LEAST_VISIBLE)))
    shown = contributions.iloc[:n_shown]
    others = contributions.iloc[n_shown:]

    labels = [_label(view, name, values) for name in shown.index]
    widths = shown.tolist()
    if len(others):
        labels.append("1 other term" if len(others) == 1 else f"{len(others)} other terms")
        widths.append(others.sum())
    labels.append(INTERCEPT)
    widths.append(explanation[INTERCEPT])

    figure = blank(max(7.5, 4.5 + 0.08 * max(map(len, labels))), 1.5 + 0.28 * len(labels))
    axis = figure.subplots()
    colours = [POSITIVE_COLOUR if width > 0 else NEGATIVE_COLOUR for width in widths]
    bars = axis.barh(range(len(labels)), widths, color=colours)
    axis.bar_label(bars, fmt="%+.2f", padding=3, size="small")
    axis.axvline(0, color="0.4", linewidth=0.8)
    axis.set_yticks(range(len(labels)), labels)
    axis.use_sticky_edges = False
    axis.margins(x=0.15, y=0.02)
    axis.invert_yaxis()
    axis.spines[["top", "right"]].set_visible(False)
    axis.set_xlabel("log-odds")

    total = explanation.sum()
    if len(view.against) == 1:
        outcome = f"Between these two, class {view.about} has {expit(total):.1%}."
    else:
        outcome = f"From all pairs of classes, its probability is {probability:.1%}."
    title = f"The bars sum to {total:+.2f}, the {view.quantity}.\n{outcome}"
    figure.suptitle(literal(title), size="medium", wrap=True)
    return figure


def _label(view: View, name: str, values: list[Any]) -> str:
    """Give a term's name with the row's values in it."""
    shown = []
    for feature in view.terms[name]:
        own = [values[j] for j in view.coding.columns_of(feature)]
        if view.names.kind((feature,)) == "ratio":
            own = divide(*(pd.Series([value]) for value in own)).tolist()
        shown += [format_value(value) for value in own]
    if len(shown) == 1:
        return f"{literal(name)} = {shown[0]}"
    return f"{literal(name)} = ({', '.join(shown)})"
