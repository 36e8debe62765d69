"""A study as a run folder keeps it. docs/run-folder.md describes the fields.

A field's default is what format 1, which lacks it, meant. So it is left out when it has that value.
"""

import math
from collections.abc import Iterator
from dataclasses import MISSING, dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Self

from ..data.encoding import INPUT_REVISION, Input
from ..errors import InputError, whole_number
from ..labels import Label, dimensions

METHODS, DATA, METRICS = PARTS = ("methods", "data", "metrics")
MAX_FOLDER_CELLS = 5_000_000  # a folder may hold the grids of several studies

Fingerprint = dict[str, Any]
# Keys of a fingerprint that are not simply compared. The spaces keep parameters from clashing.
COMPILED, COMPILER, SOURCE = "compiled code", "compiled by", "source code"
UNREADABLE, RESULTS, BOOSTED = "unreadable state", "results revision", "BoostedFANS revision"
FAILED_DRAW = "failed"  # in place of a digest


@dataclass(frozen=True, kw_only=True)
class Entry:
    fingerprint: Fingerprint
    written: Any  # as a study file would give it, or None for a Python object
    folder: str | None = None  # where its code is looked for
    fingerprint_revision: int = 1

    def to_json(self) -> dict[str, Any]:
        defaults = {
            each.name: each.default if each.default_factory is MISSING else each.default_factory()
            for each in fields(self)
        }
        return {name: value for name, value in vars(self).items() if value != defaults[name]}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls(**stored)


@dataclass(frozen=True, kw_only=True)
class DataEntry(Entry):
    stratify: bool
    fixed: bool
    draws: dict[str, str]  # by point of the grid, a digest of the values in repetition 0
    columns: dict[str, str] = field(default_factory=dict)  # likewise, of the names and types
    positive: Label | None = None  # as the study gave it
    cv: Label | None = None  # for messages: what counts is `splits`
    cv_written: Any = None
    folds: list[dict[str, Any]] = field(default_factory=list)  # with cv, `at` each point a `count`
    splits: dict[str, str] = field(default_factory=dict)  # with cv, digests as for `draws`

    @property
    def digest(self) -> str | None:
        """That of a fixed table's content."""
        return self.fingerprint.get("sha256")


@dataclass(frozen=True, kw_only=True)
class MethodEntry(Entry):
    input: str = "auto"  # as the study asked
    inputs: dict[str, Input] = field(default_factory=dict)  # by data set
    seeding: int = 1  # only format 2 wrote this

    def predates_inputs(self, dataset: str) -> bool:
        """Say whether its cells on a data set got their input by an earlier release's rules."""
        return dataset not in self.inputs or self.inputs[dataset].revision < INPUT_REVISION

    def to_json(self) -> dict[str, Any]:
        inputs = {label: each._asdict() for label, each in self.inputs.items()}
        return super().to_json() | ({"inputs": inputs} if inputs else {})

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        inputs = {label: Input(**each) for label, each in stored.get("inputs", {}).items()}
        return replace(cls(**stored), inputs=inputs)


@dataclass(frozen=True, kw_only=True)
class MetricEntry(Entry):
    scoring: int = 1  # only format 2 wrote this
    of_model: bool = False
    higher_is_better: bool | None = None  # where it is known
    positive: dict[str, Label | None] = field(default_factory=dict)  # by data set


@dataclass(frozen=True)
class DimensionEntry:
    labels: list[Label]
    datasets: list[str]  # those that take it
    objects: dict[str, Entry]  # the values that a label alone does not pin down


@dataclass(frozen=True)
class Definition:
    seed: int
    repetitions: int
    train_fraction: float | None  # None where the grid has it
    grid: dict[str, DimensionEntry]
    data: dict[str, DataEntry]
    methods: dict[str, MethodEntry]
    metrics: dict[str, MetricEntry]

    def __post_init__(self) -> None:
        sizes = [len(self.methods), len(self.data)]
        sizes += [len(dimension.labels) for dimension in self.grid.values()]
        sizes.append(whole_number("repetitions", self.repetitions, 1))
        sizes.append(whole_number("folds", self.folds, 0))
        cells = math.prod(max(size, 1) for size in sizes)
        if cells > MAX_FOLDER_CELLS:
            raise InputError(
                f"The grid has {cells:,} cells, and a run folder's limit is {MAX_FOLDER_CELLS:,}."
            )

    @property
    def dimensions(self) -> dict[str, list[Any]]:
        grid = {name: each.labels for name, each in self.grid.items()}
        return dimensions(self.methods, self.data, grid, self.repetitions, self.folds)

    @cached_property
    def folds(self) -> int:
        """The most of any data set, or 0 without cross-validation."""
        return max(
            (point["count"] for each in self.data.values() for point in each.folds), default=0
        )

    def fold_counts(self) -> Iterator[tuple[dict[str, Any], int]]:
        """For each point of the data within the grid, in a study that has folds."""
        for label, entry in self.data.items() if self.folds else ():
            for point in entry.folds or [{"at": {"dataset": label}, "count": 1}]:
                at = {name: value for name, value in point["at"].items() if name in self.grid}
                if all(value in self.grid[name].labels for name, value in at.items()):
                    yield point["at"], point["count"]

    def to_json(self) -> dict[str, Any]:
        def plain(entries: dict[str, Any]) -> dict[str, Any]:
            return {label: each.to_json() for label, each in entries.items()}

        grid = {name: vars(d) | {"objects": plain(d.objects)} for name, d in self.grid.items()}
        common = {name: getattr(self, name) for name in ("seed", "repetitions", "train_fraction")}
        return (
            common
            | {"grid": grid}
            | {part: plain(getattr(self, part)) for part in (DATA, METHODS, METRICS)}
        )

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        def typed(kind: type[Entry], entries: dict[str, Any]) -> dict[str, Any]:
            return {label: kind.from_json(each) for label, each in entries.items()}

        grid = {
            name: DimensionEntry(each["labels"], each["datasets"], typed(Entry, each["objects"]))
            for name, each in stored["grid"].items()
        }
        kinds = {DATA: DataEntry, METHODS: MethodEntry, METRICS: MetricEntry}
        parts = {part: typed(kind, stored[part]) for part, kind in kinds.items()}
        return cls(stored["seed"], stored["repetitions"], stored["train_fraction"], grid, **parts)
