"""Workers map one copy of a large table on each machine, and get what a plain loop would."""

import os
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.naive_bayes import BernoulliNB, GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fansbench import DataFile, InputError, RunError, Study
from fansbench.data.arrays import from_arrays
from fansbench.data.description import duplicates_warning, table_warnings
from fansbench.data.io.formats import delimited
from fansbench.data.row_hashes import RowHashes
from fansbench.execution.memory_file import Layout, MemoryFile, write_pickle
from fansbench.execution.running.preflight import pack_design
from fansbench.execution.scheduling import table_server
from fansbench.execution.worker import table_fetcher
from fansbench.store.record import Origin
from fansbench.study.study import design_of

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux shares a table")

RNG = np.random.default_rng(0)
Y = RNG.integers(2, size=6000)
X = RNG.normal(size=(6000, 8)) + Y[:, None] / 4


@pytest.fixture
def _all_tables_are_large(monkeypatch):
    monkeypatch.setattr(table_server, "_SMALL_TABLE_BYTES", 0)
    monkeypatch.setattr(table_server, "_SPARE_BYTES", 0)
    monkeypatch.setattr(table_server, "_PIECE_BYTES", 100_000)


@pytest.fixture
def pieces(monkeypatch, _all_tables_are_large):
    """The requests that the driver has got from workers."""
    requests = []
    send = table_server.TableServer._send_piece
    monkeypatch.setattr(
        table_server.TableServer,
        "_send_piece",
        lambda self, request: requests.append(request) or send(self, request),
    )
    return requests


def assert_is_as_a_loop(study, results, **at):
    for fold in results.fold.values.tolist():
        cell = study.cell(fold=fold, **at)
        predicted = cell.estimator.fit(cell.X_train, cell.y_train).predict(cell.X_test)
        assert results.accuracy.sel(fold=fold, **at).item() == np.mean(predicted == cell.y_test)


def mapped_file(estimator, X, y):
    """Give the inode of the one table that this process maps."""
    time.sleep(0.1)  # so that both workers get cells
    lines = Path("/proc/self/maps").read_text().splitlines()
    (inode,) = {int(line.split()[4]) for line in lines if "fansbench-table" in line}
    return inode


@pytest.mark.parametrize("drivers_host", [None, "elsewhere"])
def test_workers_map_one_copy_and_need_none_if_the_driver_is_there(
    run, client, pieces, monkeypatch, drivers_host
):
    if drivers_host:
        monkeypatch.setattr(table_server, "origin", lambda: Origin(drivers_host, "", None))
    held = []
    close = table_server.TableServer.close

    def measure_and_close(self):
        held.append(len(repr(client.get_metadata(self._run))))
        close(self)

    monkeypatch.setattr(table_server.TableServer, "close", measure_and_close)
    # The scaler writes into its input.
    method = make_pipeline(StandardScaler(copy=False), GaussianNB())
    study = Study((X, Y), methods={"m": method}, cv=6, metrics={"inode": mapped_file})
    results = run(study)
    assert_is_as_a_loop(study, results)
    np.testing.assert_array_equal(design_of(study).sources[""].table.values, X)
    assert len(np.unique(results.inode)) == 1
    assert held[0] < 1000
    assert "fansbench-table" not in str(client.run(lambda: Path("/proc/self/maps").read_text()))
    starts = [request.start for request in pieces]
    assert starts == (list(range(16, 16 + 5 * 100_000, 100_000)) if drivers_host else [])


@pytest.mark.usefixtures("_all_tables_are_large")
def test_each_kind_of_table_is_mapped(run):
    frame = pd.DataFrame(X).add_prefix("x").mask(X > 2)
    frame["word"] = np.where(X[:, 0] > 0, "high", "low")
    frame["kind"] = pd.Categorical(RNG.choice(["a", "b", None], len(X)))
    unsorted = sparse.csr_array(np.maximum(X, 0))[:, ::-1]  # SciPy sorts these in place
    data = {"frame": (frame, Y), "sparse": (unsorted, Y), "single": (X.astype("f4"), Y)}
    study = Study(data, methods={"dense": GaussianNB(), "any": BernoulliNB()}, cv=2)
    results = run(study)
    for dataset in data:
        for classifier in ("dense", "any"):
            assert_is_as_a_loop(study, results, dataset=dataset, classifier=classifier)


