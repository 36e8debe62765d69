import json
import os
import shutil
import threading
import time
from pathlib import Path

import pytest
import xarray as xr

import fansbench
from fansbench import InputError
from fansbench.results import claim

VERSION_1 = Path(__file__).parents[1] / "released/built-in"


@pytest.fixture
def folder(tmp_path):
    return Path(shutil.copytree(VERSION_1, tmp_path / "run"))


def test_a_folder_of_version_1_opens_whole():
    ds = fansbench.load(VERSION_1)
    xr.testing.assert_equal(ds, fansbench.load(VERSION_1 / "results.nc"))
    assert dict(ds.accuracy.sizes) == {"classifier": 2, "rho": 2, "L": 2, "repetition": 2}
    record = json.loads((VERSION_1 / "cells/0000.jsonl").read_text().splitlines()[0])
    assert (ds.accuracy.sel(record["at"]) == record["values"]["accuracy"]).all()


@pytest.mark.filterwarnings("ignore:.*several versions")
def test_a_folder_of_version_1_resumes_and_its_seeds_mean_the_same(run, folder):
    before, study = fansbench.load(folder), folder / "study.toml"
    xr.testing.assert_equal(run(study, out=folder), before)
    # Roughly, since it may come from another CPU type.
    xr.testing.assert_allclose(run(study).log_loss, before.log_loss, rtol=0.01)


def test_a_newer_version_is_refused_by_name(run, folder):
    (folder / "run.json").write_text('{"format_version": 2}')
    for attempt in (lambda: fansbench.load(folder), lambda: run("binary", out=folder)):
        with pytest.raises(InputError, match="format version 2"):
            attempt()


def test_a_driver_on_another_node_blocks_only_while_it_lives(tmp_path, monkeypatch):
    monkeypatch.setattr(claim, "SILENCE", 1)
    (file := tmp_path / "driver.json").write_text('{"host": "node7", "pid": 1}')
    threading.Timer(0.3, os.utime, [file, (time.time() + 1,) * 2]).start()
    with pytest.raises(InputError, match="process 1 on node7"), claim.claim(tmp_path):
        pass
    with claim.claim(tmp_path):
        assert claim.live_driver(tmp_path).pid == os.getpid()
    assert claim.live_driver(tmp_path) is None
