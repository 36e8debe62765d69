"""Results as tables: for a terminal, a spreadsheet, Markdown or LaTeX."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from tabulate import tabulate

from ..errors import unknown
from . import statistics
from .comparison import cautions, compare
from .kept import Given

FORMATS = ("table", "csv", "markdown", "latex")

_WIDEST = 32
_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    **{character: f"\\{character}" for character in "&%$#_{}"},
}


class Table(NamedTuple):
    caption: str
    cells: pd.DataFrame  # text, as readers see it
    numbers: pd.DataFrame | None = None  # in full, for CSV


def scale_of(metric: str) -> tuple[int, str]:
    """The factor that a metric is shown with, and its name with the unit."""
    return (100, f"{metric} in %") if metric in ("accuracy", "balanced_accuracy") else (1, metric)


def _flat(frame: pd.DataFrame) -> pd.DataFrame:
    # The simulations' n and p are also names of statistics.
    names = [f"{name} (grid)" if name in frame.columns else name for name in frame.index.names]
    return frame.rename_axis(names).reset_index(drop=names == [None])


def _number(value: float, metric: str, decimals: int = 1) -> str:
    factor = scale_of(metric)[0]
    return "-" if np.isnan(value) else f"{factor * value:z.{decimals + 2 * (factor == 1)}f}"


def summary_table(dataset: xr.Dataset, metric: str) -> Table:
    """The paper's layout: a column for each method, a row for each point of the grid."""
    summary = statistics.summary(dataset, metric)
    same_n = summary["n"].nunique() == 1
    text = [
        f"{_number(mean, metric)} ({_number(sd, metric)}){'' if same_n else f' n={n}'}"
        if n
        else "-"
        for mean, sd, n in zip(summary["mean"], summary["sd"], summary["n"], strict=True)
    ]
    methods = summary.index.unique("classifier")
    points = len(summary) // max(1, len(methods))
    index = summary.index[:points].droplevel(0) if summary.index.nlevels > 1 else None
    cells = pd.DataFrame(np.reshape(text, (len(methods), points)).T, index, list(methods))
    over = f"{summary['n'].iloc[0]} repetitions" if same_n else "n finished repetitions"
    if once := same_n and summary["n"].iloc[0] == 1:
        over = "one repetition"
    if statistics.has_folds(dataset):
        over = "the folds of one repetition" if once else f"{over}, each the mean of its folds"
    caption = f"Mean (sd) of {scale_of(metric)[1]}, over {over}"
    return Table(caption, _flat(cells).astype(str), _flat(summary))


def comparison_table(
    dataset: xr.Dataset, a: str, b: str, metric: str, predictions: Given = None
) -> Table:
    numbers = compare(dataset, a, b, metric, 0.95, predictions)
    cells = numbers.copy()
    for name in ("difference", "low", "high"):
        cells[name] = [_number(value, metric, 2) for value in numbers[name]]
    for name in ("p", "p_holm"):
        cells[name] = ["-" if np.isnan(value) else f"{value:.2g}" for value in numbers[name]]
    caption = f"{a} minus {b}: {scale_of(metric)[1]}, with 95% intervals"
    caption += "".join(f". {each}" for each in cautions(dataset, numbers))
    return Table(caption, _flat(cells).astype(str), _flat(numbers))


def chosen_table(chosen: pd.DataFrame) -> Table:
    return Table(
        "The parameters that each search chose",
        _flat(chosen).fillna("-").astype(str),
        _flat(chosen),
    )


def render(table: Table, format: str) -> str:
    if format not in FORMATS:
        raise unknown("format", format, FORMATS)
    if format == "csv":
        frame = table.cells if table.numbers is None else table.numbers
        return str(
            frame.map(_inert)
            .rename(columns=_inert)
            .to_csv(index=False, lineterminator="\n")
            .rstrip()
        )
    escape = {"markdown": _markdown, "latex": _latex}.get(format, lambda text: text)
    header, *rows = (
        [escape(" ".join(str(cell).split())) for cell in row]
        for row in (table.cells.columns, *table.cells.to_numpy())
    )
    if format == "latex":
        top, *body = (" & ".join(row) + r" \\" for row in (header, *rows))
        begin = f"\\begin{{tabular}}{{{'r' * len(header)}}}"
        lines = [begin, r"\toprule", top, r"\midrule", *body, r"\bottomrule", r"\end{tabular}"]
        return "\n".join([f"% {' '.join(table.caption.split())}", *lines])
    style = "simple" if format == "table" else "pipe"
    wordy = any(len(cell) > _WIDEST for row in rows for cell in row)
    wrap = _WIDEST if wordy and format == "table" else None
    side = "left" if wordy else "right"
    laid_out = tabulate(
        rows, header, style, disable_numparse=True, stralign=side, maxcolwidths=wrap
    )
    return f"{escape(table.caption)}\n\n{laid_out}"


def _inert(cell: object) -> object:
    """Spreadsheets run text that starts like a formula."""
    formula = isinstance(cell, str) and re.match(r"\s*[=+@-](?![\d.]+$)|[\t\r]", cell)
    return f"'{cell}" if formula else cell


def _markdown(text: str) -> str:
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(r"([\\`*_\[\]|$~#])", r"\\\1", text)


def _latex(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in text)
