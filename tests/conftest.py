import gc
import os
from functools import partial
from pathlib import Path

import dask
import pytest
from click.testing import CliRunner
from distributed import LocalCluster
from distributed.utils import get_mp_context
from threadpoolctl import threadpool_limits
from toys import start

import fansbench
from fansbench.cli.main import app
from fansbench.execution.clusters.local import dask_settings, local_cluster
from fansbench.execution.log import logging_to
from fansbench.execution.scheduling.plan import Unit
from fansbench.execution.worker.computer import CellComputer
from fansbench.store.writing import recorder
from fansbench.study.study import design_of


def pytest_collection_finish():
    gc.freeze()  # or each full collection visits all that was imported
    gc.set_threshold(20_000)


@pytest.fixture(scope="session", autouse=True)
def _one_thread():
    """BLAS threads spin on the oracle's small matrices, and starve the other tests."""
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session", autouse=True)
def _workers_import_once():
    """Tests start and kill many workers. Those of commands, scripts and notebooks are spawned."""
    with dask.config.set({"distributed.worker.multiprocessing-method": "forkserver"}):
        preload = ["fansbench.execution.worker.preload"]
        get_mp_context().set_forkserver_preload(preload)
        yield


@pytest.fixture(scope="session", autouse=True)
def _idle_clusters_rest():
    """Each of pytest's processes keeps two clusters, which mostly wait."""
    with dask.config.set({"distributed.worker.memory.monitor-interval": "1s"}):
        yield


@pytest.fixture(scope="session")
def client():
    """Two worker processes, with the settings of `fansbench.run`."""
    with local_cluster(2, dashboard=False) as cluster:
        yield cluster.client


@pytest.fixture(scope="session")
def scheduler():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with dask.config.set(dask_settings(dashboard=False)):
        cluster = LocalCluster(n_workers=1, threads_per_worker=1, **options)
    with cluster:
        yield f"--scheduler={cluster.scheduler_address}"


@pytest.fixture(scope="session")
def run(client):
    return partial(fansbench.run, client=client, progress=False)


@pytest.fixture(scope="session")
def compute():
    """The values of one cell as a worker computes them, but here, where errors come through."""

    def compute(study, **at):
        design = design_of(study)
        setting, repetition, fold = design.locate({"repetition": 0, **at})
        unit = Unit((design.settings.index(setting),), repetition, fold)
        return CellComputer(design).records(unit)[0].values

    return compute


@pytest.fixture
def _no_results_file(monkeypatch):
    """For tests of many tiny runs, a third of which would go into writing results.nc."""
    monkeypatch.setattr(recorder, "write_results", lambda path: None)


@pytest.fixture
def events(tmp_path_factory):
    """A function that reads the log. Not caplog, whose handler Dask silences with its own."""
    folder = tmp_path_factory.mktemp("log")
    with logging_to(folder):
        yield (folder / "run.log").read_text


@pytest.fixture
def cli(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *words: CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)


@pytest.fixture
def start_on(tmp_path):
    """Starts the command on a batch system."""
    drivers = []

    def start_on(system, study, jobs, **options):
        overrides = [f"--cluster-option={key}={value}" for key, value in options.items()]
        place = "--out", tmp_path / "out", f"--cluster={system}", f"--jobs={jobs}"
        drivers.append(start("run", study, *place, *overrides))
        return drivers[-1]

    yield start_on
    for driver in drivers:
        driver.terminate()
        driver.wait()


@pytest.fixture
def uci_folder():
    folder = Path(os.environ.get("FANSBENCH_DATA", "absent"))
    if not all((folder / name).exists() for name in ("spambase.data", "segmentation.test")):
        pytest.skip("FANSBENCH_DATA does not hold the UCI files")
    return folder
