"""Tables of what predicted probabilities achieve: by threshold, and in their calibration."""

import pandas as pd

from ..stats.outcomes import describe_class
from .table import (
    MeanCell,
    ResultTable,
    for_journal,
    format_number,
    format_share,
    index_as_columns,
)

_NET_BENEFITS = {"net_benefit": "net benefit", "treat_all": "treat all"}


def thresholds_table(frame: pd.DataFrame, digits: int | None) -> ResultTable:
    """Tabulate what `ds.fans.thresholds` returns."""
    cells = pd.DataFrame(index=frame.index)
    for name in ("sensitivity", "specificity", "precision"):
        cells[name] = [format_number(value, digits, 3) for value in frame[name]]
    for name, heading in _NET_BENEFITS.items():
        cells[heading] = [format_number(value, digits, 4) for value in frame[name]]
    caption = (
        f"A row counts as positive if its probability of {_name_class(frame)} reaches the "
        "threshold. Net benefit is in true positives per row, beside that of treating all rows. "
        "Treating none has 0"
    )
    return _table(caption, cells, frame)


def calibration_table(frame: pd.DataFrame, digits: int | None) -> ResultTable:
    """Tabulate what `ds.fans.calibration` returns."""
    cells = pd.DataFrame(index=frame.index)
    for name in ("slope", "intercept"):
        estimates = frame[[name, f"{name}_low", f"{name}_high"]].to_numpy()
        cells[name] = [_with_interval(value, low, high, digits) for value, low, high in estimates]
    has_interval = frame[["slope_low", "intercept_low"]].notna().any(axis=None)
    in_brackets = "95% interval" if has_interval else "no interval applies"
    caption = f"Calibration for {_name_class(frame)} ({in_brackets})"
    caption += ". The slope should be 1, and the intercept 0"
    if frame["certain"].any():
        cells["certain (%)"] = (100 * frame["certain"]).map(format_share)
        caption += ". The slope leaves out the certain probabilities, which are exactly 0 or 1"
    return _table(caption, cells, frame)


def _with_interval(value: float, low: float, high: float, digits: int | None) -> MeanCell:
    cell = MeanCell(format_number(value, digits, 2))
    if pd.notna(low):
        cell.spread = f"{format_number(low, digits, 2)}, {format_number(high, digits, 2)}"
    return cell


def _name_class(numbers: pd.DataFrame) -> str:
    names = numbers["positive"].map(describe_class).unique()
    return str(names[0]) if len(names) == 1 else "the class shown"


def _table(caption: str, cells: pd.DataFrame, numbers: pd.DataFrame) -> ResultTable:
    classes = numbers["positive"].map(describe_class)
    if classes.nunique() > 1:
        cells["for"] = classes
    n_labels = cells.index.nlevels
    table = ResultTable(caption, index_as_columns(cells), index_as_columns(numbers), n_labels)
    return for_journal(table, removable=range(1, n_labels))
