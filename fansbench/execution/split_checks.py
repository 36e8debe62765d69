"""What is refused or doubted about a data set's resampling, from its first draw."""

from collections.abc import Iterator

import numpy as np

from ..errors import InputError
from ..labels import SCHEME, list_counts
from ..methods.inner_folds import unreachable
from ..resampling.schemes import K_FOLD, LEAVE_ONE_OUT, SAME_K_FOLD
from ..study.design import Design
from ..study.settings import DataPoint, Draw
from ..study.sources import FixedSource
from ..study.validation import TRAIN_FRACTION


def check_resampling(design: Design, point: DataPoint, draw: Draw) -> None:
    name, cv = point.dataset or point.source.name, point.resampling.cv
    if cv is None and draw.table.test_from is None:
        return
    if SCHEME in (*design.grid, *design.metrics):
        raise InputError(
            f"The results of this study have a coordinate {SCHEME!r}. Rename your own."
        )
    if "train_fraction" in design.grid:
        raise InputError(
            f"{name} has cv or a test set, so the grid cannot vary its train_fraction."
        )
    if cv is not None and draw.splits.digest() != point.checked_draw(design.seed).splits.digest():
        raise InputError(
            f"{type(cv).__name__} gave different folds for the same seed, so methods would not see "
            "the same rows. Let it draw only from its random_state, or from numpy.random."
        )


def resampling_doubts(design: Design, point: DataPoint, draw: Draw) -> Iterator[str]:
    table, cv = draw.table, point.resampling.cv
    for label, learner in design.methods.items() if table.groups is not None else ():
        for inner in unreachable(label, learner.estimator):
            yield f"The folds of the {inner} within {label!r} cannot keep groups apart."
    if is_hold_out := cv is None and table.test_from is None:
        if design.repetitions == 1 and not design.repetitions_given:
            yield "It gets one hold-out, as cv or a test set makes repetitions default to 1."
    elif design.train_fraction != TRAIN_FRACTION:
        yield "It has cv or a test set, so train_fraction does not apply."
    if (not is_hold_out or table.groups is not None) and draw.splits.scheme != LEAVE_ONE_OUT:
        yield from _untested_classes(draw, getattr(cv, "n_repeats", 1))
    repeated = cv is not None and design.repetitions > 1 and isinstance(point.source, FixedSource)
    if repeated and draw.splits.digest() == point.checked_draw(design.seed, 1).splits.digest():
        yield (
            "Every repetition has the same splits, so only the methods' seeds differ. To shuffle "
            "anew, give cv a number, or a shuffling splitter without a random_state."
        )


def _untested_classes(draw: Draw, rounds: int) -> Iterator[str]:
    splits, y = draw.splits, draw.table.y
    (labels, counts), folds = np.unique(y, return_counts=True), len(splits) // rounds
    small = (counts < folds) & (splits.scheme in (K_FOLD, SAME_K_FOLD))
    listed = list_counts(labels[small], counts[small])
    rare = f" These classes have fewer rows than the {folds} folds: {listed}."
    tested = (len(np.unique(y[splits[fold].test])) for fold in range(len(splits)))
    if lacking := sum(each < len(labels) for each in tested):
        yield (
            f"{lacking:,} of {len(splits):,} test set(s) in a repetition lack a class. There, "
            "balanced accuracy, F1 and AUC are biased or undefined, and so are their means. Use "
            "fewer folds, or pool the folds from load_predictions."
            f"{rare * bool(small.any())}"
        )
