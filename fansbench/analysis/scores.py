"""One score for each method on each data set, which is what ranks and their tests start from."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from ..errors import InputError, unknown
from ..labels import FOLD, direction_of, list_some
from .statistics import Doubles, study_of

_LEFT_OUT = "Left out for every method, since those in brackets have no result there"
_THINNED = "Ranked only on the repetitions that those in brackets have finished too"


class Scores(NamedTuple):
    values: pd.DataFrame  # data sets by methods, with no gap
    higher_is_better: bool
    remarks: list[str]  # what was left out
    precision: float  # relative: scores that are closer differ by rounding alone

    @property
    def merits(self) -> Doubles:
        """The higher, the better."""
        return np.asarray(self.values.to_numpy(float) * (1 if self.higher_is_better else -1))

    @property
    def tolerances(self) -> Doubles:
        """For each data set."""
        sizes = np.where(np.isfinite(self.merits), abs(self.merits), 0)
        return np.asarray(self.precision * sizes.max(axis=1))


def known_direction(dataset: xr.Dataset, metric: str) -> bool | None:
    """The name of a user's own function says nothing."""
    metrics = study_of(dataset).get("metrics", {})
    if (entry := metrics.get(metric)) is None:
        from_a_dict = any(each.get("of_model") for each in metrics.values())
        own = metric in ("accuracy", "balanced_accuracy", "log_loss") or "seconds" in metric
        return None if from_a_dict and not own else direction_of(metric)
    if "higher_is_better" in entry:
        return bool(entry["higher_is_better"])
    return direction_of(str(entry.get("written")).lower())  # a scorer's name, in format 1


def direction(dataset: xr.Dataset, metric: str, higher_is_better: bool | None) -> bool:
    if metric not in (metrics := [name for name in dataset.data_vars if name != "status"]):
        raise unknown("metric", metric, metrics)
    if not isinstance(higher_is_better, bool | np.bool_ | None):
        raise InputError(f"higher_is_better must be true or false, not {higher_is_better!r}.")
    known = known_direction(dataset, metric) if higher_is_better is None else higher_is_better
    if known is None:
        raise InputError(
            f"Is a higher {metric} better? Say so with higher_is_better=True or False "
            "(--higher-is-better or --lower-is-better)."
        )
    return bool(known)


def scores_of(dataset: xr.Dataset, metric: str, higher_is_better: bool | None) -> Scores:
    """Each is a mean over the repetitions that every method finished on that data set."""
    higher, values = direction(dataset, metric, higher_is_better), _by_split(dataset, metric)
    precision, remarks = max(1e-11, 4 * float(np.finfo(values.dtype).eps)), []
    unfinished = xr.zeros_like(values, bool)
    if "status" in dataset and set(dataset["status"].dims) == set(dataset[metric].dims):
        unfinished = _by_split(dataset, "status").isin(["failed", "pending"])
    has_any = values.notnull().any(values.dims[1:])
    if without := values["classifier"].values[~has_any].tolist():
        remarks.append(f"Not ranked, for lack of any {metric}: {list_some(without)}.")
    values, unfinished = values[has_any].astype(float), unfinished[has_any].any(FOLD)
    means = values.mean(FOLD).where(~unfinished.any("classifier")).mean("repetition")
    frame, lacking = means.to_pandas().T, unfinished.any("repetition").to_pandas().T
    lacking |= values.isnull().all(["repetition", FOLD]).to_pandas().T
    whole = frame.notna().all(axis=1)
    for rows, what in ((~whole, _LEFT_OUT), (whole & lacking.any(axis=1), _THINNED)):
        if places := [f"{k} ({list_some(list(v.index[v]))})" for k, v in lacking[rows].iterrows()]:
            remarks.append(f"{what}: {'; '.join(places)}.")
    if frame.shape[1] < 2 or not whole.any():
        raise InputError(" ".join(["Ranks need two methods with results on a data set.", *remarks]))
    remarks += _twins(dataset, list(frame.index[whole]))
    return Scores(frame[whole], higher, remarks, precision)


def _by_split(dataset: xr.Dataset, name: str) -> xr.DataArray:
    """By classifier, data set, repetition and fold, whichever of the last two it has."""
    values, order = dataset[name], ["classifier", "dataset", "repetition", FOLD]
    if lacking := [each for each in order[:2] if each not in values.dims]:
        raise InputError(
            f"Ranks compare methods over several data sets, and these results have no dimension "
            f"{lacking[0]!r}. On one data set, use compare."
        )
    grid = {*values.dims} - {*order} | {FOLD} & {*study_of(dataset).get("grid", ())}
    for dimension in sorted(map(str, grid & {*values.dims})):
        if values.sizes[dimension] > 1:
            example = f"{dimension}={values[dimension].values.tolist()[0]!r}"
            raise InputError(
                f"The values of {dimension} are not data sets. Select one first, as in "
                f".sel({example}) or --sel {example}."
            )
        values = values.isel({dimension: 0}, drop=True)
    for dimension in order[:2]:
        if (labels := pd.Index(values[dimension].values)).has_duplicates:
            raise InputError(f"The {dimension} {labels[labels.duplicated()][0]!r} is there twice.")
    values = values.astype(float) if values.dtype.kind in "iub" else values
    return values.expand_dims([each for each in order if each not in values.dims]).transpose(*order)


def _twins(dataset: xr.Dataset, labels: list[str]) -> Iterator[str]:
    alike = defaultdict(list)
    for label, entry in study_of(dataset).get("data", {}).items():
        if label in labels and (digest := entry["fingerprint"].get("sha256")):
            alike[digest].append(label)
    for each in alike.values():
        if len(each) > 1:
            yield f"These are the same data, and each counts as a data set: {list_some(each)}."
