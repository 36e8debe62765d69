"""A folder's snapshot gives what its records give, and is never used once they would differ."""

import os
import shutil
from collections import Counter
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
import xarray as xr
from in_process import run_here
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, LeaveOneOut
from toys import Centroids, blobs

import fansbench
from fansbench import Study
from fansbench.analysis.status import describe
from fansbench.notices import CellNotice
from fansbench.resume.compare import FinishedCells
from fansbench.resume.recheck import choose_recheck
from fansbench.store import snapshot_key
from fansbench.store.folder import RunFolder, with_source
from fansbench.store.packing import pack, unpack
from fansbench.store.record import Record
from fansbench.store.results.results import Results
from fansbench.store.writing import results_file
from fansbench.study.study import design_of

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

TABLE = blobs(np.random.default_rng(0), n=16)


def drawn(rng, shift=1.0, kind=None):
    return blobs(rng, shift, n=16)


def counting_parses():
    return patch.object(Record, "from_line", wraps=Record.from_line)


def without_snapshots():
    return patch.object(RunFolder, "from_snapshot", return_value=None)


def assert_same_dataset(first, second):
    xr.testing.assert_identical(first, second)
    assert list(first.sizes) == list(second.sizes)
    assert list(first.attrs) == list(second.attrs)
    assert list(first.variables) == list(second.variables)
    assert first.encoding == second.encoding
    for name, variable in first.variables.items():
        assert variable.dtype == second[name].dtype
        assert variable.encoding == second[name].encoding
        assert variable.values.flags.writeable == second[name].values.flags.writeable


def read(path):
    """Give the Dataset, and what else the commands learn from the records."""
    folder = RunFolder(path)
    results = folder.results()
    facts = [list(describe(folder)), results.cells.kept(), results.origins]
    of_results = with_source(results.dataset(folder.sketches()), path)
    return fansbench.load(path), of_results, facts


def assert_reads_as_its_records(path, is_fast):
    with counting_parses() as parse:
        *datasets, facts = read(path)
    assert parse.called != is_fast
    with without_snapshots():
        expected, _, expected_facts = read(path)
    assert facts == expected_facts
    for dataset in datasets:
        assert_same_dataset(dataset, expected)


# Each kind of study comes up once, and the seed decides the rest.
KINDS = [
    {"data": {"table": TABLE, "drawn": drawn}, "cv": 2, "grid": {"kind": [1, "é"]}},
    {"grid": {"scenario": {"near": {"shift": 0.5}, "calm": {"a__noise": 0, "kind": "x"}}}},
    {"data": blobs(np.random.default_rng(1), n=6), "cv": LeaveOneOut(), "repetitions": 1},
    {"repetitions": 12, "methods": {"a": Centroids()}},
    {"methods": {"search": GridSearchCV(Centroids(), {"noise": [0, 1, 9]}, cv=2)}},
    {
        "data": fansbench.Data(*TABLE, coefficients=[1, 1, 1]),
        "methods": {"linear": LogisticRegression()},
        "metrics": ["coefficient_error"],
    },
]


@pytest.mark.parametrize("seed", range(len(KINDS)))
def test_any_study_reads_and_repeats_as_from_its_records(tmp_path, seed):
    rng = np.random.default_rng(seed)
    faulty = Centroids(fault=str(rng.choice(["warn", "raise"])), every=2)
    arguments = {
        "data": drawn,
        "methods": {"a": Centroids(), "faulty": faulty},
        "metrics": rng.choice(["f1", "neg_brier_score"], 1).tolist(),
        "repetitions": int(rng.integers(2, 4)),
        "seed": seed,
    }
    study = Study(**arguments | KINDS[seed])
    options = {"out": tmp_path, "until_se": 0.9 if "repetitions" in KINDS[seed] else None}
    run_here(study, results_file=True, **options)
    assert_reads_as_its_records(tmp_path, is_fast=True)

    folder = RunFolder(tmp_path)
    chosen = []
    for records in (list(folder.records()), folder.quickest_records(folder.manifest)):
        finished = FinishedCells(records)
        recheck = choose_recheck(design_of(study), folder.manifest.definition, records, True)
        cells = Counter(cell.values["seconds"] for cell in recheck.cells)
        chosen.append([finished.methods, finished.metrics, cells])
    assert chosen[0] == chosen[1]

    first = fansbench.load(tmp_path)
    with counting_parses() as parse:
        again = run_here(study, **options)
    assert not parse.called
    xr.testing.assert_identical(again, first)


def study(**changes):
    return Study(**{"data": TABLE, "methods": {"a": Centroids()}, "repetitions": 2} | changes)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    out = tmp_path_factory.mktemp("original")
    run_here(study(), out=out, results_file=True)
    return out


@pytest.fixture
def folder(original, tmp_path):
    """A copy, whose files have new times."""
    return shutil.copytree(original, tmp_path / "run", copy_function=shutil.copyfile)


def edit(path, change):
    """Change a file, and give it back its time."""
    before = path.stat()
    path.write_bytes(change(path.read_bytes()))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def with_other_accuracy(content):
    records = map(Record.from_line, content.splitlines())
    changed = [record._replace(values=record.values | {"accuracy": 0.125}) for record in records]
    return "".join(record.to_line() for record in changed).encode()


def run_as_another_version(folder):
    with patch.object(snapshot_key, "source_digest", return_value="another"):
        results_file.write_results(folder)


