"""`fansbench.run`."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import xarray as xr
from distributed import Client

from ..study.loading import load_study
from ..study.study import Study
from .clusters.launch import Launch
from .session import open_session


def run(
    study: Study | str | os.PathLike[str],
    *,
    out: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    client: Client | str | None = None,
    cluster: str | os.PathLike[str] | None = None,
    jobs: int | None = None,
    cluster_options: Mapping[str, Any] | None = None,
    redo: str | Sequence[str] = (),
    time_limit: float | str | None = None,
    dashboard: bool = False,
    progress: bool = True,
) -> xr.Dataset:
    """Compute the cells of a study that `out` does not hold yet, and return all that it asks for.

    Parameters
    ----------
    study : a Study, a built-in study's name, or the path of a TOML study or a data file.
    out : the run folder. Without it nothing is stored.
    workers : processes of the local cluster; by default one for each usable core.
    client : a Dask client, or a scheduler's address, to use instead.
    cluster : a dask-jobqueue profile's path, or a batch system's name, to use instead.
    jobs : how many batch jobs to hold; by default 1.
    cluster_options : override the profile's keys.
    redo : labels of methods whose stored cells are all discarded.
    time_limit : in seconds or as "10m", for one cell, or one class pair of a built-in method.
        Only on clusters that this starts.
    dashboard : serve Dask's dashboard on loopback. It has no password.
    progress : print progress and notices to standard error.
    """
    study = study if isinstance(study, Study) else load_study(study)
    folder = None if out is None else Path(out).expanduser()
    launch = Launch(
        folder,
        workers=workers,
        client=client,
        cluster=cluster,
        jobs=jobs,
        cluster_options=cluster_options,
        time_limit=time_limit,
        dashboard=dashboard,
    )
    with open_session(launch, progress) as session:
        return session.run(study, folder, [redo] if isinstance(redo, str) else redo)
