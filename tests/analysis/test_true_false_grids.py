"""A grid of True and False works like any other, though xarray takes such a list for a mask."""

import numpy as np
import pytest
from in_process import run_here

import fansbench


def shifted(rng, shift):
    y = np.arange(80) % 2
    return rng.normal(size=(80, 3)) + shift * y[:, None], y


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    grid = {"shift": [False, True], "budget": [1, 2]}
    folder = tmp_path_factory.mktemp("run")
    run_here(fansbench.Study(shifted, methods="knn-tuned", grid=grid, repetitions=2), out=folder)
    return folder, fansbench.load(folder)


@pytest.mark.parametrize("selection", [{}, {"shift": False}, {"shift": [True]}])
def test_a_dataset_gives_the_predictions_that_its_folder_does(results, selection):
    of_folder, of_dataset = (fansbench.load_predictions(each, **selection) for each in results)
    assert of_dataset.equals(of_folder)


def test_the_report_and_the_budget_plot_show_it(results, tmp_path):
    _, ds = results
    assert "Probabilities" in fansbench.report(ds, tmp_path / "report.html").read_text()
    titles = [axis.get_title("left") for axis in ds.fans.plot("budget").axes[::2]]
    assert titles == ["shift=False", "shift=True"]
