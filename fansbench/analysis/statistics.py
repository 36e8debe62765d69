"""Summaries and paired tests over `repetition`. docs/results.md has the formulas."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from ..errors import InputError, unknown
from ..labels import find_method

Doubles = NDArray[np.float64]


def values_of(dataset: xr.Dataset, metric: str) -> xr.DataArray:
    """A metric with `classifier` first and `repetition` last, even after `.sel` took them."""
    metrics = [name for name in dataset.data_vars if name != "status"]
    if metric not in metrics:
        raise unknown("metric", metric, metrics)
    values = dataset[metric]
    ends = [name for name in ("classifier", "repetition") if name not in values.dims]
    if "repetition" in ends and "repetition" not in values.coords:
        raise InputError(
            "These results have no 'repetition': select with .sel, but do not average."
        )
    return values.expand_dims(ends).transpose("classifier", ..., "repetition")


def _rows(values: xr.DataArray) -> tuple[pd.Index, Doubles]:
    """A row of repetitions for each combination of the other dimensions."""
    names = list(values.dims[:-1])
    levels = [values[name].values for name in names]
    if len(names) > 1:
        index = pd.MultiIndex.from_product(levels, names=names)
    else:
        index = pd.Index(levels[0], name=names[0]) if names else pd.RangeIndex(1)
    return index, values.values.reshape(len(index), values.shape[-1])


def summary(dataset: xr.Dataset, metric: str) -> pd.DataFrame:
    index, rows = _rows(values_of(dataset, metric))
    frame = pd.DataFrame(rows, index)
    # Rows may have no values, or infinite ones.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        mean, sd, median, n = (
            frame.mean(axis=1),
            frame.std(axis=1),
            frame.median(axis=1),
            frame.count(axis=1),
        )
    return pd.DataFrame({"mean": mean, "sd": sd, "se": sd / np.sqrt(n), "median": median, "n": n})


def count_not_finite(dataset: xr.Dataset, metric: str) -> int:
    """Finished cells without a finite value, of the methods to which the metric applies."""
    values = values_of(dataset, metric)
    finished = dataset["status"] == "ok" if "status" in dataset else values.notnull()
    applies = values.notnull().any(values.dims[1:])
    return int((finished & applies & ~np.isfinite(values)).sum())


def compare(dataset: xr.Dataset, a: str, b: str, metric: str, confidence: float) -> pd.DataFrame:
    from scipy.special import stdtr, stdtrit

    if not 0 < confidence < 1:
        raise InputError(f"confidence must lie between 0 and 1, not {confidence!r}.")
    if lost := {"fixed_data", "test_share"} - set(dataset.coords):
        raise InputError(f"The coordinate {lost.pop()!r} decides the test, and it was dropped.")
    values = values_of(dataset, metric)
    pair = [find_method(name, values["classifier"].values) for name in (a, b)]
    first, second = (values.sel(classifier=label, drop=True) for label in pair)
    with np.errstate(invalid="ignore"):
        differences = first - second
    index, rows = _rows(differences)
    fixed, share = (
        dataset[name]
        .broadcast_like(differences)
        .transpose(*differences.dims)
        .values[..., 0]
        .ravel()
        for name in ("fixed_data", "test_share")
    )
    frame = pd.DataFrame(rows)
    with np.errstate(divide="ignore", invalid="ignore"):
        mean, n = frame.mean(axis=1).to_numpy(), frame.count(axis=1).to_numpy()
        # Splits of one data set share rows, which Nadeau and Bengio (2003) allow for.
        se = frame.std(axis=1).to_numpy() * np.sqrt(1 / n + np.where(fixed, share / (1 - share), 0))
        t = np.where((mean == 0) & (se == 0), 0, mean / se)
    margin, p = stdtrit(n - 1, (1 + confidence) / 2) * se, 2 * stdtr(n - 1, -abs(t))
    columns = {"difference": mean, "low": mean - margin, "high": mean + margin, "p": p}
    test = np.where(fixed, "Nadeau-Bengio", "paired t")
    distinct, copies = _distinct_rows(dataset, values, pair)
    adjusted = holm(p[distinct])[copies]
    return pd.DataFrame({**columns, "p_holm": adjusted, "n": n, "test": test}, index)


def _distinct_rows(
    dataset: xr.Dataset, values: xr.DataArray, pair: list[str]
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """One row for each comparison, and for every row, which of those it repeats.

    Cells are repeated along the dimensions that do not reach them. A copy has even the same
    `seconds`, while cells that were computed apart do not, however alike their scores.
    """
    alike = [
        values_of(dataset, str(name)).transpose(*values.dims).sel(classifier=label, drop=True)
        for name in {values.name, "seconds"} & set(dataset.data_vars)
        if values_of(dataset, str(name)).sizes == values.sizes
        for label in pair
    ]
    rows = np.hstack([_rows(each)[1] for each in alike])
    return np.unique([row.tobytes().hex() for row in rows], return_index=True, return_inverse=True)[
        1:
    ]


def by_point(table: pd.DataFrame) -> Iterator[tuple[dict[str, Any], dict[Any, Any]]]:
    """Each row of a summary or a comparison, after its place in the grid."""
    for place, row in zip(table.index, table.to_dict("records"), strict=True):
        labels = place if isinstance(place, tuple) else (place,)
        yield {str(k): v for k, v in zip(table.index.names, labels, strict=True) if k}, row


def holm(p: Doubles) -> Doubles:
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.minimum(1, np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)))
    return adjusted
