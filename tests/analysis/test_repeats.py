"""A grid name that only one metric takes does not repeat the others."""

import numpy as np
from in_process import run_here

from fansbench import Study
from fansbench.analysis.report.source import Source
from fansbench.analysis.report.standing import Standing
from fansbench.analysis.report.subject import Subject
from fansbench.analysis.tables.summaries import Style


def draw(rng, n=40):
    y = np.arange(n) % 2
    return rng.normal(size=(n, 2)) + y[:, None], y


def cost(y_true, y_pred, ratio):
    return ratio + np.mean(y_true != y_pred)


def test_only_the_metric_that_takes_a_name_is_shown_along_it():
    grid = {"n": [40, 60], "ratio": [1, 4]}
    methods = ["naive-bayes", "knn"]
    ds = run_here(
        Study(draw, methods=methods, grid=grid, metrics=["accuracy", cost], repetitions=2)
    )
    assert len(ds.fans.plot().axes) == 1
    assert len(ds.fans.plot(metric="cost").axes) == 2
    assert ds.fans.plot(x="ratio").axes[0].get_xlabel() == "ratio"
    assert ds.fans.table() == ds.sel(ratio=4).fans.table()
    rows = ds.fans.table("markdown", metric=["accuracy", "cost"]).splitlines()[-6:]
    assert [row.split("|")[3].strip() for row in rows] == ["any", "any", "1", "4", "1", "4"]
    opening = " ".join(Standing(Subject(Source(ds), None, Style())).describe())
    assert "the 2 settings of n," in opening