JOURNAL = "cells/0000.jsonl"
# Without `results_file`, a run ends as if it were killed after its last record.
CHANGES = {
    "killed run": lambda path: run_here(study(repetitions=3), out=path),
    "killed redo": lambda path: run_here(study(), out=path, redo="a"),
    "killed scoring": lambda path: run_here(study(metrics=["f1"]), out=path),
    "torn records": lambda path: edit(path / JOURNAL, lambda text: text[:-9]),
    "edited records": lambda path: edit(path / JOURNAL, with_other_accuracy),
    "damaged record": lambda path: edit(path / JOURNAL, lambda text: text.replace(b"0", b"1", 1)),
    "cut predictions": lambda path: edit(path / "predictions/0000.npys", lambda text: text[:-1]),
    "no sketches": lambda path: (path / "sketches.json").unlink(),
    "torn snapshot": lambda path: edit(path / "snapshot.zip", lambda text: text[:-99]),
    "another version": run_as_another_version,
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_folder_is_read_from_its_records(folder, change):
    CHANGES[change](folder)
    with counting_parses() as parse:
        fansbench.load(folder)
        RunFolder(folder).results()
    lines = sum(len(path.read_bytes().splitlines()) for path in folder.glob("cells/*"))
    assert parse.call_count == 2 * lines


def test_deleted_records_are_pending(folder):
    (folder / JOURNAL).unlink()
    assert (fansbench.load(folder).status == "pending").all()


def test_damaged_records_are_warned_of_after_a_later_session_too(folder):
    CHANGES["damaged record"](folder)
    fansbench.score(folder, "f1")
    with pytest.warns(UserWarning, match="1 damaged record"):
        fansbench.load(folder)


def test_a_session_that_only_lifts_until_se_shows_the_hidden_cells(tmp_path):
    longer = study(repetitions=11)
    run_here(longer, out=tmp_path, until_se=0.9)
    folder = RunFolder(tmp_path)
    last = list(folder.records())[-1]
    with open(tmp_path / JOURNAL, "a") as journal:  # as if it had been under way at the stop
        journal.write(last._replace(at=last.at | {"repetition": 10}).to_line())
    results_file.write_results(tmp_path)
    assert fansbench.load(tmp_path).status.values[0, -1] == "skipped"
    run_here(longer, out=tmp_path)
    assert fansbench.load(tmp_path).status.values[0, -1] == "ok"


def test_score_and_redo_leave_a_current_snapshot(folder):
    fansbench.score(folder, "f1")
    assert_reads_as_its_records(folder, is_fast=True)
    run_here(study(metrics=["f1"]), out=folder, redo="a", results_file=True)
    assert_reads_as_its_records(folder, is_fast=True)


def test_a_released_folder_gets_a_snapshot_with_its_derived_scores(tmp_path):
    path = shutil.copytree(Path(__file__).parents[1] / "released/format2/folds", tmp_path / "run")
    fansbench.score(path, "balanced_accuracy")
    assert "majority" in fansbench.load(path).attrs
    assert_reads_as_its_records(path, is_fast=True)


def test_a_repeated_run_rewrites_the_results_file_only_if_that_was_changed(folder):
    file = folder / "results.nc"
    with counting_parses() as parse, patch.object(results_file, "replace_file") as write:
        run_here(study(), out=folder, results_file=True)
    assert not parse.called
    assert not write.called

    file.write_text("something else")
    assert_reads_as_its_records(folder, is_fast=True)
    run_here(study(), out=folder, results_file=True)
    xr.testing.assert_identical(fansbench.load(file), fansbench.load(folder))


def test_cells_name_their_cpu_types_only_if_those_differ(folder):
    assert "timed_on" not in fansbench.load(folder).coords
    first, second = RunFolder(folder).records()
    moved = second._replace(origin=second.origin._replace(cpu="another"))
    (folder / JOURNAL).write_text(first.to_line() + moved.to_line())
    results_file.write_results(folder)
    for path in (folder, folder / "results.nc"):
        assert fansbench.load(path).timed_on.values.tolist() == [[first.origin.cpu, "another"]]


def test_a_flipped_bit_in_the_snapshot_changes_no_result(folder):
    expected = fansbench.load(folder)
    file = folder / "snapshot.zip"
    sound = file.read_bytes()
    for place in np.random.default_rng(0).integers(len(sound), size=12):
        file.write_bytes(sound[:place] + bytes([sound[place] ^ 1]) + sound[place + 1 :])
        assert_same_dataset(fansbench.load(folder), expected)


def test_unpacked_results_take_further_records_as_the_packed_ones_do(tmp_path):
    run_here(study(data=drawn, repetitions=3, metrics=["f1"]), out=tmp_path)
    folder = RunFolder(tmp_path)
    *first, last = folder.records()
    last = last._replace(notices=(CellNotice.UNSEEN_CLASS,), values=last.values | {"f1.x": 1.0})
    original = Results(folder.manifest)
    original.add_session(0, first)
    unpacked = unpack(pack(original, folder.manifest), folder.manifest)
    for results in (original, unpacked):
        results.add(last)
    assert unpacked.incidents._sampling is unpacked._sampling
    unpacked = unpack(pack(unpacked, folder.manifest), folder.manifest)
    assert unpacked.incidents.warnings() == original.incidents.warnings()
    assert_same_dataset(unpacked.dataset([]), original.dataset([]))
