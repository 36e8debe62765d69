"""Users' code reaches other processes, which do not run the user's script."""

import pickle
import sys
from types import ModuleType

from scipy.special import expit
from sklearn.preprocessing import FunctionTransformer

from fansbench.resume.fingerprint import fingerprint
from fansbench.study.imports import pack


def test_a_ufunc_that_a_script_imported_is_not_looked_up_in_the_script(monkeypatch):
    script = sys.modules["__mp_main__"]  # multiprocessing's name for it
    monkeypatch.setattr(script, "expit", expit, raising=False)
    packed = pack(lambda log_odds: expit(log_odds))

    monkeypatch.setitem(sys.modules, "__mp_main__", ModuleType("another_process"))
    assert pickle.loads(packed)(0) == 0.5


def test_nor_does_its_fingerprint_depend_on_the_script(monkeypatch, tmp_path):
    method = FunctionTransformer(expit)
    before = fingerprint(method, tmp_path)
    monkeypatch.setattr(sys.modules["__mp_main__"], "expit", expit, raising=False)
    assert fingerprint(method, tmp_path) == before
    assert b"main__" not in pack(method)
