"""A study as the plain data that a run folder keeps, and back."""

import contextlib
import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError
from ..imports import Importer
from ..sources import FixedSource
from ..study import Study
from .fingerprint import fingerprint

PROBED_POINTS = 9  # of each data set's grid, the driver draws repetition 0 at so many


def define(study: Study) -> dict[str, Any]:
    """docs/run-folder.md describes the keys."""
    folder = str(study._folder)

    def entry(described: dict[str, Any], written: Any) -> dict[str, Any]:
        plain = written if _is_plain(written) else None
        imports = {"folder": folder} if "code" in described and plain else {}
        return {"fingerprint": described, "written": plain, **imports}

    return {
        "seed": study.seed,
        "repetitions": study.repetitions,
        "train_fraction": None if "train_fraction" in study._grid else study.train_fraction,
        "grid": {
            name: {
                "labels": dimension.labels,
                "datasets": dimension.datasets,
                # What a label alone does not pin down.
                "objects": {
                    str(label): entry(fingerprint(value), {"value": value})
                    for label, value in zip(dimension.labels, dimension.values, strict=True)
                    if not isinstance(value, str | int | float)
                },
            }
            for name, dimension in study._grid.items()
        },
        "data": {
            label: entry(source.fingerprint(), source.written)
            | {
                "stratify": next(study._data_points(label)).stratify,
                "fixed": isinstance(source, FixedSource),
                "draws": {} if source.built_in else dict(_draws(study, label)),
            }
            for label, source in study._sources.items()
        },
        "methods": {
            label: entry(fingerprint(method.estimator), method.written)
            for label, method in study._methods.items()
        },
        "metrics": {
            name: entry(fingerprint(metric.function), metric.written)
            for name, metric in study._metrics.items()
        },
    }


def _draws(study: Study, dataset: str) -> Iterator[tuple[str, str]]:
    """Digests of what a function draws, since its code says nothing of the files that it reads."""
    if isinstance(study._sources[dataset], FixedSource):
        return
    for point in islice(study._data_points(dataset), PROBED_POINTS):
        with contextlib.suppress(Exception):  # reported by the run
            table = point.draw(study.seed, 0).table
            # Rounded, as the last digits may differ between CPU types.
            rounded = table._replace(values=table.values.astype(np.float32))
            yield point.key, rounded.digest()[:16]


def _is_plain(value: Any) -> bool:
    try:
        json.dumps(value, allow_nan=False)
    except (TypeError, ValueError):
        return False
    return True


def rebuild(definition: dict[str, Any], classifier: str, dataset: str) -> Study:
    """The part of a stored study that has one method and one data set."""
    method, data = definition["methods"][classifier], definition["data"][dataset]
    objects = [each for d in definition["grid"].values() for each in d["objects"].values()]
    if any(each["written"] is None for each in (method, data, *objects)):
        raise InputError(
            "This cell's method or data was a Python object, which a run folder does not keep. "
            "Replay it from Python with study.cell(...)."
        )
    metrics = {name: each for name, each in definition["metrics"].items() if each["written"]}
    folders = [each["folder"] for each in (method, data, *metrics.values()) if "folder" in each]
    grid = {
        name: [_value(label, dimension["objects"]) for label in dimension["labels"]]
        for name, dimension in definition["grid"].items()
        # Another data set's parameter must not fall through to this method.
        if dataset in dimension["datasets"] or not dimension["datasets"]
    }
    return Study(
        {dataset: data["written"]} if dataset else data["written"],
        methods={classifier: method["written"]},
        grid=grid,
        repetitions=definition["repetitions"],
        train_fraction=definition["train_fraction"] or 0.5,
        seed=definition["seed"],
        stratify=data["stratify"],
        metrics={name: each["written"] for name, each in metrics.items()},
        _importer=Importer(Path(folders[0] if folders else ".")),
        _idle=list(grid),
    )


def _value(label: Any, objects: dict[str, Any]) -> Any:
    if label in objects:
        return objects[label]["written"]["value"]
    return float(label) if label in ("inf", "-inf") else label
