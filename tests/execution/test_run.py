import itertools
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
import xarray as xr
from sklearn import metrics
from sklearn.multiclass import OneVsOneClassifier
from sklearn.svm import SVC
from toys import Centroids, assert_same_numbers, blobs

import fansbench
from fansbench import AODEFANSClassifier, InputError, Study
from fansbench.execution.scheduling import dispatch

METHODS = ["PLR", "FANS", "FANS2", "AODE-FANS", "AODE-FANS2", "naive-bayes"]
GRID = {"classes": [2, 3], "L": [1, 3], "pairing": ["average", "spode"]}


def brier(y_true, y_prob):
    chances = np.c_[1 - y_prob, y_prob] if y_prob.ndim == 1 else y_prob
    return np.mean((chances - np.eye(chances.shape[1])[y_true]) ** 2) * chances.shape[1]


def study(**changes):
    scores = ["roc_auc", "f1_macro", metrics.matthews_corrcoef, brier]
    arguments = {"methods": METHODS, "grid": GRID, "repetitions": 3, "metrics": scores}
    return Study(blobs, **arguments | changes)


@pytest.fixture(scope="module")
def results(run):
    return run(study())


def test_the_dataset_has_the_promised_shape(results):
    assert results.accuracy.dims == ("classifier", "classes", "L", "pairing", "repetition")
    assert results.sel(classifier="FANS").accuracy.shape == (2, 2, 2, 3)
    assert (results.status == "ok").all()
    assert (results.fixed_data.values.tolist(), results.test_share.round(2).values.tolist()) == (
        [False, False],
        [0.23, 0.25],
    )
    assert results.n_selected.sel(classifier="naive-bayes").isnull().all()


def test_each_cell_equals_its_estimator_alone(results):
    for classifier, *values in itertools.product(METHODS, *GRID.values()):
        at = dict(zip(GRID, values, strict=True), classifier=classifier, repetition=1)
        X_train, y_train, X_test, y, estimator = study().cell(**at)
        chances, labels = (
            estimator.fit(X_train, y_train).predict_proba(X_test),
            estimator.predict(X_test),
        )
        scores = chances[:, 1] if at["classes"] == 2 else chances
        expected = {
            "accuracy": metrics.accuracy_score(y, labels),
            "balanced_accuracy": metrics.balanced_accuracy_score(y, labels),
            "log_loss": metrics.log_loss(y, chances),
            "f1_macro": metrics.f1_score(y, labels, average="macro"),
            "roc_auc": metrics.roc_auc_score(y, scores, multi_class="ovr"),
            "matthews_corrcoef": metrics.matthews_corrcoef(y, labels),
            "brier": ((chances - (y[:, None] == estimator.classes_)) ** 2).sum(axis=1).mean(),
        }
        if classifier != "naive-bayes":
            expected["n_selected"] = estimator.selected_terms().share.sum() / (
                2 * at["classes"] - 3
            )
        cell = results.sel(at)
        assert {name: cell[name].item() for name in expected} == pytest.approx(expected, rel=1e-12)


def test_workers_order_and_subgrids_change_no_number(results, run):
    reordered = fansbench.run(study(methods=METHODS[::-1]), workers=1, progress=False)
    assert_same_numbers(reordered.sel(classifier=METHODS), results)
    grid = {"classes": [3], "L": [3], "pairing": ["spode"]}
    part = run(study(methods={"AODE-FANS": AODEFANSClassifier()}, grid=grid, repetitions=2))
    assert_same_numbers(part, results.sel(classifier=["AODE-FANS"], repetition=[0, 1], **grid))


@pytest.mark.parametrize(
    "arguments",
    [
        {"grid": {"classes": [4], "L": [1, 2]}},
        {"grid": {"classes": [4]}, "methods": [OneVsOneClassifier(SVC())]},
    ],
    ids=["all of the paper's methods and L together", "a user's One-vs-One"],
)
def test_each_class_pair_is_one_future(run, client, monkeypatch, arguments):
    keys, submit = [], client.submit
    monkeypatch.setattr(client, "submit", lambda *a, **k: keys.append(k["key"]) or submit(*a, **k))
    assert run(Study(blobs, repetitions=2, **arguments)).accuracy.min() > 0.25
    assert Counter(key.partition("-")[0] for key in keys) == {"run_part": 12, "combine_parts": 2}


