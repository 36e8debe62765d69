"""The methods of `ds.fans` that answer for each data set and point of the grid."""

import json
from typing import Any

import pandas as pd
import xarray as xr

from ...errors import InputError
from ...labels import CHOSEN
from ...metrics.names import SIGNED_ERROR
from ..kept_predictions import PredictionSource
from ..metric_functions import attach_function
from ..stats import choosing, comparison, intervals, statistics
from ..stats.performance import performance
from ..stats.scores import direction
from ..tables.floor import with_named
from ..trials import list_trials
from .base import Accessor


class Estimates(Accessor):
    def _with_metric(self, metric: Any) -> tuple[xr.Dataset, str]:
        """Name a metric, and attach it if it is a function or `{name: function}`."""
        dataset, name = attach_function(self._dataset, metric)
        return dataset, self._or_primary(name)

    def summary(self, metric: str | None = None) -> pd.DataFrame:
        """Summarise a metric over the finished repetitions.

        Parameters
        ----------
        metric : str, optional
            A variable of the Dataset; by default the study's primary metric.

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
        metric = self._or_primary(metric)
        self._warn_if_not_finite(metric)
        self._warn_of_caveats(metric)
        return statistics.summary(self._dataset, metric).rename_axis(columns=metric)

    def performance(self, metric: str = SIGNED_ERROR) -> pd.DataFrame:
        """Give the bias, empirical standard error, RMSE and coverage of each coefficient.

        Parameters
        ----------
        metric : str, optional
            A variable that holds estimates minus true values; by default that of the metric
            "coefficient_error".

        Returns
        -------
        DataFrame
            A row for each method, point of the grid and coefficient, with ``bias``,
            ``empirical_se``, ``rmse`` and ``coverage``. The Monte Carlo error of each is in a
            column such as ``bias_se``, and ``n`` counts the repetitions with an estimate.
            ``coverage_n`` counts those with an interval.

        References
        ----------
        Morris, White and Crowther, "Using simulation studies to evaluate statistical methods",
        Statistics in Medicine 38, 2019.

        Examples
        --------
        >>> import fansbench
        >>> options = dict(grid={"p": [2]}, metrics="coefficient_error", repetitions=3)
        >>> study = fansbench.Study("example1", methods="logistic", **options)
        >>> fansbench.run(study, progress=False).fans.performance().index.levels[-1].tolist()
        ['intercept', 'x0', 'x1']
        """
        return performance(self._dataset, metric).rename_axis(columns=metric)

    def interval(
        self, metric: Any = None, *, confidence: float = 0.95, predictions: PredictionSource = None
    ) -> pd.DataFrame:
        """Give an interval for each method's score on new data.

        On a fixed table it allows for the chance in the table's rows, which more repetitions
        cannot shrink and the ``se`` of `summary` leaves out.

        Parameters
        ----------
        metric, confidence, predictions
            As for `compare`.

        Returns
        -------
        DataFrame
            A row for each method and point of the grid, with the ``mean``, its interval from
            ``low`` to ``high``, and the ``method`` of that interval, or why there is none.

        Examples
        --------
        >>> import fansbench
        >>> ds = fansbench.run(fansbench.Study("binary", methods="knn", cv=3), progress=False)
        >>> list(ds.fans.interval())
        ['mean', 'low', 'high', 'method']
        """
        dataset, metric = self._with_metric(metric)
        self._warn_if_not_finite(metric)
        self._warn_of_caveats(metric)
        frame = intervals.interval(dataset, metric, confidence, predictions)
        self._warn_of_failures()
        return frame.rename_axis(columns=metric)

    def compare(
        self,
        a: str,
        b: str,
        *,
        metric: Any = None,
        confidence: float = 0.95,
        margin: float | None = None,
        predictions: PredictionSource = None,
    ) -> pd.DataFrame:
        """Test `a` minus `b` over the repetitions that both finished, at each point of the grid.

        Parameters
        ----------
        a, b : str
            Labels of methods, in any letter case, or "majority".
        metric : str, callable or dict, optional
            A variable of the Dataset; by default the study's primary metric. For a test over rows
            by a metric of your own on a loaded folder, give its function, or ``{name: function}``.
        confidence : float, default=0.95
            The level of the interval.
        margin : float, optional
            The largest difference that does not matter, such as 0.01 for one point of accuracy.
            It adds the column ``equivalent``: whether the difference is shown to be smaller.
        predictions : path or DataFrame, optional
            A run folder, or what `load_predictions` gives. By default the Dataset's own.

        Returns
        -------
        DataFrame
            The mean ``difference``, its interval from ``low`` to ``high``, ``p``, ``n`` and the
            ``test``, which follows from the resampling, or why there is none.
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
        dataset, metric = self._with_metric(metric)
        self._warn_if_not_finite(metric)
        dataset = with_named(dataset, a, b)
        frame = comparison.compare(dataset, a, b, metric, confidence, predictions, margin)
        self._warn_of_failures(a, b)
        self._warn_of_caveats(metric, a, b)
        return frame.rename_axis(columns=metric)

    def best(
        self,
        metric: Any = None,
        *,
        higher_is_better: bool | None = None,
        confidence: float = 0.95,
        predictions: PredictionSource = None,
    ) -> pd.DataFrame:
        """Say which methods could be the best, and correct the winner's score for being picked.

        The methods compete at every value of their own parameters. Each data set, and each value
        of a parameter of the data, has its own winner.

        Parameters
        ----------
        metric, confidence, predictions
            As for `compare`.
        higher_is_better : bool, optional
            Needed for a metric of your own.

        Returns
        -------
        DataFrame
            A row for each method and point of the grid, with the ``mean`` and ``could_be_best``,
            which is false unless the method beats `majority`. Only the winner has a ``corrected``
            score.

        Examples
        --------
        >>> import fansbench
        >>> study = fansbench.Study("binary", methods=["Bayes", "knn"], repetitions=3)
        >>> bool(fansbench.run(study, progress=False).fans.best().loc["Bayes", "could_be_best"])
        True
        """
        dataset, metric = self._with_metric(metric)
        self._warn_if_not_finite(metric)
        higher_is_better = direction(dataset, metric, higher_is_better)
        self._warn_of_caveats(metric)
        frame = choosing.best(dataset, metric, higher_is_better, confidence, predictions)
        return frame.rename_axis(columns=metric)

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

    def trials(self) -> pd.DataFrame:
        """List every candidate that the searches among the methods tried.

        Returns
        -------
        DataFrame
            A row for each ``candidate`` in each finished cell of a search: its ``inner_score``,
            of which higher is better, whether it was ``chosen``, and its parameters.

        Examples
        --------
        >>> import fansbench
        >>> study = fansbench.Study("binary", methods="knn-tuned", grid={"budget": 3}, cv=2)
        >>> len(fansbench.run(study, progress=False).fans.trials())
        6
        """
        return list_trials(self._dataset)
