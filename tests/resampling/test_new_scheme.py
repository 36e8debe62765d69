import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn import model_selection as ms

import fansbench
from fansbench.data.user_data import from_data
from fansbench.resampling.resampling import Resampling

PROGRAM = """
from distributed import Client
from sklearn.datasets import load_wine

import fansbench
from fansbench.cli.main import app
from fansbench.resampling.schemes.out_of_bag import BootstrapSplit

data = load_wine(return_X_y=True)
study = fansbench.Study(data, methods=["knn", "svm"], cv=BootstrapSplit(), repetitions=2)
with Client(processes=False, threads_per_worker=1, dashboard_address=None) as client:
    ds = fansbench.run(study, out="out", client=client, progress=False)
print(ds.split_scheme.item(), *ds.fans.compare("knn", "svm").loc[0, ["test", "n"]], sep="; ")
app(["report", "out"])
"""


@pytest.mark.slow
def test_one_module_adds_a_scheme(tmp_path):
    package = shutil.copytree(Path(fansbench.__file__).parent, tmp_path / "fansbench")
    shutil.copy(Path(__file__).with_name("out_of_bag.py"), package / "resampling" / "schemes")
    printed = subprocess.check_output([sys.executable, "-c", PROGRAM], cwd=tmp_path, text=True)
    assert printed.splitlines()[0] == "out-of-bag; out-of-bag t; 8"
    report = (tmp_path / "out" / "report.html").read_text("utf-8")
    assert "assessed by the out-of-bag bootstrap" in report
    assert "Bootstrap samples repeat rows" in report


@pytest.mark.parametrize(
    ("cv", "scheme"),
    [
        (None, "hold-out"),
        (3, "k-fold"),
        (24, "leave-one-out"),
        (ms.ShuffleSplit(1), "hold-out"),
        (ms.ShuffleSplit(3, random_state=0), "same hold-outs"),
        (ms.ShuffleSplit(1, random_state=0), "test set"),
        (ms.RepeatedKFold(n_splits=3, n_repeats=2), "k-fold"),
        (ms.KFold(3), "same k-fold"),
        (ms.KFold(24, shuffle=True), "leave-one-out"),
        (ms.TimeSeriesSplit(3), "other"),
    ],
)
def test_splits_are_recognised_as_their_scheme(cv, scheme):
    table = from_data(fansbench.Data(np.arange(24.0)[:, None], np.arange(24) % 2))
    assert Resampling(cv, 0.75, True).splits(table, np.random.default_rng(0)).scheme == scheme
