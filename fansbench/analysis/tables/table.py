"""A table, before it has a format."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Entry:
    """A cell that holds a mean."""

    value: str
    spread: str = ""
    is_best: bool = False
    mark: str = ""

    def __str__(self) -> str:
        return " ".join(filter(None, [self.value, self.spread and f"({self.spread})", self.mark]))


class Table(NamedTuple):
    caption: str
    cells: pd.DataFrame  # text or entries, as readers see them
    numbers: pd.DataFrame | None = None  # in full, for CSV
    labels: int = 0  # columns that name the rows, and are set to the left
    footer: int = 0  # rows below a rule
    floats: bool = False  # in LaTeX, a whole float with its caption, and else just the tabular
    narrowed: bool = False  # in LaTeX, to fit a page


def flat(frame: pd.DataFrame) -> pd.DataFrame:
    """With its index as columns."""
    # The simulations' n and p are also names of statistics.
    names = [f"{name} (grid)" if name in frame.columns else name for name in frame.index.names]
    return frame.rename_axis(names).reset_index(drop=names == [None])


def scale_of(metric: str) -> tuple[int, str]:
    """The factor that a metric is shown with, and its name with the unit."""
    return (100, f"{metric} in %") if metric in ("accuracy", "balanced_accuracy") else (1, metric)


def number(value: float, metric: str, digits: int | None = None, further: int = 0) -> str:
    """By default one decimal of a percentage or three of a fraction, and so many `further`."""
    factor = scale_of(metric)[0]
    digits = (1 if factor > 1 else 3) + further if digits is None else digits
    return "-" if np.isnan(value) else f"{factor * value:z.{digits}f}"


def p_value(p: float) -> str:
    """As journals print it, and never rounded up to 0.05."""
    if np.isnan(p) or not 0.001 <= p <= 0.999:
        return "-" if np.isnan(p) else "<0.001" if p < 0.001 else ">0.999"
    return f"{np.floor(p * 1e4) / 1e4:.4f}" if 0.0495 <= p < 0.05 else f"{p:.3f}"


def in_percent(values: Any, metric: str) -> Any:
    """Which values of a metric that is stored as a fraction are too large for one."""
    return (values > 1.001) & (scale_of(metric)[0] > 1)
