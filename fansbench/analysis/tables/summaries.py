"""The plain tables of means, comparisons and chosen parameters."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from ...errors import InputError, unknown, whole_number
from ..kept import Given
from ..stats import statistics
from ..stats.comparison import cautions, compare
from .table import Entry, Table, flat, number, scale_of

_PAPERS_METHODS = 5  # so many fit as they are


class Style(NamedTuple):
    spread: str | None = "sd"
    digits: int | None = None
    baseline: str | None = None
    higher_is_better: bool | None = None

    def checked(self) -> "Style":
        if self.spread not in ("sd", "se", None):
            raise unknown("spread", self.spread, ["sd", "se", "None"])
        if self.digits is not None and whole_number("digits", self.digits, 0) > 15:
            raise InputError(f"digits can be 15 at most, not {self.digits}.")
        return self


def by_method(summary: pd.DataFrame, values: object) -> pd.DataFrame:
    """A value for each row of a summary, as a column for each method and a row for each point."""
    methods = summary.index.unique("classifier")
    points = len(summary) // max(1, len(methods))
    index = summary.index[:points].droplevel(0) if summary.index.nlevels > 1 else None
    return pd.DataFrame(np.asarray(values).reshape(len(methods), points).T, index, list(methods))


def spreads(summary: pd.DataFrame, style: Style) -> pd.Series:
    if style.spread == "se" and summary["n"].max() == 1:
        raise InputError(
            "A standard error takes two repetitions, since folds are not independent. Show the sd."
        )
    return summary[style.spread or "sd"]


def describe_means(dataset: xr.Dataset, metric: str, counts: pd.Series, spread: str | None) -> str:
    counts = counts[counts > 0].unique()
    over = f"{counts[0]} repetitions" if len(counts) == 1 else "n finished repetitions"
    if once := counts.tolist() == [1]:
        over = "one repetition"
    if statistics.has_folds(dataset):
        over = "the folds of one repetition" if once else f"{over}, each the mean of its folds"
    return f"Mean{f' ({spread})' * bool(spread)} of {scale_of(metric)[1]}, over {over}"


def summary_table(dataset: xr.Dataset, metric: str, style: Style) -> Table:
    """The paper's layout: a column for each method, a row for each point of the grid."""
    summary = statistics.summary(dataset, metric)
    same_n = summary["n"][summary["n"] > 0].nunique() <= 1

    def entry(mean: float, spread: float, n: int) -> object:
        texts = [number(each, metric, style.digits) for each in (mean, spread)]
        cell = Entry(*texts[: 2 if style.spread else 1])  # type: ignore[arg-type]
        return "-" if not n else cell if same_n else f"{cell} n={n}"

    entries = map(entry, summary["mean"], spreads(summary, style), summary["n"])
    cells = by_method(summary, np.array(list(entries), object))
    caption = describe_means(dataset, metric, summary["n"], style.spread)
    return Table(caption, flat(cells), flat(summary), narrowed=cells.shape[1] > _PAPERS_METHODS)


def comparison_table(
    dataset: xr.Dataset, a: str, b: str, metric: str, style: Style, predictions: Given = None
) -> Table:
    numbers = compare(dataset, a, b, metric, 0.95, predictions)
    cells = numbers.copy()
    for name in ("difference", "low", "high"):
        cells[name] = [number(value, metric, style.digits, 1) for value in numbers[name]]
    for name in ("p", "p_holm"):
        cells[name] = ["-" if np.isnan(value) else f"{value:.2g}" for value in numbers[name]]
    caption = f"{a} minus {b}: {scale_of(metric)[1]}, with 95% intervals"
    caption += "".join(f". {each}" for each in cautions(dataset, numbers))
    return Table(caption, flat(cells).astype(str), flat(numbers))


def chosen_table(chosen: pd.DataFrame) -> Table:
    return Table(
        "The parameters that each search chose", flat(chosen).fillna("-").astype(str), flat(chosen)
    )
