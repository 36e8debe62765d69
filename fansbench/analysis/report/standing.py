"""The opening on one data set: which method wins, and how well it would do on new data."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ...errors import InputError
from ...labels import describe_point, joined
from ...resampling.t_tests import ROUNDING
from ..majority import with_failures_filled
from ..stats.choosing import Contestants, competing_dimensions, is_untested
from ..stats.intervals import interval
from ..stats.statistics import places, summary
from ..tables.floor import clears, describe_unknown_floor, floor_by_point
from ..tables.losses import own_bounds, own_name
from ..tables.table import is_cost
from .subject import Subject
from .wording import beside_majority, with_unit

_UNTESTED = "No test applies, so no other method is ruled out as the best."
_MOST_NAMED = 8


class Standing:
    """Each method's mean, its interval and whether it could be the best, at each point."""

    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self._metric = subject.metric
        self._sign = 1 if subject.higher_is_better else -1
        dataset = subject.dataset
        if not subject.has_splits:
            dataset = dataset[[subject.metric]].expand_dims(repetition=[0])
        filled = with_failures_filled(dataset, subject.metric, subject.higher_is_better)
        self.rows = summary(filled, subject.metric)[["mean"]]
        self.rows["floor"] = np.resize(floor_by_point(dataset, subject.metric), len(self.rows))
        self.rows["clears"] = self.rows["mean"].notna() & clears(
            self.rows["mean"], self.rows["floor"], subject.higher_is_better
        )
        competing = competing_dimensions(dataset)
        self._data_grid = [name for name in subject.grid if name not in competing]
        self._why_unknown = ""
        if subject.has_splits and subject.higher_is_better is not None:
            try:
                self._infer(filled)
            except InputError as error:
                self._why_unknown = str(error)

    def _infer(self, filled: xr.Dataset) -> None:
        """Add the intervals and, unless the report is about a baseline, the choice of the best."""
        if not self._data_grid and not is_cost(self._metric):  # otherwise none is quoted
            self.rows = self.rows.join(interval(filled, self._metric).drop(columns="mean"))
        n_points = self.rows.groupby(level=self._data_grid).ngroups if self._data_grid else 1
        if self._subject.baseline is None and len(self.rows) > n_points:
            contestants = Contestants(self._subject.dataset, self._metric, self._sign > 0)
            chosen = contestants.judge(0.95)
            self.rows["clears"] &= contestants.beats_majority
            self.rows["could_be_best"] = chosen["could_be_best"] & self.rows["clears"]
            self.rows["corrected"] = chosen["corrected"]
            self.rows["is_biased"] = contestants.small_fold_bias > ROUNDING

    def leader(self) -> dict[str, Any]:
        """Name the baseline or else the leading method, and place its best parameters.

        Of the data's settings, the place has the first.
        """
        merits = (self._sign * self.rows["mean"]).dropna()
        if merits.empty:
            return next(places(self.rows.index))
        overall = merits.groupby(["classifier", *self._data_grid], sort=False).max()
        overall = overall.groupby("classifier", sort=False).mean()
        baseline = self._subject.baseline
        merits = merits.loc[[baseline if baseline in overall else overall.idxmax()]]
        for name in self._data_grid:
            labels = merits.index.get_level_values(name)
            merits = merits[labels.isin(labels[:1])]
        return next(places(merits.nlargest(1).index))

    def describe(self) -> Iterator[str]:
        """Say who wins, or with a baseline, how well that method does."""
        rows = self.rows[self.rows["mean"].notna()]
        method = self._subject.baseline
        if method:
            rows = rows[rows.index.get_level_values("classifier") == method]
        if rows.empty:
            yield f"There is no {own_name(self._metric)} of {method or 'any method'}."
        elif method or (self._data_grid and rows.index.unique("classifier").size == 1):
            yield self._describe_method(rows)
        elif self._data_grid:
            yield from self._describe_winners(rows)
        else:
            yield from self._describe_winner(rows)
        for sentence in describe_unknown_floor(self._subject.dataset, self._metric):
            yield f"{sentence}."
        if self._why_unknown:
            yield f"It is not known how sure that is. {self._why_unknown}"

    def _describe_method(self, rows: pd.DataFrame) -> str:
        opening = f"{rows.index.unique('classifier')[0]} has a mean {own_name(self._metric)} of"
        if rows["mean"].nunique() == 1:
            return f"{opening} {self._describe_score(rows.iloc[0])}"
        span = self._span(rows["mean"].min(), rows["mean"].max())
        sentence = f"{opening} {span}, depending on {joined(self._subject.grid)}."
        if not rows["clears"].all():
            sentence += (
                f" At {(~rows['clears']).sum()} of {len(rows)} points it does not beat majority."
            )
        return sentence

    def _describe_score(self, row: pd.Series) -> str:
        """Give a mean, with majority's beside it, and then its interval."""
        text = with_unit(row["mean"], self._metric)
        text += beside_majority(row["mean"], row["floor"], self._metric, self._sign > 0) + "."
        if pd.notna(row.get("low")):
            text += f" Its 95% interval on new data is {self._span(row['low'], row['high'])}."
        return text

    def _span(self, low: float, high: float) -> str:
        ends = own_bounds(low, high, self._metric)
        return " to ".join(with_unit(end, self._metric) for end in ends)

    def _describe_winner(self, rows: pd.DataFrame) -> Iterator[str]:
        metric = own_name(self._metric)
        rows = rows.set_axis(_names(rows["mean"]))
        rows = rows[~rows.index.duplicated()]
        contenders = rows[rows["clears"]] if rows["clears"].any() else rows
        winner = (self._sign * contenders["mean"]).idxmax()
        row = rows.loc[winner]
        if len(rows) == 1:
            yield f"{winner} has a mean {metric} of {self._describe_score(row)}"
            return
        if not row["clears"]:
            floor = with_unit(row["floor"], self._metric)
            nearest = with_unit(row["mean"], self._metric)
            yield (
                f"No method beats majority, which ignores the features, in {metric}. It scores "
                f"{floor}, and the nearest, {winner}, scores {nearest}."
            )
            if clears(row["mean"], row["floor"], self._sign > 0):
                yield "That lead comes from the small test sets, and is gone when they are pooled."
            return

        tied = rows.index[rows["mean"] == row["mean"]].drop(winner)
        level = f" (level with {_list(tied)})" if len(tied) else ""
        sentence = f"{winner}{level} has the best mean {metric}, {self._describe_score(row)}"
        if pd.notna(row.get("corrected")):
            corrected = with_unit(row["corrected"], self._metric)
            causes = f"having been picked from {len(rows)}"
            if row["is_biased"]:
                causes += " and for the small test sets"
            sentence += f" Corrected for {causes}, it scores {corrected}."
        yield sentence
        if "could_be_best" in rows and is_untested(rows):
            yield _UNTESTED
        elif "could_be_best" in rows:
            others = rows.index[rows["could_be_best"]].difference([winner], sort=False)
            names = f"{_list(others)} could also" if len(others) else "no other could"
            yield f"At 95% confidence, {names} be the best."

    def _describe_winners(self, rows: pd.DataFrame) -> Iterator[str]:
        """Count the points of the data's grid at which each method wins, and could be the best."""
        n_points = rows.groupby(level=self._data_grid).ngroups
        points = f"{n_points} settings of {joined(self._data_grid)}"
        contenders = rows[rows["clears"]]
        merits = self._sign * contenders["mean"]
        is_first = merits == merits.groupby(level=self._data_grid).transform("max")
        if is_first.any():
            firsts = self._count_points(contenders[is_first], n_points)
            yield f"Over the {points}, the best mean {own_name(self._metric)} is that of {firsts}."
        n_without = n_points - contenders.groupby(level=self._data_grid).ngroups
        if n_without:
            yield f"No method beats majority at {n_without} of the {points}."
        if "could_be_best" in rows and is_untested(rows):
            yield _UNTESTED
        elif "could_be_best" in rows and rows["could_be_best"].any():
            possible = self._count_points(rows[rows["could_be_best"]], n_points)
            yield f"At 95% confidence in each, the best could be {possible}."
            n_untested = sum(is_untested(part) for _, part in rows.groupby(level=self._data_grid))
            if n_untested:
                yield f"At {n_untested} of them no test applies, so none is ruled out there."

    def _count_points(self, rows: pd.DataFrame, n_points: int) -> str:
        found = rows.index.to_frame()[["classifier", *self._data_grid]].drop_duplicates()
        counts = Counter(found["classifier"]).most_common()
        return joined([f"{method} ({count} of {n_points})" for method, count in counts])


def _list(names: pd.Index) -> str:
    return joined(names) if len(names) <= _MOST_NAMED else f"{len(names)} others"


def _names(means: pd.Series) -> list[str]:
    """Name each row by its method, and by the parameters that change that method's mean."""
    names = []
    for place in places(means.index):
        method = place.pop("classifier")
        of_method = means.loc[[method]]
        matters: dict[str, Any] = {}
        for name, value in place.items():
            others = [level for level in means.index.names if level != name]
            if of_method.groupby(others).nunique().max() > 1:
                matters[name] = value
        names.append(f"{method} ({describe_point(matters)})" if matters else method)
    return names
