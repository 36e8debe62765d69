"""One score for each method on each data set, which is what ranks and their tests start from."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from ...errors import InputError
from ...labels import FOLD, direction_of, list_some
from ..tables.table import in_percent
from .statistics import Doubles, check_metric, check_same_rows, study_of

_LEFT_OUT = "Left out for every method, since those in brackets have no result there"
_THINNED = "Ranked only on the splits on which those in brackets have results too"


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
    check_metric(dataset, metric)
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
    """Each is a mean over those splits of a data set on which every method has a result."""
    higher, values = direction(dataset, metric, higher_is_better), _by_split(dataset, metric)
    precision, remarks = max(1e-11, 4 * float(np.finfo(values.dtype).eps)), []
    has_any = values.notnull().any(values.dims[1:])
    if without := values["classifier"].values[~has_any].tolist():
        remarks.append(f"Not ranked, for lack of any {metric}: {list_some(without)}.")
    values = values[has_any].astype(float)
    _check_one_unit(values, metric)
    check_same_rows(values)
    gaps = values.isnull() & values.notnull().any("classifier")
    if "status" in dataset and set(dataset["status"].dims) == set(dataset[metric].dims):
        # As in a summary, an unfinished fold takes its whole repetition.
        gaps |= _by_split(dataset, "status")[has_any].isin(["failed", "pending"]).any(FOLD)
    means = values.where(~gaps.any("classifier")).mean(FOLD).mean("repetition").to_pandas().T
    splits = ["repetition", FOLD]
    culprits = (gaps.any(splits) | values.isnull().all(splits)).to_pandas().T
    ranked = means.notna().all(axis=1)
    for rows, what in ((~ranked, _LEFT_OUT), (ranked & culprits.any(axis=1), _THINNED)):
        if places := [f"{k} ({list_some(list(v.index[v]))})" for k, v in culprits[rows].iterrows()]:
            remarks.append(f"{what}: {'; '.join(places)}.")
    if means.shape[1] < 2 or not ranked.any():
        raise InputError(" ".join(["Ranks need two methods with results on a data set.", *remarks]))
    means = _without_copies(dataset, means[ranked], remarks)
    return Scores(means, higher, remarks, precision)


def _check_one_unit(values: xr.DataArray, metric: str) -> None:
    """Published figures are often in percent, and would then win everywhere."""
    above_one = in_percent(values, metric).any(values.dims[1:])
    if above_one.any() and not above_one.all():
        methods = list_some(values["classifier"].values[above_one].tolist())
        raise InputError(f"The {metric} of {methods} is in percent, and that of the others is not.")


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


def _without_copies(dataset: xr.Dataset, means: pd.DataFrame, remarks: list[str]) -> pd.DataFrame:
    """Keep one row for each table, however many labels it has."""
    labels_by_table = defaultdict(list)
    for label, entry in study_of(dataset).get("data", {}).items():
        if label in means.index and (digest := entry["fingerprint"].get("sha256")):
            labels_by_table[digest].append(label)
    for *earlier, latest in labels_by_table.values():
        if earlier:
            remarks.append(f"{list_some(earlier)} and {latest} are one table, which counts once.")
            means = means.drop(earlier)
    return means
