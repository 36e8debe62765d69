"""A study as a run folder keeps it. docs/run-folder.md describes the fields."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import MISSING, dataclass, field, fields
from enum import StrEnum
from functools import cached_property
from typing import Any, NamedTuple, Self

from ..data.encoding import Input
from ..errors import InputError, whole_number
from ..labels import SCENARIO, Label, dimensions, list_some

METHODS = "methods"
DATA = "data"
METRICS = "metrics"
SECTIONS = (METHODS, DATA, METRICS)

# The two families of built-in classifiers, as a fingerprint names their revisions.
FANS_KERNELS = "results revision"
BOOSTED_KERNELS = "BoostedFANS revision"

IMPORTED_MODULE = "the module "  # in a fingerprint, before one that a function imports as it runs
INSTALLED_CODE = "installed code"  # in a fingerprint, the classes of other packages' estimators
FAILED_DRAW = "failed"  # in place of a digest
MAX_FOLDER_CELLS = 5_000_000  # a folder may hold the grids of several studies


class Fingerprint(NamedTuple):
    """A description of a method, data set or metric that changes when its results could."""

    parameters: dict[str, Any]  # a name or class, and the parameters that are not the default
    code: Mapping[str, str] = {}  # digests of the user's code, by what each is of
    lacks_source: bool = False  # some of the code could not be read, so `code` has no trees
    compiled: Mapping[str, str] = {}  # a digest that stands in for the trees, under one Python
    revisions: Mapping[str, int] = {}  # of each family of built-in classifiers that it uses
    unreadable: str = ""  # the types of the objects whose state could not be read
    portable: str = ""  # if it has a scorer: a digest of all this, alike in each scikit-learn

    @property
    def imports_as_it_runs(self) -> bool:
        return any(subject.startswith(IMPORTED_MODULE) for subject in self.code)


class Fault(StrEnum):
    """A known way in which an earlier release computed a wrong result."""

    FAR_OFF_CODES = "far-off codes"
    REFITTED = "refitted"
    SPLIT_GROUPS = "split groups"
    RENUMBERED_CLASSES = "renumbered classes"
    OTHER_CLASS = "other class"
    MASK_AS_POSITIONS = "mask as positions"

    @property
    def text(self) -> str:
        return _FAULT_TEXTS[self]


_FAULT_TEXTS = {
    Fault.FAR_OFF_CODES: "it mishandled far-off codes such as -9999",
    Fault.REFITTED: "some cells were not fitted to all their training rows",
    Fault.SPLIT_GROUPS: "it split groups within its training rows",
    Fault.RENUMBERED_CLASSES: "its scorer saw the classes numbered from 0",
    Fault.OTHER_CLASS: "if it takes probabilities, it got the second class's, positive or not",
    Fault.MASK_AS_POSITIONS: "a truth of zeros and ones was read as positions",
}


@dataclass(frozen=True, kw_only=True)
class DefinitionEntry:
    """What a folder keeps of a method, a data set, a metric or an object in the grid."""

    fingerprint: Fingerprint
    written: Any  # as a study file would give it, or None for a Python object
    recipe: Any = None  # how to make a Python object again, if study/files/recipes.py can tell
    folder: str | None = None  # where its code is kept, from the run folder
    packages: list[str] = field(default_factory=list)  # that it uses, beyond those of every study
    # The data sets on which an earlier release computed results that no run has checked since,
    # each with the faults that those results may have.
    unchecked: dict[str, list[Fault]] = field(default_factory=dict)

    def to_json(self) -> dict[str, Any]:
        """Convert to JSON, leaving out the fields that have their default."""
        stored: dict[str, Any] = {"fingerprint": self.fingerprint.parameters}
        for name in Fingerprint._field_defaults:
            if value := getattr(self.fingerprint, name):
                stored[name] = value
        for spec in fields(self):
            default = spec.default if spec.default_factory is MISSING else spec.default_factory()
            value = getattr(self, spec.name)
            if value != default:
                stored.setdefault(spec.name, value)
        return stored

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        values = dict(stored)
        details = {name: values.pop(name) for name in Fingerprint._field_defaults if name in values}
        values["fingerprint"] = Fingerprint(values["fingerprint"], **details)
        values["unchecked"] = {
            dataset: list(map(Fault, faults))
            for dataset, faults in values.get("unchecked", {}).items()
        }
        return cls(**values)


@dataclass(frozen=True)
class FoldCount:
    """The number of folds at one point of a data set's grid."""

    at: dict[str, Any]
    count: int


