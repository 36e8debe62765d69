"""Sets the method that a report is about against each of the others, on one data set."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ...labels import joined
from ..caveats import with_caveats
from ..majority import with_failures_filled
from ..stats.comparison import compare, distinct_rows, holm
from ..stats.ranks import ALPHA
from ..tables.losses import own_bounds
from ..tables.table import (
    ResultTable,
    for_journal,
    format_difference,
    format_p,
    index_as_columns,
    name_with_unit,
)
from .subject import Subject
from .wording import adjustment, name_test, verdicts


class Comparisons:
    """A method minus each rival at each point, with one adjustment over them all."""

    def __init__(self, subject: Subject, method: str, rivals: list[str]) -> None:
        self._subject = subject
        self._method = method
        dataset = with_failures_filled(subject.dataset, subject.metric, subject.higher_is_better)
        tables = {}
        distinct_p: list[float] = []
        positions: list[int] = []  # of each row's p in `distinct_p`
        for rival in rivals:
            tables[rival] = compare(dataset, method, rival, subject.metric, 0.95)
            distinct, original_of_row = distinct_rows(dataset, subject.metric, [method, rival])
            positions += list(len(distinct_p) + original_of_row)
            distinct_p += list(tables[rival]["p"].iloc[distinct])
        self.rows = pd.concat(tables, names=["rival"])
        if self.rows.index.names == ["rival", None]:
            self.rows = self.rows.droplevel(1)
        self.rows["p_holm"] = holm(np.array(distinct_p))[positions]
        self.tests = self.rows.loc[self.rows["p"].notna(), "test"].unique().tolist()
        self.adjustment = adjustment(int(np.sum(~np.isnan(distinct_p))))

    def describe(self) -> Iterator[str]:
        if not self.tests:
            yield f"No test applies to the differences from {self._method}."
            return
        p = self.rows["p_holm"]
        is_ahead = (self.rows["difference"] > 0) == self._subject.higher_is_better
        if self._subject.grid:
            found = _verdicts_over_grid(p, is_ahead)
        else:
            rivals = p.index.get_level_values("rival")
            found = verdicts(p.set_axis(rivals), is_ahead.set_axis(rivals))
        tests = " or ".join(map(name_test, self.tests))
        yield f"By {tests}{self.adjustment}, {self._method} {found}."
        if n_untested := p.isna().sum():
            yield f"No test applies to {n_untested:,} of the {len(p):,} comparisons."

    def table(self) -> ResultTable:
        metric = self._subject.metric
        rows = self.rows
        low, high = own_bounds(rows["low"], rows["high"], metric)
        cells = pd.DataFrame({"difference": rows["difference"], "low": low, "high": high})
        cells = cells.map(format_difference, metric=metric, digits=self._subject.style.digits)
        cells["p"] = rows["p"].map(format_p)
        cells["p (Holm)"] = rows["p_holm"].map(format_p)
        cells["test"] = rows["test"]
        caption = (
            f"{self._method} minus each rival: {name_with_unit(metric)}, with 95% intervals. "
            "Holm's adjustment is over these comparisons"
        )
        if stand_in := self._subject.stand_in():
            caption += f". Failed cells take {stand_in}"
        labelled = index_as_columns(cells)
        n_labels = cells.index.nlevels
        table = ResultTable(caption, labelled, index_as_columns(rows), n_labels)
        table = with_caveats(table, self._subject.dataset, [metric])
        return for_journal(table, removable=[*range(1, n_labels), labelled.shape[1] - 1])


def _verdicts_over_grid(p: pd.Series, is_ahead: pd.Series) -> str:
    """Count the points at which the method is better than each rival, and worse."""
    n_points = len(p) // len(p.index.unique("rival"))
    phrases = []
    for verdict, is_so in {"better": is_ahead, "worse": ~is_ahead}.items():
        counts = (is_so & (p < ALPHA)).groupby("rival", sort=False).sum()
        found = [
            f"{rival} at {count} of {n_points} points" for rival, count in counts.items() if count
        ]
        if found:
            phrases.append(f"is {verdict} than {joined(found)}")
    if not phrases:
        return f"is not shown to differ from any other at any of the {n_points} points"
    return ", and ".join(phrases)
