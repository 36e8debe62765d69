"""Checks a data set's resampling on its first draw, before the run."""

from collections.abc import Iterator

import numpy as np

from ...errors import InputError
from ...labels import list_counts
from ...methods.preparation.inner_folds import parts_without_groups
from ...resampling.schemes import scheme_named
from ...study.data.sources import FixedSource
from ...study.design.design import Design
from ...study.design.settings import DataPoint, Draw
from ...study.design.validation import TRAIN_FRACTION


def check_resampling(design: Design, point: DataPoint, draw: Draw) -> None:
    """Refuse cv or a test set that cannot work in this study."""
    if _is_hold_out(point, draw):
        return
    if "train_fraction" in design.grid_names:
        name = point.dataset or point.source.name
        raise InputError(
            f"{name} has cv or a test set, so the grid cannot vary its train_fraction."
        )
    cv = point.resampling.cv
    is_splitter = not isinstance(cv, int | None)
    if is_splitter and not _has_same_splits(draw, point.draw_anew(design.seed)):
        raise InputError(
            f"{type(cv).__name__} gave different folds for the same seed, so methods would not see "
            "the same rows. Let it draw only from its random_state, or from numpy.random."
        )


def resampling_warnings(design: Design, point: DataPoint, draw: Draw) -> Iterator[str]:
    """Give the warnings about resampling that may not be what the user meant."""
    cv = point.resampling.cv
    has_groups = draw.table.groups is not None
    is_hold_out = _is_hold_out(point, draw)
    if has_groups:
        for label, learner in design.methods.items():
            for inner in parts_without_groups(label, learner.estimator):
                yield f"The folds of the {inner} within {label!r} cannot keep groups apart."
    if is_hold_out and design.repetitions == 1 and not design.repetitions_given:
        yield "It gets one hold-out, as cv or a test set makes repetitions default to 1."
    if not is_hold_out and design.train_fraction != TRAIN_FRACTION:
        yield "It has cv or a test set, so train_fraction does not apply."
    if has_groups or not is_hold_out:
        yield from _untested_classes(draw, rounds=getattr(cv, "n_repeats", 1))
    repeats_cv = cv is not None and design.repetitions > 1 and isinstance(point.source, FixedSource)
    if repeats_cv and _has_same_splits(draw, point.draw_anew(design.seed, 1)):
        yield (
            "Every repetition has the same splits, so only the methods' seeds differ. To shuffle "
            "anew, give cv a number, or a shuffling splitter without a random_state."
        )


def _is_hold_out(point: DataPoint, draw: Draw) -> bool:
    return point.resampling.cv is None and draw.table.test_from is None


def _has_same_splits(first: Draw, second: Draw) -> bool:
    return first.splits.digest() == second.splits.digest()


def _untested_classes(draw: Draw, rounds: int) -> Iterator[str]:
    splits = draw.splits
    scheme = scheme_named(splits.scheme)
    if scheme.pools_folds:
        return
    y = draw.table.y
    labels, counts = np.unique(y, return_counts=True)
    classes_tested = [len(np.unique(y[splits[fold].test])) for fold in range(len(splits))]
    n_lacking = sum(n_classes < len(labels) for n_classes in classes_tested)
    if not n_lacking:
        return
    message = (
        f"{n_lacking:,} of {len(splits):,} test set(s) in a repetition lack a class. There, "
        "balanced accuracy, F1 and AUC are biased or undefined, and so are their means. Use "
        "fewer folds, or pool the folds from load_predictions."
    )
    folds = len(splits) // rounds
    is_small = counts < folds
    if scheme.is_partition and is_small.any():
        small = list_counts(labels[is_small], counts[is_small])
        message += f" These classes have fewer rows than the {folds} folds: {small}."
    yield message
