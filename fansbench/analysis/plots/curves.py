"""Figures of the kept predictions: ROC, precision-recall, calibration and confusion."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...errors import InputError
from ...figures import literal, look, panels
from ...labels import describe_point, find_class
from ...metrics.prediction import Tested, pooled
from ..kept import Given, PredictionsOf
from ..stats.statistics import Doubles, data_label, study_of
from .grid import MAX_PANELS, facets, legend, methods_of, points_of

_STEPS, _BINS = np.linspace(0, 1, 201), 10

Curve = tuple[Doubles, Doubles] | None


def as_test_sets(repetitions: list[list[Tested]]) -> list[Tested]:
    """A fold of one class has no curve, so a repetition with such a fold is pooled."""
    sets = []
    for folds in filter(None, repetitions):
        has_pure_fold = any((each.y == each.y[0]).all() for each in folds)
        sets += [pooled(folds)] if has_pure_fold else folds
    return sets


@dataclass
class Answers:
    """Those of one method at one point."""

    sets: list[Tested]
    positive: Any

    @cached_property
    def called(self) -> list[tuple[Doubles, Doubles]]:
        return list(_called(self.sets, self.positive))


def _one_against_rest(tested: Tested, positive: Any) -> tuple[Any, Doubles]:
    """Classes by rows: whether a row is of a class, and its score. Of two, only the positive."""
    classes, scores = tested.prediction.classes, np.asarray(tested.prediction.scores).T
    chosen = classes == find_class(classes, positive) if len(classes) == 2 else slice(None)
    return classes[chosen][:, None] == tested.y, scores[chosen]


def _called(sets: list[Tested], positive: Any) -> Iterator[tuple[Doubles, Doubles]]:
    """The true and false positives as the threshold falls, for each test set and class.

    All classes of a set are taken at once, as scikit-learn's functions would take most of a report.
    """
    for tested in (each for each in sets if each.prediction.scores is not None):
        y, scores = _one_against_rest(tested, positive)
        order, classes = np.argsort(-scores), np.arange(len(y))[:, None]
        true, ordered = np.cumsum(y[classes, order], axis=1), scores[classes, order]
        false, ends = np.arange(1, y.shape[1] + 1) - true, np.ones(y.shape, bool)
        ends[:, :-1] = ordered[:, 1:] != ordered[:, :-1]
        for j in np.flatnonzero(true[:, -1] * false[:, -1]):
            yield true[j][ends[j]], false[j][ends[j]]


def _roc(answers: Answers) -> Curve:
    heights = [
        np.interp(_STEPS, _from_zero(false / false[-1]), _from_zero(true / true[-1]))
        for true, false in answers.called
    ]
    return (_from_zero(_STEPS), _from_zero(np.mean(heights, axis=0))) if heights else None


def _from_zero(values: Doubles) -> Doubles:
    return np.concatenate([[0.0], values])


def _precision_recall(answers: Answers) -> Curve:
    """At the highest threshold that reaches each recall, as average precision has it."""
    heights = [
        (true / (true + false))[(true / true[-1]).searchsorted(_STEPS - 1e-12)]
        for true, false in answers.called
    ]
    return (_STEPS, np.mean(heights, axis=0)) if heights else None


def _calibration(answers: Answers) -> Curve:
    with_chances = (each for each in answers.sets if each.prediction.probabilities is not None)
    if not (problems := [_one_against_rest(each, answers.positive) for each in with_chances]):
        return None
    y, chances = (np.concatenate(each, axis=None) for each in zip(*problems, strict=True))
    bins = np.clip((chances * _BINS).astype(int), 0, _BINS - 1)
    counts, said, found = (np.bincount(bins, each) for each in (None, chances, y))
    return said[counts > 0] / counts[counts > 0], found[counts > 0] / counts[counts > 0]


KINDS = {
    "roc": (_roc, "false positive rate", "true positive rate"),
    "precision-recall": (_precision_recall, "recall", "precision"),
    "calibration": (_calibration, "predicted probability", "observed share"),
}


def positive_of(dataset: xr.Dataset, at: dict[str, Any]) -> Any:
    return study_of(dataset).get("data", {}).get(data_label(dataset, at), {}).get("positive")


def subject(tested: Tested, positive: Any) -> str:
    classes = tested.prediction.classes
    if len(classes) != 2:
        return "all classes"
    label = str(find_class(classes, positive))
    return f"class {label if label[-1:].isalnum() else repr(label)}"


def curves(dataset: xr.Dataset, kind: str, predictions: Given) -> Figure:
    (curve_of, x_name, y_name), kept = KINDS[kind], PredictionsOf(dataset, predictions)
    (figure, parts), handles = facets(dataset, None), {}
    for (axis, _), at in zip(parts, points_of(dataset, None), strict=True):
        positive, about = positive_of(dataset, at), ""
        for k, label in enumerate(methods_of(dataset)):
            sets = as_test_sets(kept.at({"classifier": label, **at}))
            if curve := curve_of(Answers(sets, positive)):
                style = look(k) | ({"ms": 3} if kind == "calibration" else {"marker": ""})
                (handles[label],), about = axis.plot(*curve, **style), subject(sets[0], positive)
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
        if sets := as_test_sets(kept.at(place)):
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
