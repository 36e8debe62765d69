import itertools
import json
import os
import re
import shutil
import socket
import time
import warnings
from contextlib import ExitStack, suppress
from pathlib import Path
from unittest.mock import Mock

import filelock
import pytest
from in_process import run_here
from toys import Centroids, assert_same_numbers, blobs

import fansbench
from fansbench import InputError, Study
from fansbench.store.record import Record
from fansbench.store.writing import lock

VERSION_1 = Path(__file__).parents[1] / "released/built-in"


@pytest.fixture
def folder(tmp_path):
    return Path(shutil.copytree(VERSION_1, tmp_path / "run"))


def test_the_split_id_of_a_simulation_is_the_one_in_stored_files():
    ds = run_here(Study("binary", methods=["knn"], repetitions=1))
    assert ds.split_id.item() == 98585534935658


def test_a_newer_version_is_refused_by_name(folder):
    (folder / "run.json").write_text('{"format_version": 99}')
    for attempt in (lambda: fansbench.load(folder), lambda: run_here("binary", out=folder)):
        with pytest.raises(InputError, match="format version 99"):
            attempt()


def test_a_driver_on_another_node_blocks_only_while_it_lives(tmp_path, monkeypatch):
    (file := tmp_path / "driver.json").write_text('{"host": "node7", "pid": 1}')
    monkeypatch.setattr(lock, "time", Mock(wraps=time))
    lock.time.sleep = lambda _: os.utime(file, (time.time() + 1,) * 2)  # it beats while we wait
    with pytest.raises(InputError, match="process 1 on node7"), lock.locked(tmp_path):
        pass
    lock.time.sleep, lock.time.monotonic = Mock(), itertools.count().__next__
    with lock.locked(tmp_path):
        assert lock.live_driver(tmp_path).pid == os.getpid()
    assert lock.live_driver(tmp_path) is None


@pytest.mark.parametrize("host", ["node7", socket.gethostname()])
def test_a_held_lock_yields_if_its_node_is_dead_but_not_if_its_driver_is_suspended(tmp_path, host):
    (file := tmp_path / "driver.json").write_text(json.dumps({"host": host, "pid": os.getpid()}))
    os.utime(file, (time.time() - 86400,) * 2)
    with filelock.FileLock(tmp_path / "driver.lock"), ExitStack() as stack:
        if host == "node7":
            stack.enter_context(lock.locked(tmp_path))
        with pytest.raises(InputError, match="in use"), lock.locked(tmp_path):
            pass


def test_no_flipped_bit_changes_a_record():
    values = {"accuracy": 0.56, "seconds": 0.25}
    line = Record({"classifier": "a", "repetition": 3}, values, test_share=0.25).to_line().encode()
    for place, bit in itertools.product(range(len(line)), range(8)):
        flipped = line[:place] + bytes([line[place] ^ 1 << bit]) + line[place + 1 :]
        with suppress(ValueError):
            assert Record.from_line(flipped) == Record.from_line(line)


def test_a_damaged_folder_heals_itself(tmp_path):
    study = Study(blobs, methods={"a": Centroids()}, repetitions=4)
    clean, journal = run_here(study, out=tmp_path), tmp_path / "cells/0000.jsonl"
    first, second, *rest = journal.read_text().splitlines()
    strays = ["[]", "7", "null", "{}", '{"at": [], "error": "x"}', '{"at": {}, "added": {}}']
    too_high = [each.replace('"accuracy":', '"accuracy":25') for each in (first, second)]
    too_high[1] = re.sub(r',"crc":\d+', "", too_high[1])  # as earlier releases wrote it
    journal.write_text("\n".join([*strays, *too_high, *rest]))
    (tmp_path / "sketches.json").write_text("")
    with pytest.warns(UserWarning, match="damaged record"):
        damaged = fansbench.load(tmp_path)
    assert sorted(damaged.status.values.flat) == ["ok"] * 2 + ["pending"] * 2
    with warnings.catch_warnings(action="error"):  # it has been said
        fansbench.load_predictions(damaged)
    assert_same_numbers(run_here(study, out=tmp_path), clean)
    assert fansbench.load(tmp_path).sketches == clean.sketches


@pytest.mark.parametrize("text", ["", '{"format_version": 2}', '{"format_version": 2, "study": 1}'])
def test_a_damaged_manifest_is_named(folder, text):
    (folder / "run.json").write_text(text)
    with pytest.raises(InputError, match=r"Cannot read .*run\.json"):
        fansbench.load(folder)


@pytest.mark.parametrize(
    "edit",
    [
        lambda stored: stored["study"].update(seed=7),
        lambda stored: stored["study"].update(repetitions="x"),
        lambda stored: stored.update(sessions=[]) or stored.pop("crc"),
        lambda stored: stored.update(valid_from={}) or stored.pop("crc"),
    ],
)
def test_a_manifest_that_parses_but_is_damaged_is_named(tmp_path, edit):
    run_here(Study(blobs, methods=["knn"], repetitions=1), out=tmp_path)
    edit(stored := json.loads((tmp_path / "run.json").read_text()))
    (tmp_path / "run.json").write_text(json.dumps(stored))
    with pytest.raises(InputError, match=r"Cannot read .*run\.json"):
        fansbench.load(tmp_path)


def test_a_record_is_not_trusted_for_having_lost_the_name_of_its_checksum():
    line = Record({"classifier": "a", "repetition": 0}, {"accuracy": 1, "seconds": 0}).to_line()
    with pytest.raises(ValueError, match="damaged"):
        Record.from_line(line.replace("crc", "crb").encode())


@pytest.mark.parametrize(
    "arguments",
    [
        {"methods": {"a\0": "knn"}},
        {"data": {"caf\udce9": blobs, "b": blobs}},
        {"grid": {"kind": ["\0"]}},
        {"grid": {".": [1]}},
        {"grid": {"_nc4_non_coord_x": [1]}},
    ],
)
def test_what_netcdf_cannot_store_is_refused_at_once(arguments):
    with pytest.raises(InputError, match=r"netCDF cannot store|must be plain text"):
        Study(**{"data": lambda rng, **more: blobs(rng), "methods": ["knn"]} | arguments)
