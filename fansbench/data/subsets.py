"""Leaves rows out by taking their class away. The others keep their positions as read."""

import numpy as np
import pandas as pd

from ..errors import InputError
from ..labels import list_counts


def without_rare_classes(y: pd.Series, least: int | None, notes: list[str]) -> pd.Series:
    counts = y.value_counts(sort=False) if least else pd.Series(dtype=int)
    if not len(rare := counts[(counts > 0) & (counts < (least or 0))]):
        return y
    if np.sum(counts >= least) < 2:
        raise InputError(f"Fewer than two classes have the {least} rows of min_class_rows.")
    listed = list_counts(rare.index, rare)
    notes.append(f"Dropped the classes of under {least} rows: {listed}.")
    return y.mask(y.isin(rare.index))


def sampled(y: pd.Series, most: int | None, least: int, notes: list[str]) -> pd.Series:
    """Stratified, with `least` rows of every class. A smaller sample lies within a larger one."""
    if most is None or y.count() <= most:
        return y
    if most < (needed := max(2, least) * y.nunique()):
        raise InputError(f"Its {y.nunique()} classes need max_rows of {needed} at least.")
    shuffled = y.iloc[np.random.default_rng(0).permutation(len(y))].dropna()
    by_class = shuffled.groupby(shuffled, observed=True)
    place = by_class.cumcount()
    urgency = ((place + 0.5) / by_class.transform("size")).mask(place < max(2, least), 0)
    notes.append(f"A stratified sample of its {y.count():,} rows.")
    return y.where(y.index.isin(urgency.sort_values(kind="stable").index[:most]))
