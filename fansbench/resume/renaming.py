"""Lets the results of a table follow it to a new label, as when its file is renamed."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from ..store.definition import DATA, Definition, DimensionEntry
from ..store.manifest import Manifest, Renaming, SessionInfo
from ..study.data.sources import FixedSource
from ..study.design.design import Design
from .compare import data_difference


def table_digests(design: Design) -> dict[str, str]:
    return {
        label: source.digest
        for label, source in design.sources.items()
        if isinstance(source, FixedSource)
    }


def find_renamed(stored: Definition, digests: Mapping[str, str]) -> dict[str, str]:
    """Map stored labels to those that their tables have now. `digests` is by today's label.

    Stored copies of one table get one label, if they were treated alike.
    """
    if "" in stored.data or "" in digests:  # a lone data set has no label to change
        return {}
    # By today's label, the stored entry whose results go there.
    owners = {
        label: entry for label, entry in stored.data.items() if entry.digest == digests.get(label)
    }
    moved = {label: entry for label, entry in stored.data.items() if label not in owners}
    renamed = {}
    for old, entry in moved.items():
        candidates = [label for label, digest in digests.items() if digest == entry.digest]
        candidates.sort(key=lambda label: label in owners)  # free labels first
        for new in candidates:
            owner = owners.setdefault(new, entry)
            if owner.positive == entry.positive and not data_difference(owner, entry):
                renamed[old] = new
                break
    return renamed


def rename_data(
    manifest: Manifest, renamed: Mapping[str, str], finished: Collection[str]
) -> Manifest:
    """Give data sets their new labels. `finished` are those with finished cells.

    A data set whose label another table takes is kept under a spare label, if it has results.
    """
    session = len(manifest.sessions)
    stored = manifest.definition.data
    displaced = {
        new: f"{new} (before run {session + 1})"
        for old, new in renamed.items()
        if new in stored and new not in renamed and stored[new].digest != stored[old].digest
    }
    labels = {
        label: renamed.get(label) or displaced.get(label) or label
        for label in stored
        if label in finished or label not in displaced
    }
    # The renaming remembers which of the earlier records count, so the new labels need not.
    valid_from = {label: manifest.valid_from[DATA][label] for label in labels}
    return replace(
        manifest,
        definition=_rename_in_definition(manifest.definition, labels),
        valid_from=manifest.valid_from | {DATA: dict.fromkeys(labels.values(), 0)},
        sessions=[_rename_in_session(start, labels) for start in manifest.sessions],
        renamings=(*manifest.renamings, Renaming(session, labels, valid_from)),
    )


def _rename_keys(by_label: Mapping[str, Any], labels: Mapping[str, str]) -> dict[str, Any]:
    return {labels[label]: value for label, value in by_label.items() if label in labels}


def _rename_all(listed: list[str], labels: Mapping[str, str]) -> list[str]:
    return list(dict.fromkeys(labels[label] for label in listed if label in labels))


def _rename_in_definition(study: Definition, labels: Mapping[str, str]) -> Definition:
    data = {}
    for label, entry in _rename_keys(study.data, labels).items():
        folds = [replace(point, at=point.at | {"dataset": label}) for point in entry.folds]
        data[label] = replace(entry, folds=folds)
    grid = _rename_in_grid(study.grid, labels)
    methods = {}
    for label, method in study.methods.items():
        inputs = _rename_keys(method.inputs, labels)
        unchecked = _rename_keys(method.unchecked, labels)
        positive = _rename_keys(method.positive, labels)
        methods[label] = replace(method, inputs=inputs, positive=positive, unchecked=unchecked)
    metrics = {}
    for name, metric in study.metrics.items():
        positive = _rename_keys(metric.positive, labels)
        unchecked = _rename_keys(metric.unchecked, labels)
        metrics[name] = replace(metric, positive=positive, unchecked=unchecked)
    return replace(study, data=data, grid=grid, methods=methods, metrics=metrics)


def _rename_in_grid(
    grid: Mapping[str, DimensionEntry], labels: Mapping[str, str]
) -> dict[str, DimensionEntry]:
    renamed = {}
    for name, dimension in grid.items():
        scenarios = {}
        for label, scenario in dimension.scenarios.items():
            scenarios[label] = replace(
                scenario,
                grid=_rename_in_grid(scenario.grid, labels),
                unreached_data=_rename_all(scenario.unreached_data, labels),
            )
        datasets = _rename_all(dimension.datasets, labels)
        renamed[name] = replace(dimension, datasets=datasets, scenarios=scenarios)
    return renamed


def _rename_in_session(start: SessionInfo, labels: Mapping[str, str]) -> SessionInfo:
    if not start.asked:
        return start
    datasets = _rename_all(start.asked["dataset"], labels)
    return start._replace(asked=start.asked | {"dataset": datasets})
