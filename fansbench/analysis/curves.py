"""Figures of the kept predictions: ROC, precision-recall, calibration and confusion."""

import json
from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.metrics import precision_recall_curve, roc_curve

from ..errors import InputError
from ..figures import literal, panels
from ..labels import describe_point
from ..scoring.metric import find_class
from ..scoring.prediction import Tested, pooled
from .kept import Given, PredictionsOf
from .plots import MAX_PANELS, facets, legend, methods_of, points_of
from .row_tests import data_label
from .statistics import Doubles

_STEPS, _BINS = np.linspace(0, 1, 201), 10

Curve = tuple[Doubles, Doubles] | None


def _test_sets(kept: PredictionsOf, place: dict[str, Any]) -> list[Tested]:
    """A fold of one class has no curve, so a repetition with such a fold is pooled."""
    sets = []
    for folds in filter(None, kept.at(place)):
        has_pure_fold = any((each.y == each.y[0]).all() for each in folds)
        sets += [pooled(folds)] if has_pure_fold else folds
    return sets


def _one_against_rest(tested: Tested, positive: Any) -> list[tuple[Any, Doubles]]:
    """Whether each row is of a class, and its score: for the positive class, or each of many."""
    classes, scores = tested.prediction.classes, tested.prediction.scores
    chosen = [find_class(classes, positive)] if len(classes) == 2 else classes.tolist()
    pairs = [] if scores is None else zip(classes.tolist(), scores.T, strict=True)
    return [(tested.y == label, column) for label, column in pairs if label in chosen]


def _averaged(
    height: Callable[[Any, Doubles], Doubles], sets: list[Tested], positive: Any
) -> Curve:
    problems = (each for tested in sets for each in _one_against_rest(tested, positive))
    heights = [height(y, scores) for y, scores in problems if y.any() and not y.all()]
    return (_STEPS, np.mean(heights, axis=0)) if heights else None


def _roc(sets: list[Tested], positive: Any) -> Curve:
    curve = _averaged(lambda y, s: np.interp(_STEPS, *roc_curve(y, s)[:2]), sets, positive)
    return curve and (np.r_[0, curve[0]], np.r_[0, curve[1]])


def _precision_recall(sets: list[Tested], positive: Any) -> Curve:
    def height(y: Any, scores: Doubles) -> Doubles:
        """At the highest threshold that reaches each recall, as average precision has it."""
        precision, recall = (each[-2::-1] for each in precision_recall_curve(y, scores)[:2])
        return np.asarray(precision[np.searchsorted(recall, _STEPS - 1e-12)])

    return _averaged(height, sets, positive)


def _calibration(sets: list[Tested], positive: Any) -> Curve:
    with_chances = (each for each in sets if each.prediction.probabilities is not None)
    if not (problems := [each for t in with_chances for each in _one_against_rest(t, positive)]):
        return None
    y, chances = (np.concatenate(each) for each in zip(*problems, strict=True))
    bins = np.clip((chances * _BINS).astype(int), 0, _BINS - 1)
    counts, said, found = (np.bincount(bins, each) for each in (None, chances, y))
    return said[counts > 0] / counts[counts > 0], found[counts > 0] / counts[counts > 0]


_KINDS = {
    "roc": (_roc, "false positive rate", "true positive rate"),
    "precision-recall": (_precision_recall, "recall", "precision"),
    "calibration": (_calibration, "predicted probability", "observed share"),
}


def curves(dataset: xr.Dataset, kind: str, predictions: Given) -> Figure:
    (curve_of, x_name, y_name), kept = _KINDS[kind], PredictionsOf(dataset, predictions)
    data, handles = json.loads(dataset.attrs.get("study", "{}")).get("data", {}), {}
    figure, parts = facets(dataset, None)
    for (axis, _), at in zip(parts, points_of(dataset, None), strict=True):
        positive, about = data.get(data_label(dataset, at), {}).get("positive"), ""
        for k, label in enumerate(methods_of(dataset)):
            sets = _test_sets(kept, {"classifier": label, **at})
            if curve := curve_of(sets, positive):
                style = f"C{k % 10}-" + "o" * (kind == "calibration")
                (handles[label],) = axis.plot(*curve, style, lw=1.4, ms=3)
                classes = sets[0].prediction.classes
                about = (
                    f"class {find_class(classes, positive)}" if len(classes) == 2 else "all classes"
                )
        if kind != "precision-recall":
            axis.axline((0, 0), slope=1, color="0.6", lw=0.8, zorder=1)
        axis.set(xlabel=literal(f"{x_name} ({about})"), xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    if not handles:
        needed = "probabilities" if kind == "calibration" else "probabilities or decision values"
        raise InputError(f"No finished cell has {needed}, and two classes among its test rows.")
    legend(figure, list(handles.values()), list(handles))
    figure.supylabel(y_name, fontsize="medium")
    return figure


def confusion(dataset: xr.Dataset, predictions: Given) -> Figure:
    places = [
        {"classifier": m, **at} for at, m in product(points_of(dataset, None), methods_of(dataset))
    ]
    if len(places) > MAX_PANELS:
        raise InputError(
            f"That is {len(places)} panels, and {MAX_PANELS} fit. Narrow it with .sel()."
        )
    kept, (figure, axes) = PredictionsOf(dataset, predictions), panels(len(places))
    for axis, place in zip(axes, places, strict=True):
        title = describe_point(place).removeprefix("classifier=")
        axis.set_title(literal(title), fontsize="medium")
        if sets := _test_sets(kept, place):
            _draw_confusion(axis, sets)
    figure.supxlabel("predicted class, in % of each true class", fontsize="medium")
    figure.supylabel("true class", fontsize="medium")
    return figure


def _draw_confusion(axis: Axes, sets: list[Tested]) -> None:
    both = [
        np.concatenate([t.y for t in sets]),
        np.concatenate([t.prediction.labels for t in sets]),
    ]
    classes, codes = np.unique(both, return_inverse=True)
    counts = np.zeros((len(classes), len(classes)))
    np.add.at(counts, tuple(codes.reshape(2, -1)), 1)
    shares = 100 * counts / np.maximum(1, counts.sum(axis=1, keepdims=True))
    axis.grid(False)
    axis.imshow(shares, cmap="Blues", vmin=0, vmax=100)
    names = [literal(each) for each in classes]
    axis.set_xticks(range(len(names)), names, rotation=90 * (len("".join(names)) > 20))
    axis.set_yticks(range(len(names)), names)
    for (i, j), share in np.ndenumerate(shares) if len(classes) <= 10 else ():
        colour = "white" if share > 55 else "black"
        axis.text(j, i, f"{share:.0f}", ha="center", va="center", color=colour, fontsize="small")
