"""A learning curve shows each mean at the number of rows that were trained on."""

import numpy as np
import pytest
from in_process import run_here

from fansbench import InputError, Study


def draw(rng, n=80, p=2):
    y = np.arange(n) % 2
    return rng.normal(size=(n, p)) + y[:, None], y


def run(grid, data=draw):
    return run_here(Study(data, methods=["naive-bayes"], grid=grid, repetitions=2))


def curves(results, **options):
    figure = results.fans.plot("learning-curve", **options)
    assert figure.axes[-1].get_xlabel().startswith("training rows (by ")
    return [axis.containers[0].lines[0].get_xydata().astype(float).T for axis in figure.axes]


def test_each_table_has_its_own_numbers_of_rows():
    tables = {str(n): draw(np.random.default_rng(0), n) for n in (80, 200)}
    results = run({"train_fraction": [0.8, 0.1, 0.4]}, tables)
    means = results["accuracy"].sortby("train_fraction").mean("repetition").squeeze()
    for (rows, scores), n in zip(curves(results), (80, 200), strict=True):
        assert rows == pytest.approx([0.1 * n, 0.4 * n, 0.8 * n])
        assert scores == pytest.approx(100 * means.sel(dataset=str(n)).values)


def test_the_factor_is_found_among_the_parameters_of_scenarios():
    scenarios = {f"{p}-{n}": {"p": p, "n": n} for p in (2, 3) for n in (40, 160)}
    results = run({"scenario": scenarios, "train_fraction": [0.25, 0.5]})
    assert np.allclose([rows for rows, _ in curves(results)], [[10, 40], [20, 80]] * 2)
    assert len(curves(results, x="train_fraction")) == 4
    with pytest.raises(InputError, match="training sets that grow"):
        curves(results.sel(n=40, train_fraction=0.5))


def test_scenarios_that_differ_in_more_than_size_are_named():
    scenarios = {"a": {"n": 80, "p": 2}, "b": {"n": 80, "p": 3}, "c": {"n": 320, "p": 4}}
    scenarios["b"]["train_fraction"] = 0.775
    (axis,) = run({"scenario": scenarios}).fans.plot("learning-curve").axes
    assert axis.get_xlabel() == "training rows (by scenario)"
    assert [tick.get_text() for tick in axis.get_xticklabels()] == [
        "60\n(a)",
        "62\n(b)",
        "240\n(c)",
    ]


def test_training_sets_are_nested():
    study = Study(draw, methods=["knn"], grid={"train_fraction": [0.2, 0.5]}, repetitions=1)
    small = study.cell(train_fraction=0.2).X_train
    assert np.isin(small, study.cell(train_fraction=0.5).X_train).all()
