"""`fansbench.report`."""

import os
from pathlib import Path
from typing import Any

import xarray as xr

from ...errors import InputError
from ...store.folder import load
from ...store.private_paths import without_paths
from ..metric_functions import attach_function
from ..tables.summaries import Style
from .page import write_page
from .sections import report_blocks
from .source import open_source

_FILE_NAME = "report.html"


def report(
    folder_or_dataset: str | os.PathLike[str] | xr.Dataset,
    out: str | os.PathLike[str] | None = None,
    *,
    metric: Any = None,
    baseline: str | None = None,
    spread: str | None = "auto",
    digits: int | None = None,
    higher_is_better: bool | None = None,
    export: str | os.PathLike[str] | None = None,
) -> Path:
    """Write the findings, tables, figures and protocol as one HTML file.

    Parameters
    ----------
    folder_or_dataset : str, path or xarray.Dataset
        A run folder, a ``.nc`` file, or results. They may be selected, joined or typed in.
    out : str or path, optional
        The file to write, or a folder for it. By default ``report.html`` in the run folder. If
        there is none, or it is read-only, the file goes into the working directory.
    metric : str, optional
        The metric that leads; by default the primary. A function is taken as in ``compare``.
    baseline : str, optional
        The method that the report is about. Only its comparisons are tested and adjusted for.
    spread, digits, higher_is_better
        As for ``ds.fans.table``.
    export : str or path, optional
        A folder into which each table and figure is written too.

    Returns
    -------
    pathlib.Path
        The file that was written.

    Examples
    --------
    >>> import fansbench, xarray as xr
    >>> values = (["classifier", "dataset"], [[0.8, 0.7, 0.6], [0.9, 0.8, 0.6]])
    >>> ds = xr.Dataset({"accuracy": values}, {"classifier": ["old", "new"]})
    >>> fansbench.report(ds, "published.html").name
    'published.html'
    """
    if isinstance(folder_or_dataset, str | os.PathLike):
        folder_or_dataset = load(folder_or_dataset)
    if not isinstance(folder_or_dataset, xr.Dataset):
        kind = type(folder_or_dataset).__name__
        raise InputError(f"A report takes a run folder, a .nc file or a Dataset, not a {kind}.")
    dataset, metric = attach_function(folder_or_dataset, metric)
    source = open_source(dataset)
    blocks = report_blocks(source, metric, Style(spread, digits, baseline, higher_is_better))
    path = _default_place(source.folder) if out is None else _chosen_place(Path(out).expanduser())
    title = "fansbench"
    if source.folder:
        title += f": {Path(without_paths(source.folder.as_posix())).name}"
    export_folder = None if export is None else Path(export).expanduser()
    return write_page(path, title, blocks, export_folder)


def _default_place(folder: Path | None) -> Path:
    if folder and os.access(folder, os.W_OK):
        return folder / _FILE_NAME
    if not os.access(Path.cwd(), os.W_OK):
        raise InputError("The working directory is read-only. Give the report a place with --out.")
    name = folder.name if folder else "fansbench"
    return Path.cwd() / f"{name}-{_FILE_NAME}"


def _chosen_place(out: Path) -> Path:
    if out.is_dir() or not out.suffix:
        return out / _FILE_NAME
    if out.suffix.lower() not in (".html", ".htm"):  # it could be the results themselves
        raise InputError(f"The report is an HTML file, so {out.name} must end in .html.")
    return out
