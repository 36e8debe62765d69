"""`ds.fans`: answers from a Dataset of results, or from any `.sel()` of one."""

import warnings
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

    def _checked(self, metric: str) -> xr.Dataset:
        if count := statistics.count_not_finite(self._dataset, metric):
            warnings.warn(
                f"{metric} is undefined or infinite in {count:,} finished cell(s). Undefined ones "
                "are left out, and n counts the rest.",
                stacklevel=3,
            )
        return self._dataset

    def summary(self, metric: str = "accuracy") -> pd.DataFrame:
        """Summarise a metric over the finished repetitions.

        Parameters
        ----------
        metric : str, default="accuracy"
            A variable of the Dataset.

        Returns
        -------
        DataFrame
            A row for each method and point of the grid, with ``mean``, ``sd``, the Monte Carlo
            standard error ``se``, ``median``, and the number ``n`` of repetitions with a value.

        Examples
        --------
        >>> import fansbench
        >>> study = fansbench.Study("binary", methods=["knn", "naive-bayes"], repetitions=3)
        >>> fansbench.run(study, progress=False).fans.summary()["n"].to_dict()
        {'knn': 3, 'naive-bayes': 3}
        """
        return statistics.summary(self._checked(metric), metric)

    def compare(
        self, a: str, b: str, *, metric: str = "accuracy", confidence: float = 0.95
    ) -> pd.DataFrame:
        """Test `a` minus `b` over the repetitions that both finished, at each point of the grid.

        Parameters
        ----------
        a, b : str
            Labels of methods, in any letter case.
        metric : str, default="accuracy"
            A variable of the Dataset.
        confidence : float, default=0.95
            The level of the interval.

        Returns
        -------
        DataFrame
            The mean ``difference``, its interval from ``low`` to ``high``, ``p``, ``n`` and the
            ``test``: "Nadeau-Bengio" for splits of one fixed data set, and else "paired t".
            ``p_holm`` is adjusted over the distinct comparisons returned; the interval is not.

        References
        ----------
        Nadeau and Bengio, "Inference for the Generalization Error", Machine Learning 52, 2003.

        Examples
        --------
        >>> import fansbench
        >>> study = fansbench.Study("binary", methods=["Bayes", "PLR"], repetitions=5)
        >>> row = fansbench.run(study, progress=False).fans.compare("Bayes", "PLR").iloc[0]
        >>> row["test"], bool(row["low"] > 0)
        ('paired t', True)
        """
        return statistics.compare(self._checked(metric), a, b, metric, confidence)

    def table(
        self,
        format: str = "table",
        *,
        metric: str = "accuracy",
        compare: tuple[str, str] | None = None,
    ) -> str:
        """Lay out the summary, or a comparison of two methods.

        Parameters
        ----------
        format : {"table", "csv", "markdown", "latex"}, default="table"
            CSV has full precision. The others are rounded, with accuracies in percent.
        metric : str, default="accuracy"
            A variable of the Dataset.
        compare : tuple of two str, optional
            Show the first of these methods minus the second.

        Returns
        -------
        str

        Examples
        --------
        >>> import fansbench
        >>> study = fansbench.Study("binary", methods=["Bayes"], repetitions=2)
        >>> print(fansbench.run(study, progress=False).fans.table("csv"))
        classifier,mean,sd,se,median,n
        Bayes,1.0,0.0,0.0,1.0,2
        """
        dataset = self._checked(metric)
        if compare is None:
            return tables.render(tables.summary_table(dataset, metric), format)
        return tables.render(tables.comparison_table(dataset, *compare, metric), format)

    def plot(
        self,
        kind: str = "line",
        *,
        metric: str = "accuracy",
        x: str | None = None,
        baseline: str | None = None,
    ) -> "Figure":
        """Draw the results, with a panel for each value of the dimensions that are not shown.

        Parameters
        ----------
        kind : {"line", "box", "difference", "components", "correlations"}, default="line"
            The means, the repetitions, or each method minus `baseline`. The last two show the data.
        metric : str, default="accuracy"
            A variable of the Dataset.
        x : str, optional
            The dimension along the horizontal axis; by default the first with several values.
        baseline : str, optional
            The method to subtract; by default the first.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> import fansbench
        >>> study = fansbench.Study("binary", methods="knn", grid={"rho": [0, 0.9]}, repetitions=2)
        >>> fansbench.run(study, progress=False).fans.plot().axes[0].get_xlabel()
        'rho'
        """
        from . import plots

        kinds = {
            "line": lambda: plots.line(self._checked(metric), metric, x),
            "box": lambda: plots.box(self._checked(metric), metric),
            "difference": lambda: plots.difference(self._checked(metric), metric, x, baseline),
            "components": lambda: plots.components(self._dataset),
            "correlations": lambda: plots.correlations(self._dataset),
        }
        if kind not in kinds:
            raise unknown("kind of plot", kind, kinds)
        return kinds[kind]()
