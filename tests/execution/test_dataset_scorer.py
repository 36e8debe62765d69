"""`score` and `load_predictions` of a Dataset, against those of its run folder."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from in_process import run_here
from sklearn.model_selection import LeaveOneOut
from toys import blobs

import fansbench
from fansbench import InputError, Study
from fansbench.analysis.majority import with_majority

pytestmark = pytest.mark.filterwarnings("ignore:.*rows")
METRICS = ["recall", "neg_brier_score"]


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """The Dataset of a run without a folder, and the scored folder of the same study."""
    rng = np.random.default_rng(0)
    data = {"folds": blobs(rng, n=31), "one out": blobs(rng, n=7)}
    cv = {"folds": 2, "one out": LeaveOneOut()}
    options = {"grid": {"knn__n_neighbors": [1, 3]}, "cv": cv, "positive": 0}
    study = Study(data, methods=["knn", "naive-bayes"], **options)
    folder = tmp_path_factory.mktemp("scored")
    run_here(study, out=folder)
    return run_here(study, predictions=True), folder, fansbench.score(folder, METRICS)


@pytest.mark.parametrize(
    "selection",
    [{}, {"classifier": "knn", "dataset": "folds", "fold": 1}, {"knn__n_neighbors": [3]}],
)
def test_a_selection_gives_what_the_folder_gives(runs, selection):
    ds, folder, expected = runs
    pd.testing.assert_frame_equal(
        fansbench.load_predictions(ds.sel(selection)),
        fansbench.load_predictions(folder, **selection),
    )
    scored = fansbench.score(fansbench.score(ds.sel(selection), METRICS[0]), METRICS[1])
    xr.testing.assert_allclose(
        with_majority(scored)[METRICS], with_majority(expected.sel(selection))[METRICS]
    )
    assert "recall" not in ds


def test_the_folder_of_a_dataset_stays_as_it_is(runs):
    _, folder, scored = runs
    assert fansbench.score(scored.sel(dataset="folds"), "f1").f1.notnull().any()
    assert "f1" not in fansbench.load(folder)
    xr.testing.assert_identical(fansbench.score(scored, "accuracy"), scored)
    assert len(fansbench.load_predictions(scored, dataset="one out", classifier="knn")) == 2 * 7


def test_what_would_mislead_is_refused(runs):
    ds, _, scored = runs
    with pytest.raises(InputError, match="positive class was 0 and is now 1"):
        fansbench.score(scored, "recall", positive=1)
    with pytest.raises(InputError, match="Select folds afterwards"):
        fansbench.score(ds.sel(fold=0), "recall")
    with pytest.raises(InputError, match=r"'fold' finds the predictions"):
        fansbench.load_predictions(ds.isel(fold=0, drop=True))