@dataclass(frozen=True, kw_only=True)
class DataEntry(DefinitionEntry):
    """A data set. Its digests are those of repetition 0, by point of the grid."""

    stratify: bool
    fixed: bool  # a table, and not a function that draws one
    draws: dict[str, str]  # digests of the values that a data function drew
    columns: dict[str, str] = field(default_factory=dict)  # digests of the names and types
    defaults: dict[str, Label] = field(default_factory=dict)  # of a data function's parameters
    positive: Label | None = None  # as the study gave it
    cv: Label | None = None  # for messages: what is compared is `splits`
    cv_written: Any = None
    cv_recipe: Any = None
    folds: list[FoldCount] = field(default_factory=list)
    splits: dict[str, str] = field(default_factory=dict)  # digests of the folds

    @property
    def digest(self) -> str | None:
        """The digest of a fixed table's content."""
        return self.fingerprint.parameters.get("sha256")

    @property
    def shape(self) -> list[int] | None:
        """The numbers of rows and features of a fixed table."""
        return self.fingerprint.parameters.get("shape")

    def to_json(self) -> dict[str, Any]:
        stored = super().to_json()
        if self.folds:
            stored["folds"] = [vars(point) for point in self.folds]
        return stored

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        folds = [FoldCount(**point) for point in stored.get("folds", ())]
        return super().from_json(stored | {"folds": folds})


@dataclass(frozen=True, kw_only=True)
class MethodEntry(DefinitionEntry):
    input: str = "auto"  # as the study asked
    inputs: dict[str, Input] = field(default_factory=dict)  # what it got, by data set
    tuned_for: str | None = None  # the primary metric, for a named `-tuned` method
    positive: dict[str, Label | None] = field(default_factory=dict)  # that metric's, by data set

    def to_json(self) -> dict[str, Any]:
        inputs = {dataset: input._asdict() for dataset, input in self.inputs.items()}
        return super().to_json() | {"inputs": inputs}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        inputs = {dataset: Input(**input) for dataset, input in stored["inputs"].items()}
        return super().from_json(stored | {"inputs": inputs})


@dataclass(frozen=True, kw_only=True)
class MetricEntry(DefinitionEntry):
    of_model: bool = False
    ignores_test_rows: bool = False  # it is known to, as a count of a tree's leaves does
    sklearn_function: str = ""  # the name of the one behind it, if that tells its range
    higher_is_better: bool | None = None  # where it is known
    positive: dict[str, Label | None] = field(default_factory=dict)  # by data set


@dataclass(frozen=True)
class DimensionEntry:
    labels: list[Label]
    datasets: list[str]  # those that take it
    objects: dict[str, DefinitionEntry]  # the values that a label alone does not identify
    scenarios: dict[str, "ScenarioEntry"] = field(default_factory=dict)  # if it has named ones
    # Of the names that scenarios set. It is None where those that take one do not share a default.
    defaults: dict[str, Label | None] = field(default_factory=dict)
    for_metrics: bool = False  # it sets a name that only metrics take

    def to_json(self) -> dict[str, Any]:
        stored: dict[str, Any] = {"labels": self.labels, "datasets": self.datasets}
        stored["objects"] = _entries_to_json(self.objects)
        if self.scenarios:
            stored["scenarios"] = _entries_to_json(self.scenarios)
            stored["defaults"] = self.defaults
        if self.for_metrics:
            stored["for_metrics"] = True
        return stored

    def all_objects(self) -> Iterator[DefinitionEntry]:
        """Yield the entries of its objects, those within scenarios too."""
        yield from self.objects.values()
        for scenario in self.scenarios.values():
            for dimension in scenario.grid.values():
                yield from dimension.all_objects()

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        objects = _entries_from_json(DefinitionEntry, stored["objects"])
        scenarios = _entries_from_json(ScenarioEntry, stored.get("scenarios", {}))
        defaults = stored.get("defaults", {})
        for_metrics = stored.get("for_metrics", False)
        return cls(stored["labels"], stored["datasets"], objects, scenarios, defaults, for_metrics)


@dataclass(frozen=True)
class ScenarioEntry:
    """A named scenario. A method on a data set shares its results where it reaches neither.

    What it does not reach is listed, since it may well reach what a later study adds without it.
    """

    grid: dict[str, DimensionEntry]  # with one value of each name
    unreached_data: list[str]
    unreached_methods: list[str]

    @property
    def labels(self) -> dict[str, Label]:
        """The values that it sets, as the results show them."""
        return {name: dimension.labels[0] for name, dimension in self.grid.items()}

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"grid": _entries_to_json(self.grid)}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        grid = _entries_from_json(DimensionEntry, stored["grid"])
        return cls(grid, stored["unreached_data"], stored["unreached_methods"])


