"""Says in a report's opening which results are missing."""

from collections.abc import Iterator

import xarray as xr

from ...labels import list_some
from ..status import describe_failures
from .source import Source, labels_of


def what_is_missing(source: Source) -> Iterator[str]:
    """Say which cells failed or are pending, and which data sets the latest run lacked."""
    dataset = source.dataset
    if "status" not in dataset:
        return
    is_pending = dataset["status"] == "pending"
    if is_pending.any():
        counts = f"{int(is_pending.sum()):,} of {is_pending.size:,}"
        yield f"{counts} cells are still to be computed: {_locate(is_pending)}."
    for sentence in describe_failures(dataset):
        yield f"{sentence}."
    latest = source.run.manifest.latest_run if source.run else None
    if latest and latest.asked and "dataset" in dataset.coords:
        labels = labels_of(dataset, "dataset")
        earlier = [label for label in labels if label not in latest.asked["dataset"]]
        if earlier:
            yield f"These count too, though only earlier runs had them: {list_some(earlier)}."
    if latest and latest.unread:
        yield f"The latest run could not read these data sets: {list_some(list(latest.unread))}."
    elif dataset["status"].isin(["ok", "skipped"]).all():
        yield "Nothing failed."


def _locate(cells: xr.DataArray) -> str:
    """Name the methods that have a true cell, each with the data sets concerned."""
    places = []
    for method in cells["classifier"].values:
        of_method = cells.sel(classifier=method)
        if not of_method.any():
            continue
        if "dataset" in cells.dims:
            has_any = of_method.any([name for name in of_method.dims if name != "dataset"])
            places.append(f"{method} on {list_some(list(cells['dataset'].values[has_any]))}")
        else:
            places.append(method)
    return "; ".join(places)
