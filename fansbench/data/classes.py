"""Checks that a column can hold the classes, and picks rows by their class.

A row is left out by taking its class away, so that the others keep their positions as read.
"""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..errors import InputError
from ..labels import list_counts, list_some

RARE = 3  # a class of fewer rows is rare
MAX_CLASSES = 100
TARGET_NAMES = ("class", "label", "target")
_MANY_RARE_NUMBERS = 10


def check_classes(
    name: Any, labels: NDArray[Any], counts: NDArray[np.intp], is_categorical: bool = False
) -> None:
    """Refuse a target whose distinct values, with these counts, can hardly be classes."""
    is_numeric = labels.dtype.kind in "iuf" and not is_categorical
    fractions = labels[labels % 1 != 0] if is_numeric else []
    distinct = f"has {len(labels):,} distinct values in {counts.sum():,} rows"
    advice = "Choose the column of classes with --target"
    advice_for_numbers = f"{advice}, or name it in --text if these are classes"
    if len(fractions):
        problem = f"is continuous, with values such as {fractions[0]}. {advice_for_numbers}"
    elif is_numeric and (len(labels) > MAX_CLASSES or np.sum(counts < RARE) > _MANY_RARE_NUMBERS):
        problem = f"{distinct}, so it looks continuous, or like an id. {advice_for_numbers}"
    elif len(labels) < 2:
        problem = f"has fewer than two classes. {advice}"
    elif counts.max() < 2:
        problem = f"{distinct}, like an id. {advice}"
    elif len(labels) > MAX_CLASSES:
        problem = f"{distinct}, and the limit is {MAX_CLASSES} classes. {advice}"
    else:
        return
    raise InputError(f"The target {name!r} {problem}.")


def check_target(y: pd.Series) -> None:
    """Refuse a column of a file that can hardly hold the classes. It may have missing values."""
    counts = y.value_counts(sort=False)
    counts = counts[counts > 0]
    labels = np.asarray(counts.index.infer_objects())
    check_classes(y.name, labels, counts.to_numpy(int), is_categorical=y.dtype == "category")


def may_be_target(y: pd.Series) -> bool:
    try:
        check_target(y)
    except InputError:
        return False
    return True


def as_classes(y: pd.Series) -> NDArray[Any]:
    """Check a target without missing values, and return it as an array. 1.0 becomes 1."""
    codes, distinct = pd.factorize(y)
    labels = np.asarray(distinct.tolist())
    are_floats = labels.dtype.kind == "f"
    has_fractions = are_floats and (labels % 1).any()
    is_categorical = y.dtype == "category" and not has_fractions
    check_classes(y.name, labels, np.bincount(codes), is_categorical)
    if are_floats:
        labels = labels.astype(np.int64)
    return np.asarray(labels[codes])


def unlabelled_notes(y: pd.Series) -> list[str]:
    """Name the rows that have no class, by the numbers in the index."""
    rows = list(y.index[y.isna()])
    if not rows:
        return []
    return [
        f"Dropped {len(rows):,} row(s) without a class: {list_some(rows)}. If NA or none is a "
        "class, name the target in --text."
    ]


def drop_rare_classes(y: pd.Series, min_rows: int | None, notes: list[str]) -> pd.Series:
    if min_rows is None:
        return y
    counts = y.value_counts(sort=False)
    rare = counts[(counts > 0) & (counts < min_rows)]
    if rare.empty:
        return y
    if np.sum(counts >= min_rows) < 2:
        raise InputError(f"Fewer than two classes have the {min_rows} rows of min_class_rows.")
    notes.append(f"Dropped the classes of under {min_rows} rows: {list_counts(rare.index, rare)}.")
    return y.mask(y.isin(rare.index))


def stratified_sample(
    y: pd.Series, max_rows: int | None, min_class_rows: int | None, notes: list[str]
) -> pd.Series:
    """Keep `max_rows` rows, with some of every class. A smaller sample lies within a larger one."""
    if max_rows is None or y.count() <= max_rows:
        return y
    reserved = max(2, min_class_rows or 0)  # for each class
    needed = reserved * y.nunique()
    if max_rows < needed:
        raise InputError(f"Its {y.nunique()} classes need max_rows of {needed} at least.")
    shuffled = y.iloc[np.random.default_rng(0).permutation(len(y))].dropna()
    by_class = shuffled.groupby(shuffled, observed=True)
    rank = by_class.cumcount()
    # Rows are taken in the order of their quantile within their class, the reserved ones first.
    quantile = (rank + 0.5) / by_class.transform("size")
    order = quantile.mask(rank < reserved, 0).sort_values(kind="stable").index
    notes.append(f"A stratified sample of its {y.count():,} rows.")
    return y.where(y.index.isin(order[:max_rows]))
