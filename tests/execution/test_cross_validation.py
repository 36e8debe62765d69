import numpy as np
import pytest
import sklearn
import xarray as xr
from sklearn import metrics as sk
from sklearn import model_selection as ms
from sklearn.linear_model import LogisticRegression
from toys import Centroids, assert_same_numbers, blobs

import fansbench
from fansbench import Data, InputError, Study

X, Y = blobs(np.random.default_rng(0), n=48)
GROUPS = np.arange(48) ** 2 % 19


@pytest.mark.parametrize(
    ("cv", "groups"),
    [
        (ms.StratifiedKFold(4, shuffle=True, random_state=3), None),
        (ms.GroupKFold(3), GROUPS),
        (ms.LeaveOneGroupOut(), np.arange(48) // 12),
        (ms.TimeSeriesSplit(3), None),
        (ms.PredefinedSplit(np.arange(48) // 16 - 1), None),
        (ms.ShuffleSplit(3, random_state=0), None),
    ],
    ids=lambda each: type(each).__name__,
)
def test_a_splitter_gives_the_scores_of_cross_validate(run, cv, groups):
    methods = {"FANS": fansbench.FANSClassifier(1), "random": Centroids(), "svm": "svm"}
    study = Study(Data(X, Y, groups=groups), methods=methods, cv=cv, metrics=["f1"])
    ds = run(study)
    assert ds.accuracy.dims == ("classifier", "repetition", "fold")
    for label in methods:
        cell = study.cell(classifier=label, fold=0)
        with sklearn.config_context(enable_metadata_routing=groups is not None):
            params = {} if groups is None else {"groups": groups}
            theirs = ms.cross_validate(
                cell.estimator, X, Y, params=params, cv=cv, scoring=["accuracy", "f1"]
            )
        for name in ("accuracy", "f1"):
            assert ds[name].loc[label, 0].values.tolist() == theirs[f"test_{name}"].tolist()


@pytest.mark.parametrize("kept", [None, False])
def test_leave_one_out_pools_what_one_row_cannot_give(run, tmp_path, kept):
    model, options = LogisticRegression(), {"cv": ms.LeaveOneOut()}
    study = Study((X, Y), methods={"m": model}, metrics=["roc_auc", "f1"], **options)
    ds = run(study, out=(kept is None and tmp_path) or None, predictions=kept).squeeze()
    chances = ms.cross_val_predict(model, X, Y, method="predict_proba", **options)[:, 1]
    assert ds.accuracy.values.tolist() == ms.cross_val_score(model, X, Y, **options).tolist()
    np.testing.assert_allclose(ds.roc_auc, sk.roc_auc_score(Y, chances))
    np.testing.assert_allclose(ds.f1, sk.f1_score(Y, chances > 0.5))
    np.testing.assert_allclose(ds.balanced_accuracy, sk.balanced_accuracy_score(Y, chances > 0.5))
    assert ds.fans.summary("roc_auc")[["sd", "se"]].isna().all(axis=None)


@pytest.mark.usefixtures("_no_results_file")
def test_leave_one_out_resumes_from_any_line_and_without_its_predictions(run, tmp_path):
    study = Study((X[:12], Y[:12]), methods=["svm"], metrics=["roc_auc"], cv="leave-one-out")
    with pytest.warns(UserWarning, match="under 20 rows"):
        whole = run(study)
    for lines, deleted in ((5, False), (12, False), (5, True)):
        run(study, out=(out := tmp_path / f"{lines}{deleted}"))
        journal = out / "cells/0000.jsonl"
        journal.write_text("".join(journal.read_text().splitlines(True)[:lines]))
        assert fansbench.load(out).roc_auc.isnull().all()
        if deleted:
            (out / "predictions/0000.npys").unlink()
        assert_same_numbers(run(study, out=out), whole)
        assert_same_numbers(fansbench.load(out), whole)


def test_data_sets_may_have_different_folds_and_be_extended(run, tmp_path):
    def study(names, repetitions):
        cv = {name: cv for name, cv in {"two": 2, "three": 3}.items() if name in names}
        data = dict.fromkeys(names, (X, Y))
        return Study(data, methods=["knn", Centroids()], cv=cv, repetitions=repetitions)

    run(study(["two", "once"], 1), out=tmp_path)
    ds = run(study(["two", "once", "three"], 2), out=tmp_path)
    assert_same_numbers(ds, run(study(["two", "once", "three"], 2)))
    xr.testing.assert_equal(fansbench.load(tmp_path / "results.nc"), ds)
    assert (ds.status[0, :, 1] == "skipped").values.tolist() == [[0, 0, 1], [0, 1, 1], [0, 0, 0]]
    assert (ds.accuracy.isnull() == (ds.status == "skipped")).all()
    assert ds.fans.compare("knn", "Centroids").n.tolist()[::2] == [48, 48]
    assert ds.drop_encoding().fans.compare("knn", "Centroids").n.tolist() == [4, 2, 6]
    with pytest.raises(InputError, match="no fold 2 here"):
        study(["two", "three"], 1).cell(classifier="knn", dataset="two", fold=2)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"cv": 4}, "cv was 3 and is now 4.*--redo data"),
        ({"cv": ms.StratifiedKFold(3)}, "cv was 3 and is now Strat"),
        ({"cv": None}, "the dimension 'fold' is missing"),
        ({"data": Data(X, Y, groups=GROUPS)}, "the data differs"),
    ],
)
@pytest.mark.usefixtures("_no_results_file")
def test_other_folds_are_not_mixed_in(run, tmp_path, change, message):
    arguments = {"data": (X, Y), "methods": ["knn"], "cv": 3}
    run(Study(**arguments), out=tmp_path)
    with pytest.raises(InputError, match=message):
        run(Study(**arguments | change), out=tmp_path)


def test_doubtful_folds_get_a_warning(run):
    with pytest.warns(UserWarning, match=r"fewer rows than the 5 folds.*2 \(4\)"):
        ds = run(Study((X, np.r_[Y[:44], 2, 2, 2, 2]), methods="knn", cv=5))
    assert (ds.status == "ok").all()
    with pytest.warns(UserWarning, match="Every repetition has the same splits"):
        run(Study((X, Y), methods="knn", cv=ms.KFold(2), repetitions=2))


def test_fitting_and_prediction_are_timed_apart(run):
    ds = run(Study(blobs, methods=["FANS", "forest"], grid={"L": [1]}, repetitions=2))
    np.testing.assert_allclose(ds.fit_seconds + ds.predict_seconds, ds.seconds)
    assert min(ds.fit_seconds.min(), ds.predict_seconds.min()) > 0


def test_folds_of_one_class_get_a_warning_and_a_pooled_curve(run):
    data = Data(X, Y, groups=np.arange(48) % 6)
    with pytest.warns(UserWarning, match="6 of 6 test set.* lack a class"):
        ds = run(Study(data, methods="logistic", cv=ms.LeaveOneGroupOut()), predictions=True)
    x, y = ds.fans.plot("roc").axes[0].lines[0].get_data()
    assert sk.auc(x, y) > 0.7


def test_options_that_do_not_apply_get_a_warning(run):
    with pytest.warns(UserWarning, match="train_fraction does not apply"):
        run(Study((X, Y), methods="knn", cv=2, train_fraction=0.5))
    with pytest.warns(UserWarning, match="b: It gets one hold-out"):
        run(Study({"a": (X, Y), "b": (X, Y)}, methods="knn", cv={"a": 2}))
