"""What a method may do with a worker's threads."""

import threading
import warnings
from unittest.mock import Mock

import numpy as np
import pytest
from joblib import Parallel, delayed
from sklearn.ensemble import BaggingClassifier, RandomForestClassifier, VotingClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import ThreadpoolController
from toys import blobs

from fansbench import Study
from fansbench.catch_warnings import caught_warnings
from fansbench.methods.threads import map_in_threads, using_threads

POOLS = ThreadpoolController()


def pool_sizes():
    return {pool["num_threads"] for pool in POOLS.info()}


def threads_of_loop(**options):
    return set(Parallel(**options)(delayed(threading.get_ident)() for _ in range(8)))


def test_the_pools_get_the_threads_and_are_put_back():
    with using_threads(3, POOLS):
        assert pool_sizes() == {3}
    assert pool_sizes() == {1}


@pytest.mark.parametrize("n_jobs", [None, -1, 64])
def test_a_loop_that_prefers_threads_gets_the_workers_and_nothing_within_it_does(n_jobs):
    all_at_once = threading.Barrier(3, timeout=30)

    def look():
        all_at_once.wait()
        assert pool_sizes() == {1}
        assert threads_of_loop(n_jobs=-1, prefer="threads") == {threading.get_ident()}
        return threading.get_ident()

    with using_threads(3, POOLS):
        used = Parallel(n_jobs, prefer="threads")(delayed(look)() for _ in range(9))
        assert pool_sizes() == {3}
    assert len(set(used)) == 3


@pytest.mark.parametrize(
    ("threads", "options"),
    [
        (3, {"n_jobs": -1}),
        (3, {"n_jobs": -1, "require": "sharedmem"}),
        (3, {"n_jobs": 1, "prefer": "threads"}),
        (1, {"n_jobs": -1, "prefer": "threads"}),
    ],
)
def test_other_loops_are_serial(threads, options):
    with using_threads(threads, POOLS):
        assert threads_of_loop(**options) == {threading.get_ident()}


def test_a_threads_warning_and_error_reach_the_caller():
    with using_threads(2, POOLS), caught_warnings() as caught:
        map_in_threads(warnings.warn, ["one", "two"])
        with pytest.raises(ZeroDivisionError):
            map_in_threads(lambda number: 1 / number, [1, 0])
        assert pool_sizes() == {2}
    assert caught == {"UserWarning: one", "UserWarning: two"}


def test_a_forest_within_a_vote_is_fitted_in_threads_to_the_same_digits(monkeypatch):
    X, y = blobs(np.random.default_rng(0))
    forest = RandomForestClassifier(12, min_samples_leaf=7, random_state=0)
    bag = BaggingClassifier(DecisionTreeClassifier(max_depth=2), 5, random_state=0)
    vote = VotingClassifier([("forest", forest), ("bag", bag)], voting="soft")
    expected = vote.fit(X, y).predict_proba(X)

    fitted_in = set()
    fit_tree = DecisionTreeClassifier._fit

    def note_thread(*arguments, **options):
        fitted_in.add(threading.get_ident())
        return fit_tree(*arguments, **options)

    monkeypatch.setattr(DecisionTreeClassifier, "_fit", note_thread)
    with using_threads(2, POOLS):
        assert (vote.set_params(n_jobs=-1).fit(X, y).predict_proba(X) == expected).all()
    assert 1 <= len(fitted_in - {threading.get_ident()}) <= 2


@pytest.mark.parametrize(
    ("library", "class_name", "name"),
    [
        ("lightgbm", "LGBMClassifier", "num_threads"),
        ("xgboost", "XGBClassifier", "nthread"),
        ("catboost", "CatBoostClassifier", "thread_count"),
    ],
)
def test_a_booster_gets_the_threads_under_each_of_its_names(library, class_name, name):
    booster = getattr(pytest.importorskip(library), class_name)(**{name: 8})
    study = Study(blobs, methods=[make_pipeline(StandardScaler(), booster)])
    with using_threads(3, POOLS):
        parameters = study.cell(repetition=0).estimator[-1].get_params()
    assert parameters[name] == parameters.get("n_jobs", 3) == 3
    assert study.cell(repetition=0).estimator[-1].get_params()[name] == 1


def test_catboost_also_predicts_on_the_workers_threads():
    booster = pytest.importorskip("catboost").CatBoostClassifier(iterations=2)
    cell = Study(blobs, methods=[booster]).cell(repetition=0)
    model = cell.estimator.fit(cell.X_train, cell.y_train)
    predict = Mock(wraps=model.wrapped_.predict, __module__="catboost.core")
    model.wrapped_.predict = predict
    with using_threads(3, POOLS):
        model.predict(cell.X_test)
    assert predict.call_args.kwargs == {"thread_count": 3}
