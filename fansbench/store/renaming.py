"""Lets the results of a table follow it to a new label, as when its file is renamed."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from .definition import DATA, DataEntry, Definition
from .manifest import Manifest, Renaming, Start
from .merging import data_difference


def find_renamed(stored: Definition, digests: Mapping[str, str]) -> dict[str, str]:
    """Map stored labels to those that their tables have now. `digests` is by today's label.

    Stored copies of one table get one label, if they were treated alike.
    """
    if "" in stored.data or "" in digests:  # a lone data set has no label to change
        return {}
    owners = {
        label: entry for label, entry in stored.data.items() if entry.digest == digests.get(label)
    }
    moved = {label: entry for label, entry in stored.data.items() if label not in owners}
    renamed = {}
    for old, entry in moved.items():
        candidates = [label for label, digest in digests.items() if digest == entry.digest]
        for new in sorted(candidates, key=owners.__contains__):
            owner = owners.setdefault(new, entry)
            if owner.positive == entry.positive and not data_difference(owner, entry):
                renamed[old] = new
                break
    return renamed


def rename_data(manifest: Manifest, renamed: Mapping[str, str], held: Collection[str]) -> Manifest:
    """Give data sets their new labels. `held` are those with finished cells.

    A data set whose label another table takes is kept under a spare label, if it has results.
    """
    session = len(manifest.sessions)
    stored = manifest.study.data
    displaced = {
        new: f"{new} (before run {session + 1})"
        for old, new in renamed.items()
        if new in stored and new not in renamed and stored[new].digest != stored[old].digest
    }
    labels = {
        label: renamed.get(label) or displaced.get(label) or label
        for label in stored
        if label in held or label not in displaced
    }
    # The renaming remembers which of the earlier records count, so the new labels need not.
    valid_from = {label: manifest.valid_from[DATA][label] for label in labels}
    return replace(
        manifest,
        study=_rename_in_definition(manifest.study, labels),
        valid_from=manifest.valid_from | {DATA: dict.fromkeys(labels.values(), 0)},
        sessions=[_rename_in_session(start, labels) for start in manifest.sessions],
        renamings=(*manifest.renamings, Renaming(session, labels, valid_from)),
    )


def _rename_keys(by_label: Mapping[str, Any], labels: Mapping[str, str]) -> dict[str, Any]:
    return {labels[label]: value for label, value in by_label.items() if label in labels}


def _rename_all(listed: list[str], labels: Mapping[str, str]) -> list[str]:
    return list(dict.fromkeys(labels[label] for label in listed if label in labels))


def _rename_in_definition(study: Definition, labels: Mapping[str, str]) -> Definition:
    data = _rename_keys(study.data, labels)
    return replace(
        study,
        data={label: _with_label(entry, label) for label, entry in data.items()},
        grid={
            name: replace(dimension, datasets=_rename_all(dimension.datasets, labels))
            for name, dimension in study.grid.items()
        },
        methods={
            label: replace(method, inputs=_rename_keys(method.inputs, labels))
            for label, method in study.methods.items()
        },
        metrics={
            name: replace(metric, positive=_rename_keys(metric.positive, labels))
            for name, metric in study.metrics.items()
        },
    )


def _with_label(entry: DataEntry, label: str) -> DataEntry:
    folds = [point | {"at": point["at"] | {"dataset": label}} for point in entry.folds]
    return replace(entry, folds=folds)


def _rename_in_session(start: Start, labels: Mapping[str, str]) -> Start:
    if not start.asked:
        return start
    datasets = _rename_all(start.asked["dataset"], labels)
    return start._replace(asked=start.asked | {"dataset": datasets})
