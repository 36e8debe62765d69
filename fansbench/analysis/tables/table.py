"""The table that every format is written from, and how numbers are shown in it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ...labels import describe_point, is_time
from .losses import own_bounds, own_name, own_sign

MISSING = "-"


@dataclass
class MeanCell:
    """A cell that holds a mean, which each format emphasises and marks in its own way."""

    value: str
    spread: str = ""
    is_best: bool = False
    marks: str = ""

    def __str__(self) -> str:
        spread = f"({self.spread})" if self.spread else ""
        return " ".join(filter(None, [self.value, spread, self.marks]))


@dataclass(frozen=True)
class ResultTable:
    """A table before it has a format."""

    caption: str
    cells: pd.DataFrame  # as readers see them: text, whole numbers or MeanCells
    numbers: pd.DataFrame | None = None  # at full precision, for CSV
    label_columns: int = 0  # how many columns name the rows, and are aligned left
    has_footer: bool = False  # whether a rule sets off the last row
    has_blocks: bool = False  # whether the first column heads blocks of rows
    marks_best: bool = False
    best_among: str = "in each row"
    is_float: bool = False  # whether LaTeX gets a float with a caption, or just the tabular
    verdict_column: int | None = None  # HTML colours its cells
    left_out: tuple[str, ...] = ()  # sentences on the results that ranks leave out

    def full_caption(self, emphasis: str = "in bold") -> str:
        """Return the caption, with a note on how the format emphasises the best."""
        cells = self.cells.to_numpy().flat
        if self.marks_best and any(isinstance(cell, MeanCell) and cell.is_best for cell in cells):
            return f"{self.caption}. The best {self.best_among} is {emphasis}"
        return self.caption


def for_journal(table: ResultTable, removable: Iterable[int] = ()) -> ResultTable:
    """Make a table ready to paste into a paper.

    Of the columns at the `removable` positions, those with one value move into the caption.
    """
    cells = table.cells
    constant = [column for column in removable if cells.iloc[:, column].nunique() == 1]
    caption = table.caption
    if constant:
        values = {cells.columns[column]: cells.iloc[0, column] for column in constant}
        caption = join_sentences([caption, f"Throughout, {describe_point(values)}"])
    kept = [column for column in range(cells.shape[1]) if column not in constant]
    cells = cells.iloc[:, kept].rename(columns={"dataset": "data set", "classifier": "method"})
    label_columns = sum(column < table.label_columns for column in kept)
    return replace(table, caption=caption, cells=cells, label_columns=label_columns, is_float=True)


def join_sentences(sentences: Iterable[str]) -> str:
    """Join sentences into a caption, which has no final full stop."""
    return ". ".join(sentence.rstrip(".") for sentence in sentences)


def index_as_columns(frame: pd.DataFrame) -> pd.DataFrame:
    # The simulations' n and p are also names of statistics.
    names = [f"{name} (grid)" if name in frame.columns else name for name in frame.index.names]
    return frame.rename_axis(names).reset_index(drop=names == [None])


def is_cost(metric: str) -> bool:
    """Say whether a variable measures what a fit costs, and not how well it predicts."""
    return is_time(metric) or metric == "n_selected"


def is_shown_in_percent(metric: str) -> bool:
    return metric in ("accuracy", "balanced_accuracy")


def display_factor(metric: str) -> int:
    """Give what stored values are multiplied by for readers. It is negative for a negated loss."""
    return 100 if is_shown_in_percent(metric) else own_sign(metric)


def name_with_unit(metric: str) -> str:
    return f"{metric} in %" if is_shown_in_percent(metric) else own_name(metric)


def too_large_for_a_fraction(values: Any, metric: str) -> Any:
    """Find the values that are too large for a metric that is stored as a fraction."""
    return (values > 1.001) & is_shown_in_percent(metric)


def format_value(value: float, metric: str, digits: int | None = None) -> str:
    """Round a metric, by default to one decimal of a percentage or three of a fraction."""
    return format_number(display_factor(metric) * value, digits, default_digits(metric))


def format_number(value: float, digits: int | None, default: int) -> str:
    if np.isnan(value):
        return MISSING
    if digits is None:
        digits = default
    return f"{value:z.{digits}f}"


def format_share(percent: float) -> str:
    """Round a percentage, but never to none or all."""
    if percent in (0, 100):
        return f"{percent:.0f}"
    if percent < 0.05:
        return "<0.1"
    return ">99.9" if percent >= 99.95 else f"{percent:.1f}"


def format_spread(spread: float, metric: str, digits: int | None = None) -> str:
    """Round a standard deviation or another distance, which has no sign to change."""
    return format_value(spread, own_name(metric), digits)


def format_bounds(low: float, high: float, metric: str, digits: int | None = None) -> str:
    """Round the ends of an interval, as in "71.2, 80.3"."""
    return ", ".join(format_value(end, metric, digits) for end in own_bounds(low, high, metric))


def format_difference(value: float, metric: str, digits: int | None = None) -> str:
    """Round a difference, by default to one decimal more than a value has."""
    return format_number(display_factor(metric) * value, digits, default_digits(metric) + 1)


def default_digits(metric: str) -> int:
    return 1 if is_shown_in_percent(metric) else 3


def format_p(p: float) -> str:
    """Round a p-value as journals print it, but never up to 0.05."""
    if np.isnan(p):
        return MISSING
    if p < 0.001:
        return "<0.001"
    if p > 0.999:
        return ">0.999"
    if 0.0495 <= p < 0.05:
        return f"{np.floor(p * 1e4) / 1e4:.4f}"
    return f"{p:.3f}"


def describe_p(p: float, qualifier: str = "") -> str:
    """Write a p-value for a sentence. A qualifier such as "the largest " precedes no bound."""
    if p < 0.001:
        return "p < 0.001"
    if p > 0.999:
        return "p > 0.999"
    return f"{qualifier}p = {format_p(p)}"
