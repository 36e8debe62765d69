"""What is checked and said before any cluster starts."""

import warnings
from collections.abc import Callable
from itertools import islice
from typing import Any

import numpy as np

from ..analysis.sketch import sketch
from ..data.splitting import encode
from ..errors import InputError, describe_error
from ..labels import describe_point
from ..study.cells import DataPoint, Draw
from ..study.identity.definition import PROBED_POINTS
from ..study.imports import pack
from ..study.sources import FixedSource
from ..study.study import Study


def inspect_data(study: Study, say: Callable[[str], None]) -> list[dict[str, Any]]:
    """Says what was read, refuses data that cannot work, and gives sketches of it."""
    for name, metric in study._metrics.items():
        if callable(metric.function):
            given = "probabilities" if metric.takes_probabilities else "predicted classes"
            say(f"The metric {name} gets {given}.")
    sketches: dict[str, dict[str, Any]] = {}
    for label, source in study._sources.items():
        points = list(islice(study._data_points(label), PROBED_POINTS))
        table = _draw(study, points[0]).table
        if isinstance(source, FixedSource):
            say("\n  ".join([f"Read {label or source.name}:", *table.describe()]))
        elif _draw(study, points[0]).table.digest() != table.digest():
            raise InputError(
                f"The data function {source.name} gave different data for the same seed, so "
                "methods would not see the same rows. Draw only from the rng that it is given."
            )
        for doubt in () if source.built_in else table.doubts():
            warnings.warn(f"{label or source.name}: {doubt}", stacklevel=4)
        for point in points:
            at = {name: value for name, value in point.at.items() if name != "train_fraction"}
            try:
                table = _draw(study, point).table
            except InputError:
                if isinstance(source, FixedSource):
                    raise
                continue  # it fails its own cells
            if str(at) not in sketches:
                X = encode(table, np.arange(len(table.y)))[0]
                sketches[str(at)] = {"at": at, **sketch(X, table.y)}
    return list(sketches.values())


def _draw(study: Study, point: DataPoint) -> Draw:
    try:
        return point.draw(study.seed, 0)
    except InputError:
        raise
    except Exception as error:  # from the user's function
        place = f" at {describe_point(point.at)}" if point.at else ""
        message = f"The data function {point.source.name} failed{place}. {describe_error(error)}"
        raise InputError(message) from error


def pack_study(study: Study) -> bytes:
    try:
        return pack(study)
    except Exception as error:  # pickle raises several kinds
        raise InputError(
            "A method, metric or data function cannot be pickled for the workers. "
            f"{describe_error(error)}"
        ) from error