@dataclass(frozen=True)
class Definition:
    """A study without its Python objects. A lone data set has the label ""."""

    seed: int
    repetitions: int
    train_fraction: float | None  # None where the grid has it
    grid: dict[str, DimensionEntry]
    data: dict[str, DataEntry]
    methods: dict[str, MethodEntry]
    metrics: dict[str, MetricEntry]
    primary: str
    asked: list[str]  # the metrics that the study gave; they lack a primary that the data decided

    def __post_init__(self) -> None:
        sizes = [len(self.methods), len(self.data)]
        sizes += [len(dimension.labels) for dimension in self.grid.values()]
        sizes.append(whole_number("repetitions", self.repetitions, 1))
        sizes.append(whole_number("folds", self.folds, 0))
        check_cell_count(sizes)

    @property
    def dimensions(self) -> dict[str, list[Any]]:
        grid = {name: dimension.labels for name, dimension in self.grid.items()}
        return dimensions(self.methods, self.data, grid, self.repetitions, self.folds)

    @property
    def scenarios(self) -> dict[str, ScenarioEntry]:
        """The named scenarios, if the grid has any."""
        return self.grid[SCENARIO].scenarios if SCENARIO in self.grid else {}

    @property
    def scenario_parameters(self) -> list[str]:
        """The names that any scenario sets. Each is a coordinate of the results."""
        names = [name for scenario in self.scenarios.values() for name in scenario.grid]
        return list(dict.fromkeys(names))

    def scenarios_sharing(self, at: Mapping[str, Any]) -> list[str]:
        """List the scenarios that reach neither the data set at a place, nor its method if any."""
        return [
            label
            for label, scenario in self.scenarios.items()
            if at.get("dataset", "") in scenario.unreached_data
            and ("classifier" not in at or at["classifier"] in scenario.unreached_methods)
        ]

    @cached_property
    def folds(self) -> int:
        """The most folds of any data set, or 0 without cross-validation."""
        counts = [point.count for entry in self.data.values() for point in entry.folds]
        return max(counts, default=0)

    def entries(self, section: str) -> dict[str, DefinitionEntry]:
        """Return the entries of one of SECTIONS, by label."""
        return dict(getattr(self, section))

    def all_entries(self) -> Iterator[DefinitionEntry]:
        """Yield the entries of all sections, and of the objects in the grid."""
        for section in SECTIONS:
            yield from self.entries(section).values()
        for dimension in self.grid.values():
            yield from dimension.all_objects()

    @property
    def packages(self) -> list[str]:
        """The packages that it uses, beyond those of every study."""
        return sorted({name for entry in self.all_entries() for name in entry.packages})

    def describe_faults(self) -> list[str]:
        """Describe each kind of stored result that an earlier release may have got wrong."""
        affected: dict[Fault, dict[str, None]] = defaultdict(dict)  # ordered sets of labels
        for label, entry in [*self.methods.items(), *self.metrics.items()]:
            for faults in entry.unchecked.values():
                for fault in faults:
                    affected[fault][label] = None
        return [
            f"An earlier fansbench computed {list_some(list(labels))}, which may be wrong: "
            f"{fault.text}. Run the study into its folder again, to learn what needs --redo."
            for fault, labels in affected.items()
        ]

    def fold_counts(self) -> Iterator[tuple[dict[str, Any], int]]:
        """Yield each point of the data within the grid and its number of folds, if any has some."""
        if not self.folds:
            return
        for label, entry in self.data.items():
            if not entry.folds:
                yield {"dataset": label}, 1
            for point in entry.folds:
                for at in self.places_of(point.at):
                    names = at.keys() & self.grid.keys()
                    if all(at[name] in self.grid[name].labels for name in names):
                        yield at, point.count

    def places_of(self, at: dict[str, Any]) -> list[dict[str, Any]]:
        """Give a place that names no scenario once for each scenario that shares it."""
        if not self.scenarios or SCENARIO in at:
            return [at]
        return [at | {SCENARIO: label} for label in self.scenarios_sharing(at)]

    def to_json(self) -> dict[str, Any]:
        return {
            "seed": self.seed,
            "repetitions": self.repetitions,
            "train_fraction": self.train_fraction,
            "grid": _entries_to_json(self.grid),
            DATA: _entries_to_json(self.data),
            METHODS: _entries_to_json(self.methods),
            METRICS: _entries_to_json(self.metrics),
            "primary": self.primary,
            "asked": self.asked,
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls(
            seed=stored["seed"],
            repetitions=stored["repetitions"],
            train_fraction=stored["train_fraction"],
            grid=_entries_from_json(DimensionEntry, stored["grid"]),
            data=_entries_from_json(DataEntry, stored[DATA]),
            methods=_entries_from_json(MethodEntry, stored[METHODS]),
            metrics=_entries_from_json(MetricEntry, stored[METRICS]),
            primary=stored["primary"],
            asked=stored["asked"],
        )


def check_cell_count(sizes: Iterable[int]) -> None:
    cells = math.prod(max(size, 1) for size in sizes)
    if cells > MAX_FOLDER_CELLS:
        raise InputError(
            f"The grid has {cells:,} cells, and a run folder's limit is {MAX_FOLDER_CELLS:,}."
        )


def _entries_to_json(entries: dict[str, Any]) -> dict[str, Any]:
    return {label: entry.to_json() for label, entry in entries.items()}


def _entries_from_json(kind: Any, stored: dict[str, Any]) -> dict[str, Any]:
    return {label: kind.from_json(entry) for label, entry in stored.items()}
