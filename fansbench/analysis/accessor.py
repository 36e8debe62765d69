"""`ds.fans`: answers from a Dataset of results, or from any `.sel()` of one."""

from typing import TYPE_CHECKING

import pandas as pd
import xarray as xr

from ..errors import unknown
from . import statistics, tables

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@xr.register_dataset_accessor("fans")
class FansAccessor:
    def __init__(self, dataset: xr.Dataset) -> None:
        self._dataset = dataset

    def summary(self, metric: str = "accuracy") -> pd.DataFrame:
        """The mean, sd, Monte Carlo standard error, median and n over the finished repetitions."""
        return statistics.summary(self._dataset, metric)

    def compare(
        self, a: str, b: str, *, metric: str = "accuracy", confidence: float = 0.95
    ) -> pd.DataFrame:
        """`a` minus `b` over the repetitions that both finished, at each point of the grid.

        `test` is "Nadeau-Bengio" for splits of one fixed data set, else "paired t". `p_holm` is
        adjusted over the rows returned; the interval is not.
        """
        return statistics.compare(self._dataset, a, b, metric, confidence)

    def table(
        self,
        format: str = "table",
        *,
        metric: str = "accuracy",
        compare: tuple[str, str] | None = None,
    ) -> str:
        """The summary, or a comparison of two methods, as "table", "csv", "markdown" or "latex"."""
        if compare is None:
            return tables.render(tables.summary_table(self._dataset, metric), format)
        return tables.render(tables.comparison_table(self._dataset, *compare, metric), format)

    def plot(
        self,
        kind: str = "line",
        *,
        metric: str = "accuracy",
        x: str | None = None,
        baseline: str | None = None,
    ) -> "Figure":
        """A matplotlib Figure, with a panel for each value of the dimensions not shown.

        "line" draws the means against the dimension `x`, "difference" each method minus
        `baseline` (by default the first), and "box" the repetitions. "components" and
        "correlations" show the data.
        """
        from . import plots

        kinds = {
            "line": lambda: plots.line(self._dataset, metric, x),
            "box": lambda: plots.box(self._dataset, metric),
            "difference": lambda: plots.difference(self._dataset, metric, x, baseline),
            "components": lambda: plots.components(self._dataset),
            "correlations": lambda: plots.correlations(self._dataset),
        }
        if kind not in kinds:
            raise unknown("kind of plot", kind, kinds)
        return kinds[kind]()
