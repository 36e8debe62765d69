import os
import shutil
import threading
import time
from pathlib import Path

import pytest

import fansbench
from fansbench import InputError
from fansbench.store import lock as claim

VERSION_1 = Path(__file__).parents[1] / "released/built-in"


@pytest.fixture
def folder(tmp_path):
    return Path(shutil.copytree(VERSION_1, tmp_path / "run"))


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
