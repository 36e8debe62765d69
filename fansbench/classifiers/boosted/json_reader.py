"""Reads a fitted model from JSON (docs/boosted-json.md).

The kernels check no bounds, so all that could be out of them is checked here.
"""

import contextlib
import json
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...errors import InputError
from ..common.voting import class_pairs
from ..kernels.arrays import Bins, Floats, Indices
from .coding import MAX_LEVELS, Categories, Coding, Numbers
from .derived import Combination, Ratio, combination_keys
from .json_writer import FORMAT, NAME_OF_CODE, VERSION
from .model import PairModel, Triple
from .terms import Term, codes_of, levels_of, make_axis

_UNITS = ("numbers", "dates", "durations")


class StoredModel(NamedTuple):
    parameters: dict[str, Any]
    classes: NDArray[Any]
    rarer_class: int
    column_names: list[str] | None
    coding: Coding
    models: list[PairModel]


def read_json(text: str | bytes) -> StoredModel:
    try:
        document = json.loads(text)
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"from_json takes the text of to_json. This is no JSON: {error}") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(f'This JSON is no model: it lacks "format": "{FORMAT}".')
    if document.get("version") != VERSION:
        raise InputError(
            f"This model's JSON has version {document.get('version')!r}, and this fansbench reads "
            f"version {VERSION}. A later one needs an upgrade of fansbench."
        )
    with _reading("its top level"):
        return _read_document(document)


@contextlib.contextmanager
def _reading(place: str) -> Iterator[None]:
    """Turn whatever goes wrong into an error that names the place."""
    try:
        yield
    except InputError:
        raise
    except KeyError as error:
        raise InputError(f"This model's JSON is damaged in {place}: it lacks {error}.") from error
    except (AttributeError, IndexError, OverflowError, TypeError, ValueError) as error:
        raise InputError(f"This model's JSON is damaged in {place}: {error}") from error


def _require(condition: Any, otherwise: str) -> None:
    if not condition:
        raise ValueError(otherwise)


def _read_document(document: dict[str, Any]) -> StoredModel:
    labels = document["classes"]
    classes = np.array(labels, document["class_dtype"])
    _require(len(set(labels)) == len(labels) > 1, "it needs two different classes or more.")
    pairs = [[labels[first], labels[second]] for first, second in class_pairs(len(labels))]
    found = [model["classes"] for model in document["models"]]
    _require(found == pairs, "it needs a model for each pair of classes, in their order.")
    _require(len(document["training"]) == len(pairs), "training needs an entry for each model.")

    reader = _Reader(document["features"])
    models = []
    for model, training in zip(document["models"], document["training"], strict=True):
        with _reading(f"the model of {model['classes']}"):
            models.append(reader.model(model, training))

    names = ("max_pairs", "monotonic_cst", "class_weight", "n_jobs", "random_state")
    parameters = {name: document["parameters"][name] for name in names}
    if isinstance(parameters["class_weight"], list):
        weights = zip(classes.tolist(), parameters["class_weight"], strict=True)
        parameters["class_weight"] = dict(weights)
    rarer_class = labels.index(document["rarer_class"]) if len(labels) == 2 else 1
    column_names = reader.columns if document["has_column_names"] else None
    return StoredModel(parameters, classes, rarer_class, column_names, reader.coding, models)


