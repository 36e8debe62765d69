"""Performance measures: what a table or a figure estimates from the repetitions of a metric."""

from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd
import xarray as xr

from .stats.statistics import check_metric, summary


class Measure(NamedTuple):
    """The mean of a metric."""

    metric: str

    def estimate(self, dataset: xr.Dataset) -> pd.DataFrame:
        return summary(dataset, self.metric)


def find_measures(dataset: xr.Dataset, names: Iterable[str]) -> list[Measure]:
    for name in names:
        check_metric(dataset, name)
    return [Measure(name) for name in dict.fromkeys(names)]
