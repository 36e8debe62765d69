"""The methods of `ds.fans` that make tables and figures."""

from typing import TYPE_CHECKING, Any

from ...errors import InputError, unknown
from ...labels import joined
from ..caveats import PREDICTIONS
from ..factors import check_not_empty
from ..kept_predictions import PredictionSource
from ..measures import find_measures
from ..metric_functions import attach_function
from ..repeats import without_repeats
from ..stats import statistics
from ..stats.leaderboard import leaderboard
from ..tables.kinds import KINDS_WITHOUT_METRIC, TableRequest, build_table
from ..tables.rendering import render
from ..tables.summaries import Style
from .base import Accessor, warn_left_out

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_WITH_FACETS = ("line", "box", "difference", "learning-curve")


class Outputs(Accessor):
    def table(
        self,
        format: str = "table",
        *,
        metric: Any = None,
        compare: tuple[str, str] | None = None,
        margin: float | None = None,
        predictions: PredictionSource = None,
        of: str = "means",
        journal: bool = False,
        baseline: str | None = None,
        spread: str | None = "auto",
        digits: int | None = None,
        higher_is_better: bool | None = None,
        positive: Any = None,
    ) -> str:
        """Lay out the means, a comparison of two methods, or another kind of table.

        Parameters
        ----------
        format : {"table", "csv", "markdown", "latex"}, default="table"
            CSV has the Dataset's own numbers. The others are rounded, with accuracies in percent,
            and show a loss such as ``neg_brier_score`` with its own sign and name.
        metric : str or list of str, optional
            A variable of the Dataset; by default the study's primary metric. A list gives one
            table of several measures, with their Monte Carlo errors. Those of the coefficients
            are "bias", "empirical_se", "rmse" and "coverage". A function is taken as in `compare`.
        compare : tuple of two str, optional
            Show the first of these methods minus the second.
        margin, predictions
            As for `compare`.
        of : str, default="means"
            Or "best", "ranks", "leaderboard", "thresholds" or "calibration", for what those
            methods give; "pairs", for the wins and Wilcoxon's test of every two methods; or
            "datasets".
        journal : bool, default=False
            Ready to paste: the best in bold, a row of mean ranks, no constant columns, and in
            LaTeX a float with its caption. Tables of other than means always are.
        baseline : str, optional
            Mark the means that differ from this method's at 5%, as `compare` tests them. It
            implies `journal`. Of the "pairs", keep only this method's, and adjust over those.
        spread : {"auto", "interval", "sd", "se", None}, default="auto"
            What stands in brackets. "auto" is the 95% `interval` on a fixed table or test set, and
            the sd on fresh data.
        digits : int, optional
            Decimals; by default one of a percentage, and three of a fraction.
        higher_is_better : bool, optional
            As for `ranks`.
        positive : optional
            As for `thresholds`.

        Returns
        -------
        str
            A notebook displays the formats "table" and "markdown" as a table.

        Examples
        --------
        >>> import fansbench
        >>> study = fansbench.Study("binary", methods=["Bayes"], repetitions=2)
        >>> print(fansbench.run(study, progress=False).fans.table("csv"))
        classifier,mean,sd,se,median,n
        Bayes,1.0,0.0,0.0,1.0,2
        """
        check_not_empty(self._dataset)
        style = Style(spread, digits, baseline, higher_is_better).checked()
        dataset, metric = attach_function(self._dataset, metric)
        request = TableRequest(of, metric, style, journal, compare, margin, positive, predictions)
        table = build_table(dataset, request)
        if of not in KINDS_WITHOUT_METRIC:
            names = [self._or_primary(metric)] if isinstance(metric, str | None) else metric
            for measure in find_measures(self._dataset, names):
                if measure.is_mean and not statistics.is_averaged(self._dataset, measure.metric):
                    self._warn_if_not_finite(measure.metric)
        warn_left_out(table.left_out)
        return render(table, format)

    def plot(
        self,
        kind: str = "line",
        *,
        metric: Any = None,
        x: str | None = None,
        row: str | None = None,
        col: str | None = None,
        baseline: str | None = None,
        predictions: PredictionSource = None,
        higher_is_better: bool | None = None,
        positive: Any = None,
    ) -> "Figure":
        """Draw the results, with a panel for each value of the factors that are not shown.

        Parameters
        ----------
        kind : str, default="line"
            Of a metric: "line", "box", "difference", "nested-loop", "learning-curve" (against the
            number of training rows), "budget" (against the tuning budget), "time" (against CPU
            time), "cd" (the critical-difference diagram) or "elo" (the leaderboard).
            Of the predictions: "roc", "precision-recall", "calibration", "thresholds" or
            "confusion". Of the data: "components" or "correlations".
        metric : str, optional
            A variable of the Dataset; by default the study's primary metric. For "line" and
            "nested-loop", also "bias", "empirical_se", "rmse" or "coverage" of the coefficients.
            A function is taken as in `compare`.
        x : str, optional
            The factor along the horizontal axis: a dimension, or a parameter of the scenarios. By
            default it is the first with several values. In a nested loop, it is the innermost.
        row, col : str, optional
            The factors of the panels' rows and columns, for "line", "box", "difference" and
            "learning-curve".
        baseline : str, optional
            The method to subtract; by default the first.
        predictions : path or DataFrame, optional
            A run folder, or what `load_predictions` gives. By default the Dataset's own.
        higher_is_better : bool, optional
            As for `ranks`.
        positive : optional
            For "calibration" and "thresholds", as for `thresholds`.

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
        from ..plots import boxes, budgets, curves, data, estimates  # these import matplotlib
        from ..plots.caveats import mark_caveats
        from ..plots.facets import Layout
        from ..plots.learning import plot_learning_curve
        from ..plots.nested_loop import plot_nested_loop
        from ..plots.ranks import against_time, critical_difference, elo_ratings

        dataset, metric = attach_function(self._dataset, metric)
        check_not_empty(dataset)
        metric = self._or_primary(metric)
        layout = Layout(x, row, col)
        if (row or col) and kind not in _WITH_FACETS:
            raise InputError(f"row and col are for {joined(_WITH_FACETS)}, and not for {kind!r}.")
        variables = [] if kind in curves.PREDICTION_PLOTS else [metric]
        if kind in (*_WITH_FACETS, "nested-loop"):
            (measure,) = find_measures(dataset, [metric])
            variables = measure.variables
            if measure.is_mean:
                self._warn_if_not_finite(metric)
            elif kind in ("box", "difference"):
                raise InputError(f'{metric} has no value in each repetition. Plot it as a "line".')
        dataset = without_repeats(dataset, variables, kept=layout)
        if kind == "budget":
            return budgets.plot_budgets(dataset, metric)
        if kind in curves.PREDICTION_PLOTS:
            figure = curves.PREDICTION_PLOTS[kind](dataset, predictions, positive)
            mark_caveats(figure, dataset, [PREDICTIONS])
            return figure
        if kind == "time":
            figure, left_out = against_time(dataset, metric, higher_is_better)
            warn_left_out(left_out)
            return figure
        if kind == "components":
            return data.plot_components(dataset)
        if kind == "correlations":
            return data.plot_correlations(dataset)

        if kind == "line":
            figure = estimates.plot_estimates(dataset, measure, layout, predictions)
        elif kind == "learning-curve":
            figure = plot_learning_curve(dataset, measure, layout, predictions)
        elif kind == "box":
            figure = boxes.plot_boxes(dataset, metric, layout)
        elif kind == "difference":
            figure = estimates.plot_differences(dataset, metric, layout, baseline, predictions)
        elif kind == "nested-loop":
            figure = plot_nested_loop(dataset, measure, x)
        elif kind == "cd":
            figure = critical_difference(self._scores(metric, higher_is_better))
        elif kind == "elo":
            scores = self._scores(metric, higher_is_better)
            figure = elo_ratings(scores, leaderboard(scores, metric))
        else:
            kinds = [*_WITH_FACETS, "nested-loop", "budget", *curves.PREDICTION_PLOTS, "cd", "time"]
            raise unknown("kind of plot", kind, [*kinds, "elo", "components", "correlations"])
        mark_caveats(figure, dataset, [metric])
        return figure
