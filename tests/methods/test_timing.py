import subprocess
import sys
import time

import numpy as np
import pytest
import xarray as xr
from sklearn.naive_bayes import GaussianNB
from toys import blobs

from fansbench import Study
from fansbench.analysis.plots.ranks import against_time
from fansbench.methods.evaluation.timing import ProcessClock

SPIN = "import time\nwhile time.process_time() < 0.3: pass\nprint(flush=True)\n"


@pytest.mark.parametrize("lives_on", [False, True])
def test_the_clock_counts_a_child_once(lives_on):
    clock = ProcessClock()
    start = clock()
    command = [sys.executable, "-c", SPIN + "input()"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        child.stdout.readline()
        while_alive = clock() - start
        child.communicate(b"\n")
    spent = while_alive if lives_on else clock() - start
    assert 0.25 < spent.cpu < while_alive.cpu + 0.25


def test_a_method_that_waits_has_wall_time(run):
    class Waits(GaussianNB):
        def fit(self, X, y):
            time.sleep(0.3)
            return super().fit(X, y)

    ds = run(Study(blobs, methods=[Waits(), "PLR", "BoostedFANS"], repetitions=1))
    assert (ds.wall_seconds > 0).all()
    assert ds.seconds.sel(classifier="Waits") < 0.3 <= ds.wall_seconds.sel(classifier="Waits")


def test_the_figure_shows_wall_time_for_a_method_that_mostly_waits():
    values = {"accuracy": [0.8, 0.9], "seconds": [1, 0.1], "wall_seconds": [1.5, 9]}
    ds = xr.Dataset(
        {name: (("classifier", "repetition"), np.c_[v, v]) for name, v in values.items()},
        {"classifier": ["cpu", "gpu"], "repetition": [0, 1]},
    )
    (axis,) = against_time(ds, "accuracy", None)[0].axes
    assert [line.get_xdata()[0] for line in axis.lines[:2]] == [1, 9]
    assert "wall seconds for gpu" in axis.get_xlabel()
