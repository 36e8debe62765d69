"""What a column must be like to hold the classes."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..errors import InputError
from ..labels import list_some

RARE = 3  # a class of fewer rows
MAX_CLASSES = 100
TARGET_NAMES = ("class", "label", "target")
_MANY_RARE_NUMBERS = 10


def why_no_target(y: pd.Series) -> str | None:
    counts = (counts := y.value_counts(sort=False))[counts > 0]
    labels = counts.index.tolist() if y.dtype == "category" else counts.index.infer_objects()
    return _obstacle(np.asarray(labels), counts.to_numpy(int), y.dtype == "category")


def _obstacle(labels: NDArray[Any], counts: NDArray[np.intp], declared: bool) -> str | None:
    numeric = labels.dtype.kind in "iuf" and not declared
    many = f"has {len(labels):,} distinct values in {counts.sum():,} rows"
    if labels.dtype.kind == "f" and not declared and len(fractions := labels[labels % 1 != 0]):
        return f"is continuous, with values such as {fractions[0]}"
    if numeric and (len(labels) > MAX_CLASSES or np.sum(counts < RARE) > _MANY_RARE_NUMBERS):
        return f"{many}, so it looks continuous, or like an id"
    if len(labels) < 2:
        return "has fewer than two classes"
    if counts.max() < 2:
        return f"{many}, like an id"
    return f"{many}, and the limit is {MAX_CLASSES} classes" if len(labels) > MAX_CLASSES else None


def _refuse(name: Any, obstacle: str | None) -> None:
    if obstacle:
        other = ", or name it in --text if these are classes" * ("continuous" in obstacle)
        raise InputError(
            f"The target {name!r} {obstacle}. Choose the column of classes with --target{other}."
        )


def check_target(y: pd.Series) -> None:
    _refuse(y.name, why_no_target(y))


def checked_array(y: NDArray[Any]) -> NDArray[Any]:
    _refuse("y", _obstacle(*np.unique(y, return_counts=True), declared=False))
    return y.copy()


def checked_classes(y: pd.Series) -> NDArray[Any]:
    """`y` has no gaps."""
    codes, distinct = pd.factorize(y)
    labels = np.asarray(distinct.tolist())
    declared = y.dtype == "category" and not (labels.dtype.kind == "f" and (labels % 1).any())
    _refuse(y.name, _obstacle(labels, np.bincount(codes), declared))
    return np.asarray((labels.astype(np.int64) if labels.dtype.kind == "f" else labels)[codes])


def unlabelled_notes(y: pd.Series) -> list[str]:
    """The index numbers the rows."""
    rows = list(y.index[y.isna()])
    note = f"Dropped {len(rows):,} row(s) without a class: {list_some(rows)}."
    return [f"{note} If NA or none is a class, name the target in --text."] if rows else []
