"""Brings what a run folder says about a study back into a design."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..store.definition import Definition, Entry
from ..store.holdings import Holdings
from ..study.design import Design
from ..study.methods import Method
from ..study.trust import GuardedImporter
from ..study.validation import make_design


def widened(design: Design, stored: Definition, held: Holdings) -> Design:
    """With the grid values and repetitions of finished cells that it does not ask for itself."""
    grid = dict(design.grid)
    for name, dimension in grid.items():
        objects = stored.grid[name].objects
        labels = [
            label
            for label in stored.grid[name].labels
            if (name, label) in held.places and label not in dimension.labels
            if str(label) not in objects or objects[str(label)].written
        ]
        values = [_value(label, objects) for label in labels]
        grid[name] = dimension._replace(
            values=dimension.values + values, labels=dimension.labels + labels
        )
    return replace(design, grid=grid, repetitions=max(design.repetitions, stored.repetitions))


def _value(label: Any, objects: dict[str, Entry]) -> Any:
    if label in objects:
        return objects[label].written["value"]
    return float(label) if label in ("inf", "-inf") else label


def rebuild(stored: Definition, label: str, dataset: str) -> Design:
    """The part of a stored study that has one method and one data set."""
    method, data = stored.methods[label], stored.data[dataset]
    objects = [each for dimension in stored.grid.values() for each in dimension.objects.values()]
    unwritten = data.cv is not None and data.cv_written is None
    if unwritten or any(each.written is None for each in (method, data, *objects)):
        raise InputError(
            "This cell's method, data or cv was a Python object, which a run folder does not keep. "
            "Replay it from Python with study.cell(...)."
        )
    metrics = {name: each for name, each in stored.metrics.items() if each.written}
    folders = [each.folder for each in (method, data, *metrics.values()) if each.folder]
    grid = {
        name: [_value(each, dimension.objects) for each in dimension.labels]
        for name, dimension in stored.grid.items()
        # Another data set's parameter must not fall through to this method.
        if dataset in dimension.datasets or not dimension.datasets
    }
    design = make_design(
        GuardedImporter(next(filter(Path.is_dir, map(Path, folders)), Path.cwd())),
        list(grid),
        {dataset: data.written} if dataset else data.written,
        methods={label: Method(method.written, input=method.input)},
        grid=grid,
        repetitions=stored.repetitions,
        train_fraction=stored.train_fraction or 0.5,
        seed=stored.seed,
        stratify=data.stratify,
        metrics={name: each.written for name, each in metrics.items()},
        positive=data.positive,
        cv=data.cv_written,
    )
    sided = {
        name: replace(metric, positive=metrics[name].positive.get(dataset))
        for name, metric in design.metrics.items()
    }
    return replace(design, metrics=sided)
