"""Phrases that the openings on one data set and on many have in common."""

from collections.abc import Iterator
from itertools import chain

import numpy as np
import pandas as pd

from ...labels import counted, joined
from ...resampling.t_tests import OVER_GROUPS, OVER_ROWS, OVER_SPLITS
from ..stats.ranks import ALPHA
from ..tables.floor import clears
from ..tables.table import describe_p, format_value, is_shown_in_percent

_OF_LOSSES = (
    "from the cluster-robust variance of the out-of-sample losses (Bayle, Bayle, Janson and "
    "Mackey, 2020; for AUC, DeLong, DeLong and Clarke-Pearson, 1988), enlarged since test rows "
    "also train"
)
_SOURCES = {
    OVER_SPLITS: "after Nadeau and Bengio (2003) but with a larger correction",
    OVER_ROWS: _OF_LOSSES,
    OVER_GROUPS: _OF_LOSSES,
}


def name_test(name: str, noun: str = "test") -> str:
    """Put a noun into a test's name, as in "the paired t test over rows"."""
    kind, over, units = name.partition(" over ")
    return f"the {kind} {noun}{over}{units}"


def cite(name: str, noun: str) -> str:
    """Name a test or an interval, and say where it comes from unless it is the textbook's."""
    source = f", {_SOURCES[name]}" if name in _SOURCES else ""
    return name_test(name, noun) + source


def describe_intervals(*summaries: pd.DataFrame) -> Iterator[str]:
    """Say for the methods section which kinds of interval these summaries hold, if any."""
    shown = [rows.loc[rows["low"].notna(), "method"] for rows in summaries if "method" in rows]
    names = dict.fromkeys(chain(*shown))
    if names:
        kinds = ", or ".join(cite(name, "interval") for name in names)
        yield f"For the score on new data we give, at 95%, {kinds}."


def with_unit(value: float, metric: str) -> str:
    unit = "%" if is_shown_in_percent(metric) else ""
    return format_value(value, metric) + unit


def beside_majority(mean: float, floor: float, metric: str, higher_is_better: bool) -> str:
    """Give the end of a sentence about a mean, which sets it beside that of `majority`."""
    if np.isnan(floor):
        return ""
    if clears(mean, floor, higher_is_better):
        return f", against {with_unit(floor, metric)} for majority"
    return f", which does not beat the {with_unit(floor, metric)} of majority"


def adjustment(n_comparisons: int, noun: str = "comparison") -> str:
    if n_comparisons < 2:
        return ""
    return f", with Holm's adjustment over {counted(n_comparisons, noun)}"


def verdicts(p: pd.Series, is_ahead: pd.Series) -> str:
    """Say which rivals a method beats and loses to, given each one's adjusted p-value."""
    differs = p < ALPHA
    phrases = []
    for verdict, group in {
        "better": p[differs & is_ahead],
        "worse": p[differs & ~is_ahead],
    }.items():
        if group.empty:
            continue
        is_everyone = len(group) == len(p) and len(group) > 2
        names = f"all {len(group)} others" if is_everyone else joined(group.index)
        qualifier = "the largest " if len(group) > 1 else ""
        phrases.append(f"is {verdict} than {names} ({describe_p(group.max(), qualifier)})")
    alike = p[p >= ALPHA]
    if not alike.empty:
        qualifier = "the smallest " if len(alike) > 1 else ""
        evidence = describe_p(alike.min(), qualifier)
        phrases.append(f"is not shown to differ from {joined(alike.index, 'or')} ({evidence})")
    if p.isna().any():
        phrases.append(f"cannot be tested against {joined(p.index[p.isna()], 'or')}")
    return ", and ".join(phrases)