class _Reader:
    """Reads the models that go with a document's features."""

    def __init__(self, described: list[dict[str, Any]]) -> None:
        self._numbers = {_identity(feature): j for j, feature in enumerate(described)}
        self.columns: list[str] = []
        self._features: list[Any] = []
        derived = []
        for feature in described:
            with _reading(f"the feature {feature['columns']}"):
                if len(feature["columns"]) > 1:
                    derived.append(self._derived(feature))
                    continue
                _require(not derived, "the columns must come before the derived features.")
                self._features.append(_column(feature))
                self.columns += _texts(feature["columns"])
        _require(len(_texts(self.columns)) == len(self._features) > 0, "features lacks a column.")
        self.coding = Coding(self._features, derived)
        _require(self.coding.width <= np.iinfo(np.uint16).max, "a feature has too many levels.")

    def _derived(self, described: dict[str, Any]) -> Ratio | Combination:
        first, second = map(self.columns.index, described["columns"])
        if described["type"] == "ratio":
            return Ratio((first, second), _levels(described, "numbers"))
        _require(described["type"] == "combination", f"{described['type']!r} is no type.")
        keys = self._keys((first, second), described["pairs"])
        _require((np.diff(keys) > 0).all(), "its pairs are out of order.")
        return Combination((first, second), keys)

    def _keys(self, columns: tuple[int, int], pairs: list[list[Any]]) -> NDArray[np.int64]:
        codes = []
        for side, j in enumerate(columns):
            name_of_code = NAME_OF_CODE | dict(enumerate(self._features[j].values))
            code_of_name = {name: code for code, name in name_of_code.items()}
            codes.append(np.array([code_of_name[pair[side]] for pair in pairs], np.intp))
        return combination_keys(*codes)

    def model(self, described: dict[str, Any], training: list[dict[str, Any]]) -> PairModel:
        features = [self._number(each) for each in training]
        place_of = {feature: place for place, feature in enumerate(features)}
        curves = np.zeros((len(features), self.coding.width), np.float32)
        curve_sizes = np.zeros(len(features))
        surfaces = []
        triples = []
        for each in described["terms"]:
            with _reading(f"the term {each['name']!r}"):
                term = self._term(each)
                _require(set(term.features) <= place_of.keys(), "training lacks its features.")
            if len(term.features) == 1:
                curves[place_of[term.features[0]]] += term.table[term.cells[0]]
                curve_sizes[place_of[term.features[0]]] += term.size
            elif len(term.features) == 2:
                surfaces.append(term)
            else:
                triples.append(term)

        def places(term: Term) -> Indices:
            return np.array([place_of[j] for j in term.features], np.intp)

        bins, tables = self._on_shared_bins(features, surfaces)
        return PairModel(
            intercept=float(_finite(described["intercept"], float, 0)),
            features=np.array(features, np.intp),
            curves=curves,
            errors=self._by_code(training, "errors"),
            shares=self._by_code(training, "shares"),
            bins=bins,
            pairs=np.array([places(term) for term in surfaces], np.intp).reshape(-1, 2),
            surfaces=tables,
            sizes=np.append(curve_sizes, [term.size for term in [*surfaces, *triples]]),
            triples=tuple(Triple(places(term), term.cells, term.table) for term in triples),
        )

    def _number(self, described: dict[str, Any]) -> int:
        identity = _identity(described)
        _require(identity in self._numbers, f"features has nothing like {identity}.")
        return self._numbers[identity]

    def _term(self, described: dict[str, Any]) -> Term:
        axes = described["axes"]
        features = tuple(self._number(axis) for axis in axes)
        _require(len(set(features)) == len(axes) in (1, 2, 3), "it needs one to three features.")
        table = _finite(described["table"], np.float32, len(axes))
        cells = np.zeros((len(axes), self.coding.width), np.uint16)
        for row, feature, axis, n_cells in zip(cells, features, axes, table.shape, strict=True):
            found = self._cells(feature, axis)
            _require(set(found) == set(range(n_cells)), "its table does not fit its axes.")
            row[codes_of(levels_of(self.coding, feature))] = found
        return Term(features, cells, table, float(_finite(described["size"], float, 0)))

    def _cells(self, feature: int, axis: dict[str, Any]) -> list[int]:
        """Find the cell of each code that a feature can have."""
        levels = levels_of(self.coding, feature)
        mismatch = f"the axis of {axis['columns']} does not fit its entry in features."
        if isinstance(levels, Numbers):
            edges = _finite(axis["edges"], float, 1)
            apart = dict(axis["apart"])
            _require(np.array_equal(edges, np.intersect1d(edges, levels.edges)), mismatch)
            _require(list(apart) == levels.apart, mismatch)
            cells = edges.searchsorted(np.append(levels.edges, np.inf)).tolist()
            return [*cells, *apart.values(), axis["missing"]]
        if isinstance(levels, Categories):
            _require(axis["categories"].keys() == set(levels.values), mismatch)
            cells = [axis["categories"][name] for name in levels.values]
            return [*cells, axis["missing"], axis["other"]]
        _require(axis["known"] == [self._features[j].values for j in levels.columns], mismatch)
        _require(np.array_equal(self._keys(levels.columns, axis["pairs"]), levels.keys), mismatch)
        return [*(cell for _, _, cell in axis["pairs"]), axis["other"]]

    def _on_shared_bins(self, features: list[int], surfaces: list[Term]) -> tuple[Bins, Floats]:
        """Give each feature one set of bins for all its surfaces, as the kernels expect."""
        keys = {j: [np.zeros(self.coding.width)] for j in features}
        for surface in surfaces:
            for j, cells in zip(surface.features, surface.cells, strict=True):
                keys[j].append(cells)
        axes = {j: make_axis(self.coding, j, keys[j]) for j in features}
        bins = np.array([axes[j].cells for j in features], np.uint16).reshape(-1, self.coding.width)

        n_bins = int(bins.max(initial=0)) + 1
        tables = np.zeros((len(surfaces), n_bins, n_bins), np.float32)
        for padded, surface in zip(tables, surfaces, strict=True):
            table = surface.on_grid([axes[j].codes for j in surface.features])
            padded[: table.shape[0], : table.shape[1]] = table
        return bins, tables

    def _by_code(self, training: list[dict[str, Any]], field: str) -> Floats:
        result = np.zeros((len(training), self.coding.width), np.float32)
        for row, described in zip(result, training, strict=True):
            codes = codes_of(levels_of(self.coding, self._number(described)))
            _require(len(described[field]) == len(codes), f"{field} needs a value for each level.")
            row[codes] = _finite(described[field], np.float32, 1)
        return result


def _identity(described: dict[str, Any]) -> tuple[str, ...]:
    return (described["type"], *described["columns"])


def _column(described: dict[str, Any]) -> Numbers | Categories:
    if described["type"] == "categories":
        return Categories(_texts(described["categories"]))
    _require(described["type"] in _UNITS, f"{described['type']!r} is no type.")
    return _levels(described, described["type"])


def _levels(described: dict[str, Any], unit: str) -> Numbers:
    edges = _finite(described["edges"], float, 1)
    values = _finite(described["values"], float, 1)
    _require(len(edges) + 1 == len(values) <= MAX_LEVELS, "it has a wrong number of levels.")
    _require((edges[1:] > edges[:-1]).all(), "its edges do not ascend.")
    return Numbers(unit, edges, values, _finite(described["apart"], float, 1).tolist())


def _texts(values: list[Any]) -> list[str]:
    _require(all(isinstance(value, str) for value in values), "names must be text.")
    _require(len(set(values)) == len(values), "a name occurs twice.")
    return list(values)


def _finite(values: Any, dtype: Any, n_dimensions: int) -> NDArray[Any]:
    with np.errstate(over="ignore"):
        array = np.array(values, dtype)
    _require(
        array.ndim == n_dimensions, f"numbers are nested {array.ndim} deep, not {n_dimensions}."
    )
    _require(np.isfinite(array).all(), "it holds a value that is no finite number.")
    return array