def test_a_design_makes_workers_import_nothing_of_the_drivers():
    packed = pack_design(design_of(Study((X, Y), methods=["naive-bayes"], cv=2)))
    assert b"fansbench.execution.running" not in packed
    assert b"fansbench.data.io" not in packed


def test_a_file_is_private_and_what_is_written_to_its_mapping_stays_there():
    file, layout = write_pickle(b"pickle", [memoryview(b"buffer")])
    assert os.stat(file.path).st_mode & 0o777 == 0o600
    assert os.stat(file.path).st_nlink == 0
    file.map()[-1] = 0
    assert bytes(MemoryFile.open(file.path, layout.mark).map()[-6:]) == b"buffer"
    assert MemoryFile.open(file.path, b"another mark") is None


def test_a_worker_waits_for_a_copy_only_while_it_grows():
    file = MemoryFile.create(b"mark")
    layout = Layout(b"mark", [(4, 6)])
    assert table_fetcher._whole_copy([file.path, "/proc/0/fd/0"], layout, 0.05) is None
    threading.Timer(0.1, file.append, [b"ab"]).start()
    assert bytes(table_fetcher._whole_copy([file.path], layout, 60).map()) == b"markab"


def test_a_lack_of_room_is_named():
    with pytest.raises(RunError, match=r"Cannot hold the data .* No space left"):
        MemoryFile(open("/dev/full", "wb", buffering=0)).append(b"table")  # noqa: SIM115


def test_ids_groups_and_duplicates_are_judged_by_all_rows():
    def warned(**columns):
        return " ".join(table_warnings(from_arrays(pd.DataFrame({"x": X[:, 0]} | columns), Y)))

    counting = np.arange(len(Y))
    groups = 2 * (counting // 10) + Y
    assert "looks like an id" in warned(n=counting)
    assert "id of a group" in warned(g=groups)
    assert not warned(n=np.r_[counting[:-1], 0], g=np.r_[groups[:-1], groups[-1] ^ 1])
    signs = RNG.choice([-1.0, 1.0], size=(len(Y), 13))
    copies = len(signs) - len(np.unique(signs, axis=0))
    assert f"{copies:,} rows" in duplicates_warning(RowHashes(from_arrays(signs, Y)))


def test_a_file_reads_the_same_in_pieces(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "_PIECE_BYTES", 20_000)
    monkeypatch.setattr(delimited, "_LEAST_ROWS_OF_A_PIECE", 1)
    is_late = np.arange(len(Y)) > 5000
    frame = pd.DataFrame(X).add_prefix("x")
    frame["whole at first"] = np.where(is_late, "0.5", "1")
    frame["absent at first"] = np.where(is_late, "word", "NA")
    lines = frame.assign(y=Y).to_csv(index=False).splitlines(keepends=True)
    path = tmp_path / "t.csv"
    path.write_text("".join(lines))
    features, classes = DataFile(path).read()
    np.testing.assert_array_equal(features.iloc[:, :9], np.c_[X, np.where(is_late, 0.5, 1)])
    np.testing.assert_array_equal(features["absent at first"].notna(), is_late)
    np.testing.assert_array_equal(classes, Y)

    # Now each line is a piece of its own, and the longer one is in no sample.
    monkeypatch.setattr(delimited, "_PIECE_BYTES", 0)
    monkeypatch.setattr(delimited, "_LEAST_ROWS_OF_A_PIECE", 0)
    monkeypatch.setattr(delimited, "_SAMPLE_BYTES", 0)
    path.write_text("".join([*lines[:20], f"7,{lines[20]}", *lines[21:40]]))
    with pytest.raises(InputError, match="ow 21"):
        DataFile(path).read()
