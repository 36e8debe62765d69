"""Reads a model for one class: as the mean of its log-odds against one or more others."""

from typing import Any

import numpy as np
import pandas as pd

from ...errors import InputError, unknown
from ..common.explanation import Pair, as_explanation, as_shares, find_pair, unique_names
from ..kernels.arrays import Bins, Doubles
from .coding import Coding
from .model import PairModel
from .names import Features, Names
from .terms import Term, add_up, terms_of


def choose_pairs(classes: Any, about: Any, pair: Pair, rarer_class: int) -> list[tuple[int, int]]:
    """Find the pairs of classes to read, as indices. The second class is the same in all."""
    labels = pd.Index(classes).tolist()
    if pair is not None:
        if about is not None:
            raise InputError("Give about or pair, and not both.")
        find_pair(np.array(labels, object), pair)  # checks it
        return [(labels.index(pair[0]), labels.index(pair[1]))]
    if about is None:
        if len(labels) > 2:
            raise InputError(
                f"With {len(labels)} classes, about must be one of {labels}, or pair must be two "
                f"of them, as in about={labels[0]!r} or pair={tuple(labels[:2])}."
            )
        about = labels[rarer_class]
    if np.ndim(about) or about not in labels:
        raise InputError(f"about must be one of {labels}, not {about!r}.")
    chosen = labels.index(about)
    return [(other, chosen) for other in range(len(labels)) if other != chosen]


class View:
    """The mean of some `models`, each of the class `about` against one of the classes `against`.

    It lists a term for each column, and then all others that are not zero.
    """

    def __init__(
        self,
        models: list[PairModel],
        coding: Coding,
        columns: list[str],
        about: Any,
        against: list[Any],
    ) -> None:
        self.coding = coding
        self.names = Names(columns, coding)
        self.about = about
        self.against = against
        self._models = models

        # What each model adds to a term.
        self._parts: dict[Features, list[Term]] = {(j,): [] for j in range(len(columns))}
        all_parts = [term for model in models for term in terms_of(model, coding)]
        for part in sorted(all_parts, key=lambda term: len(term.features)):
            self._parts.setdefault(part.features, []).append(part)
        term_names = unique_names([self.names.of_term(features) for features in self._parts])
        self.terms = dict(zip(term_names, self._parts, strict=True))

    @property
    def quantity(self) -> str:
        """What the terms sum to, in words."""
        if len(self.against) == 1:
            return f"log-odds of class {self.about} against class {self.against[0]}"
        return f"mean log-odds of class {self.about} against each other class"

    def explain(self, codes: Bins, X: Any) -> pd.DataFrame:
        """Split the log-odds of the rows `X`, which have these codes."""
        contributions = np.zeros((len(self._parts), codes.shape[1]))
        for contribution, parts in zip(contributions, self._parts.values(), strict=True):
            for part in parts:
                cells = np.take_along_axis(part.cells, codes[list(part.features)], 1)
                contribution += part.table[tuple(cells)]
        contributions /= len(self._models)
        intercept = float(np.mean([model.intercept for model in self._models]))
        return self._labelled(as_explanation(contributions, list(self.terms), intercept, X))

    def importances(self) -> pd.DataFrame:
        kinds = [self.names.kind(features) for features in self._parts]
        totals = [sum(part.size for part in parts) for parts in self._parts.values()]
        sizes = np.array(totals) / len(self._models)
        index = pd.Index(list(self.terms), name="term")
        table = pd.DataFrame({"kind": kinds, "size": sizes, "share": as_shares(sizes)}, index)
        return self._labelled(table.sort_values("size", ascending=False, kind="stable"))

    def _labelled(self, table: pd.DataFrame) -> pd.DataFrame:
        """Show the class in the table's corner, and tell it to programs."""
        table.columns.name = f"about {self.about}"
        if len(self.against) == 1:
            table.columns.name += f", against {self.against[0]}"
        table.attrs["about"] = self.about
        return table

    def find(self, name: Any) -> str:
        """Give the name that a term is listed by. It may be asked for in any order of features."""
        if not isinstance(name, str):
            example = next(iter(self.terms))
            raise InputError(f"terms must be names, such as {example!r}, not {name!r}.")
        if name in self.terms:
            return name
        for listed, features in self.terms.items():
            if name in self.names.spellings(features):
                return listed
        raise unknown("term", name, self.terms)

    def term(self, name: str) -> Term | None:
        """Give a term as one table, or None if it was dropped."""
        parts = self._parts[self.terms[name]]
        if not parts:
            return None
        total = add_up(parts, self.coding)
        n_models = len(self._models)
        return total._replace(table=total.table / n_models, size=total.size / n_models)

    def shares(self, feature: int) -> Doubles:
        """Give each code's share of the training rows, as a mean over the models."""
        return self._mean([model.shares[model.features == feature] for model in self._models])

    def errors(self, feature: int) -> Doubles:
        """Give a curve's standard errors. However models correlate, their mean's is no larger."""
        return self._mean([model.errors[model.features == feature] for model in self._models])

    def _mean(self, rows: list[Any]) -> Doubles:
        return np.asarray(np.concatenate(rows).sum(axis=0, dtype=float) / len(self._models))
