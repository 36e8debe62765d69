"""Writes a fitted model as JSON (docs/boosted-json.md)."""

import json
from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.class_weight import compute_class_weight

from ...errors import InputError
from ..common.explanation import feature_names
from ..common.voting import class_pairs
from ..kernels.arrays import Indices
from .coding import MISSING_CODE, UNSEEN_CODE, Categories, Coding, Numbers
from .derived import Combination
from .model import PairModel
from .names import Names
from .terms import Term, add_up, codes_of, levels_of, terms_of

FORMAT = "BoostedFANS"
VERSION = 1
# What a combination has in place of a category's name.
NAME_OF_CODE = {MISSING_CODE: None, UNSEEN_CODE: False}


def write_json(estimator: Any, coding: Coding, models: list[PairModel], rarer_class: int) -> str:
    columns = feature_names(estimator)
    if len(set(columns)) < len(columns):
        raise InputError("JSON tells columns apart by name, but some have the same.")
    labels = _labels(estimator.classes_)
    terms = [terms_of(model, coding) for model in models]
    used = {j for of_model in terms for term in of_model for j in term.features}
    writer = _Writer(coding, Names(columns, coding), sorted({*range(len(columns)), *used}))
    document = {
        "format": FORMAT,
        "version": VERSION,
        "classes": labels,
        "models": [
            {
                "classes": [labels[first], labels[second]],
                "intercept": float(model.intercept),
                "terms": [writer.term(term) for term in of_model],
            }
            for (first, second), model, of_model in zip(
                class_pairs(len(labels)), models, terms, strict=True
            )
        ],
        "class_dtype": estimator.classes_.dtype.str,
        "rarer_class": labels[rarer_class] if len(labels) == 2 else None,
        "has_column_names": hasattr(estimator, "feature_names_in_"),
        "parameters": _parameters(estimator),
        "features": [writer.feature(j, j in used) for j in writer.features],
        "training": [writer.training(model, used) for model in models],
    }
    return _dump(document)


class _Writer:
    """Describes the parts of a model. `features` are those that the document lists."""

    def __init__(self, coding: Coding, names: Names, features: list[int]) -> None:
        self.features = features
        self._coding = coding
        self._names = names

    def term(self, term: Term) -> dict[str, Any]:
        term = add_up([term], self._coding)  # which leaves no cell without a use
        return {
            "name": self._names.of_term(term.features),
            "kind": self._names.kind(term.features),
            "size": term.size,
            "axes": [self._axis(*each) for each in zip(term.features, term.cells, strict=True)],
            "table": _short(term.table),
        }

    def feature(self, feature: int, is_used: bool) -> dict[str, Any]:
        levels = levels_of(self._coding, feature)
        described = self._heading(feature)
        if isinstance(levels, Numbers) and not is_used:
            described |= {"edges": [], "values": [0], "apart": []}
        elif isinstance(levels, Numbers):
            described["edges"] = levels.edges.tolist()
            described["values"] = levels.values.tolist()
            described["apart"] = levels.apart
        elif isinstance(levels, Categories):
            described["categories"] = levels.values
        else:
            described["pairs"] = self._pairs(levels)
        return described

    def training(self, model: PairModel, used: set[int]) -> list[dict[str, Any]]:
        """Describe what figures show beside the terms: the rows, and the curves' errors."""
        described = []
        for j, shares, errors in zip(model.features, model.shares, model.errors, strict=True):
            if j in used:
                codes = codes_of(levels_of(self._coding, j))
                by_level = {"shares": _short(shares[codes]), "errors": _short(errors[codes])}
                described.append(self._heading(j) | by_level)
        return described

    def _heading(self, feature: int) -> dict[str, Any]:
        levels = levels_of(self._coding, feature)
        kind = self._names.kind((feature,))
        if kind == "curve":
            kind = levels.unit if isinstance(levels, Numbers) else "categories"
        columns = [self._names.columns[j] for j in self._coding.columns_of(feature)]
        return {"columns": columns, "type": kind}

    def _axis(self, feature: int, cell_of_code: Indices) -> dict[str, Any]:
        levels = levels_of(self._coding, feature)
        cells = cell_of_code[: levels.size].tolist()
        axis = self._heading(feature)
        if isinstance(levels, Numbers):
            n_levels = len(levels.values)
            axis["edges"] = levels.edges[np.diff(cells[:n_levels]) > 0].tolist()
            axis["apart"] = list(zip(levels.apart, cells[n_levels:], strict=True))
        elif isinstance(levels, Categories):
            axis["categories"] = dict(zip(levels.values, cells, strict=True))
        else:
            axis["known"] = [self._categories(j) for j in levels.columns]
            pairs = zip(self._pairs(levels), cells, strict=True)
            axis["pairs"] = [[*pair, cell] for pair, cell in pairs]
        if not isinstance(levels, Combination):
            axis["missing"] = int(cell_of_code[MISSING_CODE])
        if not isinstance(levels, Numbers):
            axis["other"] = int(cell_of_code[UNSEEN_CODE])
        return axis

    def _pairs(self, combination: Combination) -> list[tuple[Any, Any]]:
        first, second = (
            NAME_OF_CODE | dict(enumerate(self._categories(j))) for j in combination.columns
        )
        return [(first[a], second[b]) for a, b in combination.code_pairs.tolist()]

    def _categories(self, column: int) -> list[str]:
        return list(self._coding.features[column].values)


def _labels(classes: NDArray[Any]) -> list[Any]:
    if classes.dtype.kind == "M":
        classes = classes.astype(str)
    elif classes.dtype.kind == "m":
        classes = classes.astype(np.int64)
    return list(classes.tolist())


def _parameters(estimator: Any) -> dict[str, Any]:
    """Give the parameters as plain values. A generator of random numbers is left out."""
    parameters: dict[str, Any] = {}
    for name in ("max_pairs", "n_jobs", "random_state"):
        value = getattr(estimator, name)
        parameters[name] = int(value) if isinstance(value, Integral) else None

    directions = estimator.monotonic_cst
    if isinstance(directions, Mapping):
        directions = {name: int(direction) for name, direction in directions.items()}
    elif directions is not None:
        directions = [int(direction) for direction in directions]
    weights = estimator.class_weight
    if isinstance(weights, Mapping):  # whose keys JSON would turn into text
        classes = estimator.classes_
        weights = compute_class_weight(weights, classes=classes, y=classes).tolist()
    return parameters | {"monotonic_cst": directions, "class_weight": weights}


def _short(values: NDArray[Any]) -> Any:
    """Give float32 values with the fewest digits that restore them."""
    return (values + np.float32(0)).astype(str).astype(float).tolist()


def _dump(value: Any, indent: str = "") -> str:
    """Write JSON with a line for each field and each row of a table."""
    inner = indent + " "
    if isinstance(value, dict) and any(isinstance(each, dict | list) for each in value.values()):
        lines = [f"{inner}{_dump(key)}: {_dump(each, inner)}" for key, each in value.items()]
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if isinstance(value, list) and value and isinstance(value[0], dict | list):
        lines = [inner + _dump(each, inner) for each in value]
        return "[\n" + ",\n".join(lines) + f"\n{indent}]"
    return json.dumps(value, allow_nan=False)