def test_futures_are_bounded(run, monkeypatch):
    in_flight, submit = [], dispatch.Dispatcher._submit

    def counting(self, *arguments):
        in_flight.append(len(self._submissions.by_key))
        submit(self, *arguments)

    monkeypatch.setattr(dispatch.Dispatcher, "_submit", counting)
    assert run(Study(blobs, methods=[Centroids()], repetitions=100)).accuracy.notnull().all()
    assert max(in_flight) <= 6


def test_repetitions_may_have_different_classes(run):
    drawn = Study(
        lambda rng: blobs(rng, classes=rng.integers(2, 5)), methods=["PLR"], repetitions=6
    )
    cells = [drawn.cell(repetition=i) for i in range(6)]
    assert len({len(set(cell.y_train)) for cell in cells}) == 3
    expected = [each.estimator.fit(*each[:2]).score(*each[2:4]) for each in cells]
    assert run(drawn).accuracy.values.ravel().tolist() == expected


def test_several_data_sets_and_which_are_fixed(run, tmp_path):
    X, y = blobs(np.random.default_rng(0))

    def shuffled(rng):
        order = rng.permutation(len(y))
        return X[order], y[order]

    data = {"drawn": blobs, "arrays": (X, y), "same": shuffled}
    grid = {"shift": [1, 2], "forest__max_depth": [2, None], "forest__n_estimators": 3}
    ds = run(Study(data, methods=["forest", "PLR"], grid=grid, repetitions=3), out=tmp_path)
    assert ds.fixed_data.values.tolist() == [[False] * 2, [True] * 2, [True] * 2]
    assert ds.forest__max_depth.values.tolist() == ["2", "None"]
    assert ds.seconds.sel(dataset="arrays").std("shift").max() == 0  # computed once
    assert ds.sel(shift=1, forest__max_depth="None").fans.compare(
        "forest", "plr"
    ).test.tolist() == [
        "paired t",
        "corrected t over rows",
        "corrected t over splits",  # as each repetition numbers the rows differently
    ]
    xr.testing.assert_equal(xr.load_dataset(tmp_path / "results.nc"), ds)


def test_data_that_ignores_its_generator_is_refused(run):
    with pytest.raises(InputError, match="different data for the same seed"):
        run(Study(lambda rng: blobs(np.random.default_rng())))


def test_a_method_cannot_spoil_the_rows_of_the_next(run):
    alone = run(Study(blobs, methods={"b": Centroids()}, repetitions=10))
    both = run(
        Study(blobs, methods={"a": Centroids(fault="scribble"), "b": Centroids()}, repetitions=10)
    )
    assert_same_numbers(both.sel(classifier=["b"]), alone)
    assert alone.log_loss.isnull().all()


SCRIPT = """
import fansbench, numpy, os, threadpoolctl
from sklearn.dummy import DummyClassifier

class Mine(DummyClassifier):
    def fit(self, X, y):
        assert {pool["num_threads"] for pool in threadpoolctl.threadpool_info()} == {1}
        assert int(os.environ["MALLOC_TRIM_THRESHOLD_"]) > int(os.environ["MALLOC_MMAP_THRESHOLD_"])
        return super().fit(X, y)

study = fansbench.Study("binary", methods=[Mine()], repetitions=2)
print(fansbench.run(study, workers=1).status.values)
"""


@pytest.mark.slow
def test_a_script_needs_no_main_guard_and_workers_use_one_thread(tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    (tmp_path / "script.py").write_text(SCRIPT)
    done = subprocess.run([sys.executable, tmp_path / "script.py"], capture_output=True, text=True)
    assert done.stdout == "[['ok' 'ok']]\n"
    assert done.stderr.splitlines()[-1].startswith("2/2 cells")


@pytest.mark.parametrize(("name", "least"), [("spam", 0.92), ("segment", 0.95)])
def test_the_real_data_reaches_its_reference_accuracy(uci_folder, run, name, least):
    ds = run(Study(name, methods=["AODE-FANS2"], grid={"L": [3]}, repetitions=2))
    assert ds.accuracy.mean() > least
    assert ds.fixed_data.item()
