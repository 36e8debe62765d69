"""Gives every kind of term one form for reading: a table with an axis for each feature."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..kernels.arrays import Indices
from .coding import MISSING_CODE, UNSEEN_CODE, Categories, Coding, Numbers
from .derived import Combination, Ratio
from .model import PairModel
from .names import Features

Levels = Numbers | Categories | Combination


class Term(NamedTuple):
    features: Features
    cells: NDArray[Any]  # for each feature and code, its place along that axis of the table
    table: NDArray[Any]
    size: float

    def on_grid(self, codes: list[Indices]) -> NDArray[Any]:
        """Look up all combinations of some codes of each feature."""
        places = [cells[chosen] for cells, chosen in zip(self.cells, codes, strict=True)]
        return self.table[np.ix_(*places)]


class Axis(NamedTuple):
    """A feature's codes, grouped into cells."""

    cells: Indices  # of each code
    codes: Indices  # one from each cell


def terms_of(model: PairModel, coding: Coding) -> list[Term]:
    """List the terms that are not zero. Each has a ratio first, and its columns in their order."""
    own_cells = np.arange(coding.width)[None]
    all_cells = [own_cells] * len(model.curves) + list(model.bins[model.pairs])
    all_cells += [triple.bins for triple in model.triples]
    tables = [*model.curves, *model.surfaces, *(triple.table for triple in model.triples)]

    terms = []
    for features, cells, table, size in zip(
        model.term_features(), all_cells, tables, model.sizes, strict=True
    ):
        if table.any():
            ordered = sorted(features, key=lambda j: (j < len(coding.features), j))
            order = [features.index(j) for j in ordered]
            terms.append(Term(tuple(ordered), cells[order], table.transpose(order), float(size)))
    return terms


def add_up(terms: list[Term], coding: Coding) -> Term:
    """Add terms in the same features, which may differ in their cells, into one table."""
    features = terms[0].features
    if len(features) == 1:
        keys = [[term.table[term.cells[0]] for term in terms]]
    else:
        keys = [[term.cells[i] for term in terms] for i in range(len(features))]
    axes = [make_axis(coding, *each) for each in zip(features, keys, strict=True)]
    table = np.sum([term.on_grid([axis.codes for axis in axes]) for term in terms], axis=0)
    cells = np.array([axis.cells for axis in axes])
    return Term(features, cells, table, sum(term.size for term in terms))


def make_axis(coding: Coding, feature: int, keys: list[NDArray[Any]]) -> Axis:
    """Group a feature's codes: those share a cell that agree in all `keys`, which go by code.

    The numbers in a cell are neighbours. Far, missing and unseen values get cells of their own.
    """
    levels = levels_of(coding, feature)
    by_level = np.array(keys)[:, : levels.size]
    if isinstance(levels, Numbers):
        starts_cell = np.diff(by_level[:, : len(levels.values)]).any(axis=0)
        grouped = np.cumsum(np.r_[0, starts_cell, np.ones(len(levels.apart), int)])
    else:
        _, groups = np.unique(by_level, axis=1, return_inverse=True)
        grouped, _ = pd.factorize(groups.ravel())  # in the order of the categories

    codes = codes_of(levels)
    further = grouped.max(initial=-1) + 1 + np.arange(len(codes) - levels.size)
    cells = np.zeros(coding.width, np.intp)
    cells[codes] = np.append(grouped, further)
    _, firsts = np.unique(cells[codes], return_index=True)
    return Axis(cells, codes[firsts])


def levels_of(coding: Coding, feature: int) -> Levels:
    if feature < len(coding.features):
        return coding.features[feature]
    derived: Ratio | Combination = coding.derived[feature - len(coding.features)]
    return derived.levels if isinstance(derived, Ratio) else derived


def codes_of(levels: Levels) -> Indices:
    """List the codes that a feature can have. Those of missing and unseen values are negative."""
    codes = list(range(levels.size))
    if not isinstance(levels, Combination):
        codes.append(MISSING_CODE)
    if not isinstance(levels, Numbers):
        codes.append(UNSEEN_CODE)
    return np.array(codes)
