import itertools
import os
import shutil
import time
from pathlib import Path
from unittest.mock import Mock

import pytest

import fansbench
from fansbench import InputError
from fansbench.store import lock

VERSION_1 = Path(__file__).parents[1] / "released/built-in"


@pytest.fixture
def folder(tmp_path):
    return Path(shutil.copytree(VERSION_1, tmp_path / "run"))


def test_a_newer_version_is_refused_by_name(run, folder):
    (folder / "run.json").write_text('{"format_version": 99}')
    for attempt in (lambda: fansbench.load(folder), lambda: run("binary", out=folder)):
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
