import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from fansbench import AODEFANSClassifier, BoostedFANSClassifier
from fansbench.classifiers.kernels import binned, exact, path, rounds, tables
from fansbench.execution.worker import compiling


def signatures():
    modules = binned, exact, path, rounds, tables
    return [list(getattr(k, "signatures", ())) for each in modules for k in vars(each).values()]


def test_no_fit_compiles_or_loads_a_kernel_afterwards():
    compiling.compile_kernels()
    before, X, y = signatures(), np.random.default_rng(0).normal(size=(90, 5)), np.arange(90) % 3
    for algorithm in ("exact", "binned"):
        for pairing in ("average", "spode"):
            AODEFANSClassifier(1, pairing=pairing, algorithm=algorithm).fit(X, y).predict(X)
    BoostedFANSClassifier().fit(X, y).predict(X)
    assert signatures() == before


@pytest.fixture
def compiled(monkeypatch):
    """Who compiled each of two steps, whose results are cached as they end."""
    compilers, cache = {"a": [], "b": []}, set()

    def step(name):
        def run():
            if name not in cache:
                compilers[name].append(threading.get_ident())
                time.sleep(0.2)
                cache.add(name)

        run.__name__ = name
        return run

    monkeypatch.setattr(compiling, "_STEPS", {"family": [step("a"), step("b")]})
    return compilers


def test_the_workers_of_a_machine_share_the_compilation(compiled, tmp_path, monkeypatch):
    monkeypatch.setattr(compiling, "CACHE_FOLDER", tmp_path / "new")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(compiling.compile_kernels, [["family"]] * 4))
    assert len(compiled["a"]) == len(compiled["b"]) == 1
    assert compiled["a"] != compiled["b"]


def test_a_cache_that_cannot_be_written_stops_nothing(compiled, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setattr(compiling, "CACHE_FOLDER", tmp_path / "file" / "below")
    compiling.compile_kernels(["family"])
    assert len(compiled["a"]) == len(compiled["b"]) == 1
