import json
import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from sklearn import metrics as sk
from sklearn.model_selection import TimeSeriesSplit
from toys import Centroids, assert_same_numbers, blobs

import fansbench
from fansbench import InputError, Study
from fansbench.execution.running import keeping
from fansbench.execution.scheduling.dispatch import Dispatcher

X, CODES = blobs(np.random.default_rng(0), n=80)
Y = np.array(["no", "yes"])[CODES]
METHODS = {"PLR": "PLR", "logistic": "logistic", "svm": "svm", "labels only": Centroids()}
study = partial(Study, (X, Y), methods=METHODS, cv=2, repetitions=2)
pytestmark = pytest.mark.filterwarnings("ignore:.*undefined")


@pytest.fixture(scope="module")
def folder(run, tmp_path_factory):
    run(study(), out=(out := tmp_path_factory.mktemp("kept")))
    return out


def test_they_are_the_estimators_own(folder):
    for label, method in (("PLR", "predict_proba"), ("svm", "decision_function")):
        at = {"classifier": label, "repetition": 1, "fold": 1}
        table, cell = fansbench.load_predictions(folder, **at), study().cell(**at)
        model = cell.estimator.fit(cell.X_train, cell.y_train)
        assert (X[table.row] == cell.X_test).all()
        assert table.y_true.tolist() == Y[table.row].tolist()
        assert table.y_pred.tolist() == model.predict(cell.X_test).tolist()
        scores = getattr(model, method)(cell.X_test).reshape(len(table), -1)
        assert table["yes"].tolist() == scores[:, -1].tolist()
    everything = fansbench.load_predictions(folder)
    assert len(everything) == 4 * 2 * 80
    assert everything.query("classifier == 'labels only'")["yes"].isna().all()


def test_they_open_with_numpy_alone(folder):
    assert [each.name for each in (folder / "predictions").iterdir()] == ["0000.npys"]
    for line in map(json.loads, (folder / "cells/0000.jsonl").read_text().splitlines()):
        session, offset, _, _, classes, *_ = line["kept"]
        with open(folder / f"predictions/{session:04}.npys", "rb") as file:
            file.seek(offset)
            rows = np.load(file, allow_pickle=False)
        assert (np.array(classes)[rows["y_true"]] == Y[rows["row"]]).all()
        assert np.mean(rows["y_true"] == rows["y_pred"]) == line["values"]["accuracy"]


def test_rows_are_counted_as_read_and_a_test_fold_may_have_a_new_class(run, tmp_path):
    y = np.array([None, *Y[1:60], *["late"] * 20], object)
    run(Study((X, y), methods="knn", cv=TimeSeriesSplit(2)), out=tmp_path)
    table = fansbench.load_predictions(tmp_path)
    assert (table.row.max(), table.y_true.tolist()) == (79, y[table.row].tolist())


FURTHER = {
    "auc": "roc_auc",
    "ap": "average_precision",
    "hinge": sk.hinge_loss,
    "random": lambda y, guess: np.random.rand(),
}


@pytest.mark.parametrize("how", ["score", "run"])
def test_a_further_metric_needs_no_refit_and_equals_one(run, tmp_path, monkeypatch, how):
    arguments = {"methods": ["PLR", "logistic", "svm"], "positive": "no"}
    expected = run(study(metrics=FURTHER, **arguments))
    run(study(**arguments), out=tmp_path)
    monkeypatch.delattr(Dispatcher, "run")
    if how == "score":
        assert_same_numbers(fansbench.score(tmp_path, FURTHER), expected)
    assert_same_numbers(run(study(metrics=FURTHER, **arguments), out=tmp_path), expected)
    assert_same_numbers(fansbench.load(tmp_path / "results.nc"), expected)


@pytest.mark.usefixtures("_no_results_file")
def test_score_mixes_no_metrics_and_a_failure_leaves_no_trace(run, tmp_path):
    run(study(methods="knn"), out=tmp_path)
    first = fansbench.score(tmp_path, "recall")
    with pytest.raises(InputError, match="positive class was 'yes' and is now 'no'"):
        fansbench.score(tmp_path, "recall", positive="no")
    with pytest.raises(InputError, match=r"at classifier=knn.*ZeroDivision.*metric bad"):
        fansbench.score(tmp_path, {"bad": lambda y, guess: 1 / 0})
    with pytest.raises(InputError, match="needs the fitted model"):
        fansbench.score(tmp_path, "selection")
    xr.testing.assert_equal(fansbench.load(tmp_path), first)
    second = fansbench.score(tmp_path, "recall", positive="no", redo=True)
    np.testing.assert_allclose((first.recall + second.recall) / 2, first.balanced_accuracy)


