"""The function `fansbench.run`, which turns its arguments into a session and a design."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import xarray as xr
from distributed import Client

from ...study.design.validation import with_run_options
from ...study.files.loading import load_study
from ...study.study import Study, design_of
from ..clusters.launch import Launch
from .session import open_session


def run(
    study: Study | str | os.PathLike[str],
    *,
    out: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    threads: int = 1,
    client: Client | str | None = None,
    cluster: str | os.PathLike[str] | None = None,
    jobs: int | None = None,
    cluster_options: Mapping[str, Any] | None = None,
    redo: str | Sequence[str] = (),
    time_limit: float | str | None = None,
    predictions: bool | None = None,
    until_se: float | None = None,
    dashboard: bool = False,
    progress: bool = True,
) -> xr.Dataset:
    """Compute the cells of a study that `out` does not hold yet, and return all that it asks for.

    Parameters
    ----------
    study : Study, str or path
        A study, the name of a built-in one, or the path of a TOML study, a data file, a suite or a
        run folder.
    out : str or path, optional
        The run folder. Without it nothing is stored.
    workers : int, optional
        Processes of the local cluster; by default the usable cores, divided by `threads`.
    threads : int, default=1
        The cores of each worker, which its methods may use. A batch job's are divided likewise.
    client : distributed.Client or str, optional
        A Dask client, or a scheduler's address, to use instead.
    cluster : str or path, optional
        A dask-jobqueue profile, or the name of a batch system, to use instead.
    jobs : int, default=1
        How many batch jobs to hold.
    cluster_options : dict, optional
        Override the profile's keys.
    redo : str or list of str, optional
        Methods, data sets or metrics whose stored results are discarded and computed again. The
        study must ask for all that they hold. A lone data set is "data".
    time_limit : float or str, optional
        In seconds or as "10m", for one cell, or for each of its class pairs or trials. Only on
        clusters that this starts.
    predictions : bool, optional
        Whether to keep each cell's predictions, for further metrics and for curves. By default
        `out` keeps them up to 1 GB, and without `out` only those of a fixed test set are held.
    until_se : float, optional
        Stop each point of the grid once the standard error of every method's primary metric, over
        10 repetitions or more, is this small. The study's `repetitions`, by default 100, is the
        most.
    dashboard : bool, default=False
        Serve Dask's dashboard on loopback. It has no password.
    progress : bool, default=True
        Print progress and notices to standard error.

    Returns
    -------
    xarray.Dataset
        A variable for each metric, and ``status``, over the dimensions ``classifier``, the grid's,
        ``repetition``, and with `cv` also ``fold``. Failed cells are NaN, and get a warning.

    Raises
    ------
    InputError
        If the study cannot work, or differs from the one whose cells `out` holds.
    RunError
        If the run cannot go on. Its finished cells are kept.

    Examples
    --------
    >>> import fansbench
    >>> study = fansbench.Study("binary", methods=["PLR", "FANS"], grid={"L": [1]}, repetitions=2)
    >>> ds = fansbench.run(study, progress=False)
    >>> ds.accuracy.dims
    ('classifier', 'L', 'repetition')
    >>> bool(ds.accuracy.sel(classifier="FANS").mean() > 0.9)
    True
    """
    design = design_of(study) if isinstance(study, Study) else load_study(study)
    design = with_run_options(design, until_se, predictions)
    folder = None if out is None else Path(out).expanduser()
    launch = Launch(
        folder,
        workers=workers,
        threads=threads,
        client=client,
        cluster=cluster,
        jobs=jobs,
        cluster_options=cluster_options,
        time_limit=time_limit,
        dashboard=dashboard,
    )
    if isinstance(redo, str):
        redo = [redo]
    with open_session(launch, progress) as session:
        return session.run(design, folder, redo)
