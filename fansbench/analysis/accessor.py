"""`ds.fans`: answers from a Dataset of results, or from any `.sel()` of one."""

import json
import warnings
from typing import TYPE_CHECKING, Any

import pandas as pd
import xarray as xr

from ..errors import InputError, unknown
from ..labels import CHOSEN
from . import comparison, statistics, tables
from .functions import with_metrics
from .kept import Given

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
            Each repetition is the mean of its folds. With only one, ``sd`` is that of the folds.

        Examples
        --------
        >>> import fansbench
        >>> study = fansbench.Study("binary", methods=["knn", "naive-bayes"], repetitions=3)
        >>> fansbench.run(study, progress=False).fans.summary()["n"].to_dict()
        {'knn': 3, 'naive-bayes': 3}
        """
        return statistics.summary(self._checked(metric), metric)

    def compare(
        self,
        a: str,
        b: str,
        *,
        metric: Any = "accuracy",
        confidence: float = 0.95,
        predictions: Given = None,
    ) -> pd.DataFrame:
        """Test `a` minus `b` over the repetitions that both finished, at each point of the grid.

        Parameters
        ----------
        a, b : str
            Labels of methods, in any letter case.
        metric : str, callable or dict, default="accuracy"
            A variable of the Dataset. To bootstrap a metric of your own on a loaded folder, give
            its function, or ``{name: function}``.
        confidence : float, default=0.95
            The level of the interval.
        predictions : path or DataFrame, optional
            For a fixed test set: a run folder, or what `load_predictions` gives. By default the
            Dataset's own.

        Returns
        -------
        DataFrame
            The mean ``difference``, its interval from ``low`` to ``high``, ``p``, ``n`` and the
            ``test``, which follows from the resampling, and may be "none applies".
            ``p_holm`` is adjusted over the distinct comparisons returned; the interval is not.

        References
        ----------
        Nadeau and Bengio, "Inference for the Generalization Error", Machine Learning 52, 2003.

        Bouckaert and Frank, "Evaluating the Replicability of Significance Tests for Comparing
        Learning Algorithms", PAKDD 2004.

        Examples
        --------
        >>> import fansbench
        >>> study = fansbench.Study("binary", methods=["Bayes", "PLR"], repetitions=5)
        >>> row = fansbench.run(study, progress=False).fans.compare("Bayes", "PLR").iloc[0]
        >>> row["test"], bool(row["low"] > 0)
        ('paired t', True)
        """
        dataset = self._dataset
        if not isinstance(metric, str):
            from ..scoring.meanings import interpret

            (name, function), *_ = metric.items() if isinstance(metric, dict) else [(None, metric)]
            own_name, meaning = interpret(function)
            dataset = with_metrics(dataset, {(metric := str(name or own_name)): meaning})
        self._checked(metric)
        return comparison.compare(dataset, a, b, metric, confidence, predictions)

    def chosen(self) -> pd.DataFrame:
        """List the parameters that the searches among the methods chose.

        Returns
        -------
        DataFrame
            A row for each finished cell of a search, and a column for each parameter.

        Examples
        --------
        >>> import fansbench
        >>> study = fansbench.Study("binary", methods=["knn", "knn-tuned"], repetitions=2)
        >>> fansbench.run(study, progress=False).fans.chosen().shape
        (2, 2)
        """
        if CHOSEN not in self._dataset.coords or CHOSEN in self._dataset.dims:
            raise InputError("These results hold no finished cell of a search.")
        texts = self._dataset[CHOSEN]
        texts = (texts if texts.dims else texts.expand_dims("classifier")).to_series()
        texts = texts[texts != ""]
        frame = pd.DataFrame([json.loads(each) for each in texts], texts.index, dtype=object)
        return frame.apply(
            lambda column: column if None in list(column) else column.infer_objects()
        )

    def table(
        self,
        format: str = "table",
        *,
        metric: str = "accuracy",
        compare: tuple[str, str] | None = None,
        predictions: Given = None,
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
        predictions : path or DataFrame, optional
            As for `compare`.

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
        return tables.render(
            tables.comparison_table(dataset, *compare, metric, predictions), format
        )

    def plot(
        self,
        kind: str = "line",
        *,
        metric: str = "accuracy",
        x: str | None = None,
        baseline: str | None = None,
        predictions: Given = None,
    ) -> "Figure":
        """Draw the results, with a panel for each value of the dimensions that are not shown.

        Parameters
        ----------
        kind : str, default="line"
            Of a metric: "line", "box" or "difference". Of the predictions: "roc",
            "precision-recall", "calibration" or "confusion". Of the data: "components" or
            "correlations".
        metric : str, default="accuracy"
            A variable of the Dataset.
        x : str, optional
            The dimension along the horizontal axis; by default the first with several values.
        baseline : str, optional
            The method to subtract; by default the first.
        predictions : path or DataFrame, optional
            A run folder, or what `load_predictions` gives. By default the Dataset's own.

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
        from . import curves, plots

        kinds = {
            "line": lambda: plots.line(self._checked(metric), metric, x),
            "box": lambda: plots.box(self._checked(metric), metric),
            "difference": lambda: plots.difference(
                self._checked(metric), metric, x, baseline, predictions
            ),
            **dict.fromkeys(
                ["roc", "precision-recall", "calibration"],
                lambda: curves.curves(self._dataset, kind, predictions),
            ),
            "confusion": lambda: curves.confusion(self._dataset, predictions),
            "components": lambda: plots.components(self._dataset),
            "correlations": lambda: plots.correlations(self._dataset),
        }
        if kind not in kinds:
            raise unknown("kind of plot", kind, kinds)
        return kinds[kind]()