@pytest.mark.usefixtures("_no_results_file")
def test_an_added_metric_that_has_changed_unseen_is_refused(run, tmp_path):
    (cost := tmp_path / "cost").write_text("1")
    metrics = {"cost": lambda y, guess: float(cost.read_text())}
    run(study(methods="knn"), out=tmp_path)
    fansbench.score(tmp_path, metrics)
    cost.write_text("2")
    with pytest.raises(InputError, match="cost was 1 and is now 2"):
        run(study(methods="knn", metrics=metrics), out=tmp_path)


@pytest.mark.parametrize("damage", ["cut", "flipped", "deleted"])
@pytest.mark.usefixtures("_no_results_file")
def test_lost_predictions_are_made_again(run, tmp_path, damage):
    run(study(), out=tmp_path)
    content = (path := tmp_path / "predictions/0000.npys").read_bytes()
    path.write_bytes(content[:-1] + (b"" if damage == "cut" else bytes([content[-1] ^ 1])))
    if damage == "deleted":
        path.unlink()
    assert (fansbench.load(tmp_path).status == "ok").all()
    assert_same_numbers(run(study(metrics="f1"), out=tmp_path), run(study(metrics="f1")))
    assert len(fansbench.load_predictions(tmp_path)) == 4 * 2 * 80


@pytest.mark.usefixtures("_no_results_file")
def test_past_the_limit_they_are_not_kept_unless_asked_for(run, tmp_path, monkeypatch):
    monkeypatch.setattr(keeping, "FOLDER_LIMIT", 2000)
    with pytest.warns(UserWarning, match=r"of 1\d cell\(s\) were not kept"):
        run(study(), out=tmp_path / "some")
    with pytest.warns(UserWarning, match=r"f1 is missing in 1\d finished"):
        fansbench.score(tmp_path / "some", "f1")
    run(study(), out=tmp_path / "all", predictions=True)
    assert len(fansbench.load_predictions(tmp_path / "all")) == 4 * 2 * 80
    run(study(), out=tmp_path / "none", predictions=False)
    assert not (tmp_path / "none/predictions").exists()
    with pytest.raises(InputError, match="keeps no predictions"):
        fansbench.score(tmp_path / "none", "f1")


def test_the_curves_have_the_areas_of_their_metrics(run):
    ds = run(study(metrics=["roc_auc", "average_precision"], positive="no"), predictions=True)
    ds = pickle.loads(pickle.dumps(ds)).sel(classifier=["PLR", "svm", "labels only"])
    for kind, name in (("roc", "roc_auc"), ("precision-recall", "average_precision")):
        lines = [each for each in ds.fans.plot(kind).axes[0].lines if len(each.get_xdata()) > 2]
        areas = [sk.auc(*each.get_data()) for each in lines]
        np.testing.assert_allclose(areas, ds[name].mean(["repetition", "fold"])[:2], atol=0.005)


def test_calibration_and_confusion_match_scikit_learn(folder):
    from sklearn.calibration import calibration_curve

    ds, table = (
        fansbench.load(folder).sel(classifier="PLR"),
        fansbench.load_predictions(folder, classifier="PLR"),
    )
    for given in (None, folder, table):
        line = ds.fans.plot("calibration", predictions=given).axes[0].lines[0]
        expected = calibration_curve(
            table.y_true == "yes", table["yes"], n_bins=10, strategy="quantile"
        )
        np.testing.assert_allclose(line.get_data(), expected[::-1])
        image = ds.fans.plot("confusion", predictions=given).axes[0].images[0].get_array()
        shares = sk.confusion_matrix(table.y_true, table.y_pred, normalize="true")
        np.testing.assert_allclose(image, 100 * shares)


def test_a_dataset_says_when_it_lacks_its_predictions(run, folder):
    with pytest.raises(InputError, match="This needs the predictions"):
        run(study(), predictions=False).fans.plot("roc")
    with pytest.raises(InputError, match="not those behind these results"):
        run(study(seed=1)).fans.plot("roc", predictions=folder)
    with pytest.raises(InputError, match="no column 'classifier'"):
        fansbench.load(folder).fans.plot("roc", predictions=pd.DataFrame())


def test_an_added_value_fills_the_dimensions_that_miss_its_method(run, tmp_path):
    run(study(methods=["svm", "knn"], grid={"knn__n_neighbors": [1]}), out=tmp_path)
    fansbench.score(tmp_path, "f1")
    run(study(methods=["knn"], grid={"knn__n_neighbors": [3]}, metrics="f1"), out=tmp_path)
    assert fansbench.load(tmp_path).f1.notnull().all()
