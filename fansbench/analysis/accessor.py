"""`ds.fans`: answers from a Dataset of results, or from any `.sel()` of one."""

import json
import warnings
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import pandas as pd
import xarray as xr

from ..errors import InputError, unknown
from ..labels import CHOSEN
from ..notices import LeftOutWarning
from .kept_predictions import PredictionSource
from .metric_functions import with_metrics
from .stats import comparison, ranks, statistics
from .stats.scores import Scores, scores_of
from .tables.kinds import build_table
from .tables.rendering import render
from .tables.summaries import Style

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def _warn_left_out(sentences: Iterable[str], stacklevel: int = 3) -> None:
    for sentence in sentences:
        warnings.warn(sentence, LeftOutWarning, stacklevel=stacklevel)


def _with_function(dataset: xr.Dataset, metric: Any) -> tuple[xr.Dataset, str]:
    """Attach a metric that is a function or `{name: function}`, and return its name too."""
    from ..metrics.lookup import interpret  # which imports scikit-learn

    name = None
    if isinstance(metric, dict):
        name, metric = next(iter(metric.items()))
    default_name, meaning = interpret(metric)
    name = str(name or default_name)
    return with_metrics(dataset, {name: meaning}), name


class FansAccessor:
    """The methods of `ds.fans`."""

    def __init__(self, dataset: xr.Dataset) -> None:
        self._dataset = dataset

    def _warn_if_not_finite(self, metric: str, stacklevel: int = 3) -> None:
        count = statistics.count_not_finite(self._dataset, metric)
        if count:
            warnings.warn(
                f"{metric} is undefined or infinite in {count:,} finished cell(s). Undefined ones "
                "are left out, and n counts the rest.",
                stacklevel=stacklevel,
            )

    def _scores(self, metric: str, higher_is_better: bool | None) -> Scores:
        scores = scores_of(self._dataset, metric, higher_is_better)
        if not statistics.is_averaged(self._dataset, metric):
            self._warn_if_not_finite(metric, stacklevel=4)
        _warn_left_out(scores.remarks, stacklevel=4)
        return scores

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
        self._warn_if_not_finite(metric)
        return statistics.summary(self._dataset, metric)

    def compare(
        self,
        a: str,
        b: str,
        *,
        metric: Any = "accuracy",
        confidence: float = 0.95,
        predictions: PredictionSource = None,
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
            dataset, metric = _with_function(dataset, metric)
        self._warn_if_not_finite(metric)
        return comparison.compare(dataset, a, b, metric, confidence, predictions)

    def ranks(
        self, metric: str = "accuracy", *, higher_is_better: bool | None = None
    ) -> pd.DataFrame:
        """Rank the methods on each data set, and average the ranks.

        This works on any Dataset with the dimensions ``classifier`` and ``dataset``. Repetitions
        and folds are averaged first, and other dimensions must be selected. A data set on which a
        method has no result is left out for all, with a warning.

        Parameters
        ----------
        metric : str, default="accuracy"
            A variable of the Dataset.
        higher_is_better : bool, optional
            Needed for a metric of your own.

        Returns
        -------
        DataFrame
            By method, best first: ``mean_rank``, the ``mean`` of the metric, how often it is first
            or tied for first (``firsts``), and the number ``n`` of data sets.

        Examples
        --------
        >>> import fansbench, xarray as xr
        >>> values = (["classifier", "dataset"], [[0.8, 0.7, 0.6], [0.9, 0.8, 0.6]])
        >>> ds = xr.Dataset({"accuracy": values}, {"classifier": ["old", "new"]})
        >>> ds.fans.ranks()["mean_rank"].round(2).to_dict()
        {'new': 1.17, 'old': 1.83}
        """
        return ranks.mean_ranks(self._scores(metric, higher_is_better))

    def friedman(
        self, metric: str = "accuracy", *, higher_is_better: bool | None = None, alpha: float = 0.05
    ) -> pd.Series:
        """Test whether the methods' mean ranks differ at all.

        Parameters
        ----------
        metric, higher_is_better
            As for `ranks`.
        alpha : float, default=0.05
            The level of the critical difference.

        Returns
        -------
        Series
            Friedman's χ² ``statistic``, corrected for ties, and its ``p``; Nemenyi's
            ``critical_difference``; ``iman_davenport`` and ``p_iman_davenport``, the F form of the
            test; and the numbers of ``methods`` and ``datasets``.

        References
        ----------
        Demšar, "Statistical Comparisons of Classifiers over Multiple Data Sets", JMLR 7, 2006.

        Examples
        --------
        >>> import fansbench, xarray as xr
        >>> values = (["classifier", "dataset"], [[0.7] * 4, [0.8] * 4, [0.9] * 4])
        >>> float(xr.Dataset({"accuracy": values}).fans.friedman()["statistic"])
        8.0
        """
        return ranks.friedman(self._scores(metric, higher_is_better), alpha)

    def wins(
        self, a: str, metric: str = "accuracy", *, higher_is_better: bool | None = None
    ) -> pd.DataFrame:
        """Set one method against each of the others, over the data sets that `ranks` uses.

        Parameters
        ----------
        a : str
            The label of a method.
        metric, higher_is_better
            As for `ranks`.

        Returns
        -------
        DataFrame
            By rival: the ``wins``, ``ties`` and ``losses`` of `a`, the mean ``difference``, and
            ``p`` of Wilcoxon's signed-rank test. ``p_holm`` is adjusted over these rivals, whereas
            the diagram and ``table(of="pairs")`` adjust over all pairs.

        References
        ----------
        Benavoli, Corani and Mangili, "Should We Really Use Post-Hoc Tests Based on Mean-Ranks?",
        JMLR 17, 2016.

        Examples
        --------
        >>> import fansbench, xarray as xr
        >>> values = (["classifier", "dataset"], [[0.8, 0.7, 0.6], [0.9, 0.8, 0.6]])
        >>> ds = xr.Dataset({"accuracy": values}, {"classifier": ["old", "new"]})
        >>> ds.fans.wins("new").loc["old", ["wins", "ties", "losses", "p"]].tolist()
        [2.0, 1.0, 0.0, 0.5]
        """
        return ranks.wins(self._scores(metric, higher_is_better), a)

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
        if CHOSEN not in self._dataset.coords:
            raise InputError("These results hold no finished cell of a search.")
        chosen = self._dataset[CHOSEN]
        if not chosen.dims:
            chosen = chosen.expand_dims("classifier")
        texts = chosen.to_series()
        texts = texts[texts != ""]
        frame = pd.DataFrame([json.loads(text) for text in texts], texts.index, dtype=object)
        # A chosen None must not become NaN, which stands for a parameter that a search lacks.
        return frame.apply(
            lambda values: values if None in list(values) else values.infer_objects()
        )

    def table(
        self,
        format: str = "table",
        *,
        metric: str = "accuracy",
        compare: tuple[str, str] | None = None,
        predictions: PredictionSource = None,
        of: str = "means",
        journal: bool = False,
        baseline: str | None = None,
        spread: str | None = "sd",
        digits: int | None = None,
        higher_is_better: bool | None = None,
    ) -> str:
        """Lay out the means, a comparison of two methods, the ranks or the data sets.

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
        of : {"means", "ranks", "pairs", "datasets"}, default="means"
            "pairs" has the wins and Wilcoxon's test for every two methods.
        journal : bool, default=False
            Ready to paste: the best in bold, a row of mean ranks, no constant columns, and in
            LaTeX a float with its caption. Tables of other than means always are.
        baseline : str, optional
            Mark the means that differ from this method's at 5%, as `compare` tests them. It
            implies `journal`.
        spread : {"sd", "se", None}, default="sd"
            What stands in brackets.
        digits : int, optional
            Decimals; by default one of a percentage, and three of a fraction.
        higher_is_better : bool, optional
            As for `ranks`.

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
        style = Style(spread, digits, baseline, higher_is_better).checked()
        if of != "datasets" and (compare or not statistics.is_averaged(self._dataset, metric)):
            self._warn_if_not_finite(metric)
        table = build_table(self._dataset, of, metric, style, compare, predictions, journal)
        _warn_left_out(table.left_out)
        return render(table, format)

    def plot(
        self,
        kind: str = "line",
        *,
        metric: str = "accuracy",
        x: str | None = None,
        baseline: str | None = None,
        predictions: PredictionSource = None,
        higher_is_better: bool | None = None,
    ) -> "Figure":
        """Draw the results, with a panel for each value of the dimensions that are not shown.

        Parameters
        ----------
        kind : str, default="line"
            Of a metric: "line", "box", "difference", "time" (against CPU time) or "cd" (the
            critical-difference diagram). Of the predictions: "roc",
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
        higher_is_better : bool, optional
            As for `ranks`.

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
        from .plots import curves, grid  # these import matplotlib
        from .plots.ranks import against_time, critical_difference

        dataset = self._dataset
        if kind in ("line", "box", "difference"):
            self._warn_if_not_finite(metric)
        if kind == "line":
            return grid.plot_means(dataset, metric, x)
        if kind == "box":
            return grid.plot_boxes(dataset, metric)
        if kind == "difference":
            return grid.plot_differences(dataset, metric, x, baseline, predictions)
        if kind in curves.CURVE_KINDS:
            return curves.plot_curves(dataset, curves.CURVE_KINDS[kind], predictions)
        if kind == "confusion":
            return curves.plot_confusion(dataset, predictions)
        if kind == "cd":
            return critical_difference(self._scores(metric, higher_is_better))
        if kind == "time":
            figure, left_out = against_time(dataset, metric, higher_is_better)
            _warn_left_out(left_out)
            return figure
        if kind == "components":
            return grid.plot_components(dataset)
        if kind == "correlations":
            return grid.plot_correlations(dataset)
        kinds = ["line", "box", "difference", *curves.CURVE_KINDS, "confusion", "cd", "time"]
        raise unknown("kind of plot", kind, [*kinds, "components", "correlations"])
