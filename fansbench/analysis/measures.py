"""Performance measures: what a table or a figure estimates from the repetitions of a metric."""

from collections.abc import Iterable
from statistics import NormalDist
from typing import NamedTuple

import pandas as pd
import xarray as xr

from ..errors import InputError
from ..metrics.names import COEFFICIENT, COVERED, SIGNED_ERROR
from .stats.performance import performance
from .stats.statistics import MEASURES, check_metric, summary, wilson_interval
from .tables.losses import stored_name
from .tables.table import display_factor, name_with_unit

_TITLES = {"empirical_se": "empirical SE", "rmse": "RMSE"}
_TARGETS = {"bias": 0, "coverage": 0.95}


class Measure(NamedTuple):
    """The mean of a variable, or one of the MEASURES of the coefficients' estimates."""

    name: str
    is_mean: bool = True

    @property
    def metric(self) -> str:
        """The variable that it summarises."""
        return self.name if self.is_mean else SIGNED_ERROR

    @property
    def variables(self) -> list[str]:
        """All the variables that it may read."""
        return [self.name] if self.is_mean else [SIGNED_ERROR, COVERED]

    @property
    def title(self) -> str:
        if self.is_mean:
            return f"mean {name_with_unit(self.name)}"
        return _TITLES.get(self.name, self.name)

    @property
    def target(self) -> float | None:
        """The value that a figure marks as the right one."""
        return None if self.is_mean else _TARGETS.get(self.name)

    def label(self, dataset: xr.Dataset) -> str:
        """Give the title for an axis, with the coefficient if only one is selected."""
        if self.is_mean or dataset[COEFFICIENT].size > 1:
            return self.title
        return f"{self.title} of {dataset[COEFFICIENT].item()}"

    def estimate(self, dataset: xr.Dataset) -> pd.DataFrame:
        """Give the estimate as `mean`, with `se` and `n`, in the stored unit."""
        if self.is_mean:
            return summary(dataset, self.name)
        rows = performance(dataset)
        if self.name == "coverage" and rows["coverage"].isna().all():
            raise InputError("There is no coverage, since none of these methods gives intervals.")
        count = "coverage_n" if self.name == "coverage" else "n"
        names = {self.name: "mean", f"{self.name}_se": "se", count: "n"}
        rows = rows[list(names)].rename(columns=names)
        return rows.assign(n=rows["n"].where(rows["mean"].notna(), 0))

    def with_interval(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Add the ends of the 95% Monte Carlo interval to what `estimate` gives."""
        from scipy.special import stdtrit

        if self.name == "coverage" and not self.is_mean:
            return _with_wilson_interval(rows)
        half_widths = stdtrit(rows["n"] - 1, 0.975) * rows["se"]
        return rows.assign(low=rows["mean"] - half_widths, high=rows["mean"] + half_widths)

    def of_its_methods(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Drop the methods that estimate no coefficients, if this is a measure of those."""
        has_any = rows["mean"].notna().groupby("classifier").transform("any")
        return rows[has_any] if has_any.any() and not self.is_mean else rows

    def as_shown(self, values: pd.DataFrame) -> pd.DataFrame:
        """Give values the unit and the sign that readers see."""
        return display_factor(self.name) * values


def _with_wilson_interval(rows: pd.DataFrame) -> pd.DataFrame:
    """Add Wilson's interval of a share, which stays within 0 and 1, and has a width even there."""
    low, high = wilson_interval(rows["mean"], NormalDist().inv_cdf(0.975), rows["n"])
    return rows.assign(low=low, high=high)


def find_measures(dataset: xr.Dataset, names: Iterable[str]) -> list[Measure]:
    """Look up some names, each once. A variable comes before a measure of the same name."""
    measures = []
    for name in dict.fromkeys(stored_name(dataset, name) for name in names):
        is_mean = name in dataset.data_vars or name not in MEASURES
        if is_mean:
            check_metric(dataset, name)
        measures.append(Measure(name, is_mean))
    return measures
