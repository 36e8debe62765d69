"""Figures of the kept predictions: ROC, precision-recall and confusion, and all by name."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...errors import InputError
from ...figures import literal, method_style, panels
from ...labels import describe_point, find_class
from ...metrics.prediction import LabelledPrediction, pooled
from ..kept_predictions import KeptPredictions, PredictionSource
from ..stats.calibration import bins
from ..stats.outcomes import describe_class, outcomes_of, positive_class
from ..stats.statistics import Doubles
from .grid import add_legend, check_panel_count, methods_of, panel_points, titled_panels
from .probabilities import (
    draw_diagonal,
    fit_to_probabilities,
    plot_calibration,
    plot_thresholds,
)

_STEPS = np.linspace(0, 1, 201)  # where the curves of test sets are averaged


class Curve(NamedTuple):
    x: Doubles
    y: Doubles


class _Positives(NamedTuple):
    """The numbers of true and false positives as the threshold falls."""

    true: Doubles
    false: Doubles


class MethodCurves:
    """The curves of one method at one point. Each is None if the predictions allow none."""

    def __init__(self, repetitions: list[list[LabelledPrediction]], positive: Any) -> None:
        self.test_sets = _test_sets(repetitions)
        self._positive = positive

    def roc(self) -> Curve | None:
        if not self._positives:
            return None
        heights = [
            np.interp(_STEPS, _from_zero(false / false[-1]), _from_zero(true / true[-1]))
            for true, false in self._positives
        ]
        return Curve(_from_zero(_STEPS), _from_zero(np.mean(heights, axis=0)))

    def precision_recall(self) -> Curve | None:
        if not self._positives:
            return None
        heights = []
        for true, false in self._positives:
            precision = true / (true + false)
            recall = true / true[-1]
            # Take the highest threshold that reaches each recall, as average precision does.
            heights.append(precision[recall.searchsorted(_STEPS - 1e-12)])
        return Curve(_STEPS, np.mean(heights, axis=0))

    def calibration(self) -> Curve | None:
        outcomes = outcomes_of([self.test_sets], self._positive)
        if outcomes is None:
            return None
        means = [(part.probabilities.mean(), part.happened.mean()) for part in bins(outcomes)]
        return Curve(*np.transpose(means))

    def describe_classes(self) -> str:
        """Name the class that the curves are about."""
        classes = self.test_sets[0].prediction.classes
        if len(classes) != 2:
            return "all classes"
        return describe_class(find_class(classes, self._positive))

    @cached_property
    def _positives(self) -> list[_Positives]:
        """The counts for each test set and class."""
        # All classes are taken at once, as scikit-learn's functions would take most of a report.
        counts = []
        for tested in self.test_sets:
            if tested.prediction.scores is None:
                continue
            is_member, scores = self._one_against_rest(tested)
            order = np.argsort(-scores)
            classes = np.arange(len(scores))[:, None]
            true = np.cumsum(is_member[classes, order], axis=1)
            false = np.arange(1, scores.shape[1] + 1) - true
            sorted_scores = scores[classes, order]
            ends_tie = np.ones(scores.shape, bool)
            ends_tie[:, :-1] = sorted_scores[:, 1:] != sorted_scores[:, :-1]
            has_both_outcomes = (true[:, -1] > 0) & (false[:, -1] > 0)
            for i in np.flatnonzero(has_both_outcomes):
                counts.append(_Positives(true[i][ends_tie[i]], false[i][ends_tie[i]]))
        return counts

    def _one_against_rest(self, tested: LabelledPrediction) -> tuple[Any, Doubles]:
        """Return whether each row is of a class, and its score, both as classes by rows.

        Of two classes, only the positive one is returned.
        """
        classes = tested.prediction.classes
        scores = np.asarray(tested.prediction.scores).T
        if len(classes) == 2:
            is_positive = classes == find_class(classes, self._positive)
            classes = classes[is_positive]
            scores = scores[is_positive]
        return classes[:, None] == tested.y, scores


def _test_sets(repetitions: list[list[LabelledPrediction]]) -> list[LabelledPrediction]:
    """List the folds, but pool a repetition that has a fold of one class, which has no curve."""
    test_sets = []
    for folds in repetitions:
        if any((fold.y == fold.y[0]).all() for fold in folds):
            test_sets.append(pooled(folds))
        else:
            test_sets += folds
    return test_sets


def _from_zero(values: Doubles) -> Doubles:
    return np.concatenate([[0.0], values])


class CurveKind(NamedTuple):
    """How a kind of curve is computed and drawn."""

    compute: Callable[[MethodCurves], Curve | None]
    x_label: str
    y_label: str
    has_diagonal: bool = True
    has_bins: bool = False

    def draw(self, axis: Axes, curves: list[Curve | None]) -> dict[int, Any]:
        """Draw a curve for each method that has one, and return the lines by its position."""
        lines = {}
        for position, curve in enumerate(curves):
            if curve is not None:
                style = method_style(position, markersize=3)
                if not self.has_bins:
                    style["marker"] = ""
                lines[position] = axis.plot(curve.x, curve.y, **style)[0]
        axis.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
        if self.has_bins and lines:
            fit_to_probabilities(
                axis, float(np.mean([curve.y.mean() for curve in curves if curve]))
            )
        if self.has_diagonal:
            draw_diagonal(axis)
        return lines


CURVE_KINDS = {
    "roc": CurveKind(MethodCurves.roc, "false positive rate", "true positive rate"),
    "precision-recall": CurveKind(
        MethodCurves.precision_recall, "recall", "precision", has_diagonal=False
    ),
    "calibration": CurveKind(
        MethodCurves.calibration,
        "predicted probability",
        "observed share",
        has_bins=True,
    ),
}


def plot_curves(
    kind: CurveKind, dataset: xr.Dataset, predictions: PredictionSource, positive: Any
) -> Figure:
    """Draw one kind of curve for every method."""
    kept = KeptPredictions(dataset, predictions)
    methods = methods_of(dataset)
    points = panel_points(dataset)
    figure = titled_panels(points)
    handles = {}
    for axis, point in zip(figure.axes, points, strict=True):
        label = positive_class(dataset, point) if positive is None else positive
        places = [{"classifier": method, **point} for method in methods]
        sources = [MethodCurves(kept.at(place), label) for place in places]
        lines = kind.draw(axis, [kind.compute(source) for source in sources])
        handles.update(lines)
        classes = sources[max(lines)].describe_classes() if lines else ""
        axis.set_xlabel(literal(f"{kind.x_label} ({classes})"))
    if not handles:
        raise InputError(
            "No finished cell has probabilities or decision values, and two classes among its "
            "test rows."
        )
    add_legend(figure, handles.values(), [methods[position] for position in handles])
    figure.supylabel(kind.y_label, fontsize="medium")
    return figure


def plot_confusion(dataset: xr.Dataset, predictions: PredictionSource) -> Figure:
    """Draw a confusion matrix for each method at each point."""
    places = []
    for point in panel_points(dataset):
        places += [{"classifier": method, **point} for method in methods_of(dataset)]
    check_panel_count(len(places))
    kept = KeptPredictions(dataset, predictions)
    figure, axes = panels(len(places))
    for axis, place in zip(axes, places, strict=True):
        title = describe_point(place).removeprefix("classifier=")
        axis.set_title(literal(title), fontsize="medium")
        test_sets = _test_sets(kept.at(place))
        if test_sets:
            _draw_confusion(axis, test_sets)
    figure.supxlabel("predicted class, in % of each true class", fontsize="medium")
    figure.supylabel("true class", fontsize="medium")
    return figure


def _draw_confusion(axis: Axes, test_sets: list[LabelledPrediction]) -> None:
    true = np.concatenate([tested.y for tested in test_sets])
    predicted = np.concatenate([tested.prediction.labels for tested in test_sets])
    classes, codes = np.unique([true, predicted], return_inverse=True)
    counts = np.zeros((len(classes), len(classes)))
    np.add.at(counts, tuple(codes.reshape(2, -1)), 1)
    shares = 100 * counts / np.maximum(1, counts.sum(axis=1, keepdims=True))

    axis.grid(False)
    axis.imshow(shares, cmap="Blues", vmin=0, vmax=100)
    names = [literal(label) for label in classes]
    rotation = 90 if len("".join(names)) > 20 else 0
    axis.set_xticks(range(len(names)), names, rotation=rotation)
    axis.set_yticks(range(len(names)), names)
    if len(classes) <= 10:
        for (row, column), share in np.ndenumerate(shares):
            colour = "white" if share > 55 else "black"
            text = f"{share:.0f}"
            axis.text(column, row, text, ha="center", va="center", color=colour, fontsize="small")


# Each takes the Dataset, the source of its predictions, and a class to set against the rest.
PREDICTION_PLOTS: dict[str, Callable[[xr.Dataset, PredictionSource, Any], Figure]] = {
    "roc": partial(plot_curves, CURVE_KINDS["roc"]),
    "precision-recall": partial(plot_curves, CURVE_KINDS["precision-recall"]),
    "calibration": plot_calibration,
    "thresholds": plot_thresholds,
    "confusion": lambda dataset, source, _: plot_confusion(dataset, source),
}
