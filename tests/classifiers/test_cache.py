import os
import subprocess
import sys

import pytest

# Bare packages, as fansbench's own imports take longer than the compilation.
SCRIPT = """
import importlib.util, sys, numpy as np
sys.modules["fansbench"] = importlib.util.module_from_spec(importlib.util.find_spec("fansbench"))
from fansbench.classifiers.kernels.pairs import _panels as kernel
kernel(np.ones((1, 1)), np.ones(1), np.ones(1))
print("loaded" if kernel.stats.cache_hits else "compiled")
"""
# As root can write anywhere, this stands in for a read-only install and home.
NOWHERE_TO_WRITE = """
import numba.core.caching
def refuse(self): raise PermissionError
numba.core.caching._CacheLocator.ensure_cache_path = refuse
"""


def start(folder, prelude=""):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(folder)}
    command = [sys.executable, "-c", prelude + SCRIPT]
    return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True)


@pytest.mark.slow
def test_the_cache_survives_a_race_and_a_torn_file(tmp_path):
    racing = [start(tmp_path), start(tmp_path)]
    assert "compiled\n" in [each.communicate()[0] for each in racing]
    assert [each.returncode for each in racing] == [0, 0]
    for index in tmp_path.rglob("*.nbi"):
        index.write_bytes(index.read_bytes()[:40])
    assert [start(tmp_path).communicate()[0] for _ in range(2)] == ["compiled\n", "loaded\n"]


def test_kernels_run_where_nothing_is_writable(tmp_path):
    assert start(tmp_path, NOWHERE_TO_WRITE).communicate()[0] == "compiled\n"
