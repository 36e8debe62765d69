"""The standard error of a difference on one test set, over its rows or its groups."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from ...catch_warnings import caught_warnings
from ...errors import InputError
from ...metrics.built_in import BY_ROW
from ...metrics.lookup import STANDARD, interpret, sklearn_metric
from ...metrics.metric import score_prediction
from ...metrics.prediction import Tested
from ...randomness import seeded_globally
from ..functions import METRICS
from .statistics import Doubles, data_label, study_of

_RESAMPLES = 500


class Measure(NamedTuple):
    name: str
    of: Callable[[Tested], Any]  # one value, or one for each row
    by_row: bool


def find_metric(dataset: xr.Dataset, name: str, place: dict[str, Any]) -> Measure | None:
    """None for a variable that is no function of the predictions."""
    if name in BY_ROW:
        return Measure(name, lambda tested: BY_ROW[name](tested.y, tested.prediction), True)
    study, label = study_of(dataset), data_label(dataset, place)
    entry, positive = study.get("metrics", {}).get(name), None
    if name in STANDARD:
        metric = STANDARD[name]
    elif not entry or entry.get("of_model"):
        return None
    else:
        metric = dataset.encoding.get(METRICS, {}).get(name) or _as_written(name, entry["written"])
        positive = entry.get("positive", {}).get(label)
    return Measure(
        name, lambda tested: score_prediction({name: metric}, tested, positive)[name], False
    )


def _as_written(name: str, written: str | None) -> Any:
    """Find one of scikit-learn's metrics. Other code runs only when the user names it."""
    known = sklearn_metric(written) if written and ":" in written else written
    if known is None:
        raise InputError(
            f"The bootstrap needs the function behind {name}, which a run folder does not keep. "
            f"Give it as metric={{{name!r}: function}}, or as --metric {written or 'module:name'}."
        )
    return interpret(known)[1]


def row_error(
    measure: Measure, pairs: list[tuple[Tested, Tested]], differences: Doubles
) -> tuple[str, float, int]:
    """The test's name, the error, and the number of rows or groups. `pairs` is by repetition."""
    pairs = [
        (a.take(np.argsort(a.prediction.rows)), b.take(np.argsort(b.prediction.rows)))
        for a, b in pairs
    ]
    first = pairs[0][0]
    if not all(np.array_equal(each.y, first.y) for pair in pairs for each in pair):
        raise InputError("These predictions are not all of the same test rows.")
    units = np.unique(
        np.arange(len(first.y)) if first.groups is None else first.groups, return_inverse=True
    )[1]
    n, over = int(units.max()) + 1, "rows" if first.groups is None else "groups"
    with seeded_globally(0), caught_warnings():
        found = np.array([np.subtract(measure.of(a), measure.of(b), dtype=float) for a, b in pairs])
        if not np.allclose(found.reshape(len(pairs), -1).mean(axis=1), differences, atol=1e-9):
            raise InputError(
                f"The kept predictions and this function do not give the stored {measure.name}."
            )
        if measure.by_row:
            d = found.mean(axis=0)
            spread = math.sqrt(np.sum(np.bincount(units, d - d.mean()) ** 2)) / len(d)
        else:
            spread = float(np.nanstd(list(_bootstrap(measure, pairs, found, units)), ddof=1))
    name = f"paired {'t' if measure.by_row else 'bootstrap'} over {over}"
    return name, spread * math.sqrt(n / (n - 1)) if n > 1 else math.nan, n


def _bootstrap(
    measure: Measure,
    pairs: list[tuple[Tested, Tested]],
    differences: Doubles,
    units: NDArray[np.intp],
) -> Iterator[float]:
    """How far each resample's difference is from its own repetition's, which are taken in turn."""
    rng, n = np.random.default_rng(0), units.max() + 1
    for number in range(_RESAMPLES):
        (a, b), whole = pairs[number % len(pairs)], differences[number % len(pairs)]
        rows = np.repeat(
            np.arange(len(units)), np.bincount(rng.integers(n, size=n), minlength=n)[units]
        )
        try:
            yield measure.of(a.take(rows)) - measure.of(b.take(rows)) - whole
        except (ValueError, ZeroDivisionError):  # as when the resample lacks a class
            yield math.nan
