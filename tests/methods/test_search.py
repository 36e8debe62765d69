import sys
from collections import Counter

import numpy as np
import pytest
from scipy.stats import loguniform
from sklearn import model_selection as ms
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import BaggingClassifier, RandomForestClassifier, StackingClassifier
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from toys import blobs, mixed_table

import fansbench
from fansbench import Data, InputError, Study
from fansbench.execution.scheduling.plan import Unit
from fansbench.execution.worker.computer import CellComputer
from fansbench.methods import searches
from fansbench.study.files.loading import load_study
from fansbench.study.learners.learner import Learner
from fansbench.study.study import design_of

X, Y = blobs(np.random.default_rng(0), n=80)
C = {"C": [0.001, 0.1, 10]}
LINEAR = LogisticRegression()
SEARCHES = {
    "ties": ms.GridSearchCV(
        KNeighborsClassifier(), {"n_neighbors": [3, 9], "leaf_size": [5, 9]}, cv=2
    ),
    "random": ms.RandomizedSearchCV(
        LINEAR, {"C": loguniform(1e-3, 9)}, n_iter=3, cv=2, scoring="neg_log_loss"
    ),
    "forest": ms.GridSearchCV(RandomForestClassifier(3), {"max_depth": [1, None]}, cv=2),
    "shuffling": ms.GridSearchCV(SVC(), C, cv=ms.KFold(2, shuffle=True)),
    "several metrics": ms.GridSearchCV(LINEAR, C, scoring=["f1", "neg_log_loss"], refit="f1", cv=2),
    "a failing fit": ms.GridSearchCV(LINEAR, {"C": [-1, 1]}, cv=2),
    "a failing score": ms.GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [99, 3]}, cv=2),
    "own refit": ms.GridSearchCV(LINEAR, C, refit=lambda results: 0, cv=2),
    "unseeded candidates": ms.GridSearchCV(
        Pipeline([("model", LINEAR)]), {"model": [DecisionTreeClassifier(max_features=1)]}, cv=2
    ),
    "halving": ms.HalvingGridSearchCV(LINEAR, C, cv=2),
    "inner leave-one-out": ms.GridSearchCV(SVC(), {"C": [1]}, cv=ms.LeaveOneOut()),
}


def everything(search, X, y):
    means = [each for key, each in sorted(search.cv_results_.items()) if "mean_test" in key]
    return {"best": search.best_index_, "sum": np.nansum(means), "score": search.score(X, y)}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", SEARCHES)
def test_a_spread_search_equals_its_serial_fit(name):
    data = X[:32], Y[:32]
    study = Study(data, methods={"s": SEARCHES[name]}, repetitions=1, metrics=everything)
    (record,) = CellComputer(design_of(study)).records(Unit((0,), 0))
    X_train, y_train, X_test, y_test, search = study.cell()
    np.random.seed(fansbench.study.design.seeds.streams(0, 0, {}).random_state)
    expected = everything(search.fit(X_train, y_train), X_test, y_test)
    assert {key: record.values[f"everything.{key}"] for key in expected} == expected
    assert record.values["accuracy"] == np.mean(search.predict(X_test) == y_test)
    assert {name: str(value) for name, value in record.chosen.items()} == {
        name: str(value) for name, value in search.best_params_.items()
    }


class Tuner(ClassifierMixin, BaseEstimator):
    """A search that has none of scikit-learn's names."""

    def __init__(self, model, options, folds=2):
        self.model = model
        self.options = options
        self.folds = folds

    def fit(self, X, y):
        self.winner_ = {name: values[-1] for name, values in self.options.items()}
        self.fitted_ = clone(self.model).set_params(**self.winner_).fit(X, y)
        return self

    def predict(self, X):
        return self.fitted_.predict(X)


class TunerAdapter(searches.Search):
    folds_parameter = "folds"
    estimator = property(lambda self: self.search.model)
    spaces = property(lambda self: [self.search.options])
    chosen = property(lambda self: self.search.winner_)
    best_model = property(lambda self: self.search.fitted_)


def test_a_new_kind_of_search_needs_only_an_adapter(monkeypatch):
    monkeypatch.setitem(searches.ADAPTERS, f"{__name__.partition('.')[0]}.Tuner", TunerAdapter)
    tuner = Tuner(RandomForestClassifier(2), {"criterion": ["gini", "entropy"]})
    groups = np.arange(120) // 10
    cell = Study(Data(*mixed_table(), groups=groups), methods=[tuner]).cell(repetition=0)
    assert cell.X_train["a"].hasnans  # which the forest within takes
    assert [len(test) % 10 for _, test in cell.estimator.folds] == [0, 0]
    fitted = cell.estimator.fit(cell.X_train, cell.y_train)
    assert searches.chosen_parameters(fitted) == {"criterion": "entropy"}


def test_each_candidate_and_inner_fold_is_one_future(run, client, monkeypatch):
    keys, submit = [], client.submit
    monkeypatch.setattr(client, "submit", lambda *a, **k: keys.append(k["key"]) or submit(*a, **k))
    run(Study((X, Y), methods=[ms.GridSearchCV(SVC(), C, cv=4)], repetitions=1))
    assert Counter(key.partition("-")[0] for key in keys) == {"run_part": 12, "combine_parts": 1}


@pytest.mark.parametrize(
    "method",
    [
        ms.GridSearchCV(SVC(), {"C": [0.1, 10]}),
        ms.GridSearchCV(SVC(), C, cv=ms.StratifiedKFold(3, shuffle=True)),
        ms.GridSearchCV(SVC(), {"C": [1]}, cv=ms.LeaveOneGroupOut()),
        make_pipeline(StandardScaler(), ms.GridSearchCV(SVC(), C, cv=3)),
        CalibratedClassifierCV(SVC()),
        "knn-tuned",
    ],
)
def test_inner_folds_keep_groups_apart(compute, method):
    groups = np.arange(80) // 8
    study = Study(Data(np.c_[X, groups], Y, groups=groups), methods={"m": method}, repetitions=1)
    X_train, y_train, X_test, y_test, model = study.cell()
    folds, own = (model[-1] if isinstance(model, Pipeline) else model).cv, X_train[:, -1]
    assert len(folds) >= 3
    assert not any(set(own[train]) & set(own[test]) for train, test in folds)
    assert compute(study)["accuracy"] == model.fit(X_train, y_train).score(X_test, y_test)


def test_folds_that_groups_cannot_reach_are_refused_or_told(run):
    data = Data(X, Y, groups=np.arange(80) // 8)
    with pytest.raises(InputError, match="cannot keep groups apart"):
        run(Study(data, methods=[BaggingClassifier(ms.GridSearchCV(SVC(), C))]))
    with pytest.warns(UserWarning, match="LogisticRegressionCV within"):
        run(Study(data, methods=[BaggingClassifier(LogisticRegressionCV(Cs=2), 1)], repetitions=1))


def test_a_study_file_describes_a_search(run, tmp_path):
    def write(search):
        head = 'data = "binary"\nrepetitions = 2\n[grid]\nn = [20]\n[methods.s]\nestimator = "svm"'
        (tmp_path / "s.toml").write_text(f"{head}\nkernel = 'poly'\nsearch = {search}")
        return tmp_path / "s.toml"

    grid = load_study(write("{ space = { C = [1, 2] }, cv = 3 }")).methods["s"].estimator
    assert (grid.param_grid, grid.estimator[-1].kernel) == ({"svc__C": [1, 2]}, "poly")
    assert (grid.cv.n_splits, grid.cv.shuffle) == (3, True)
    space = "space = { C = { uniform = [5, 6] }, degree = { integers = [1, 2] } }"
    assert load_study(write(f"{{ {space} }}")).methods["s"].estimator.n_iter == 10
    path = write(f"{{ {space}, cv = 2, n_iter = 2 }}")
    chosen = run(path, out=tmp_path / "out").fans.chosen()
    assert chosen["svc__C"].between(5, 6).all()
    assert chosen["svc__degree"].isin([1, 2]).all()
    assert chosen.equals(fansbench.load(tmp_path / "out/results.nc").fans.chosen())
    assert chosen.equals(run(path, out=tmp_path / "out").fans.chosen())
    for search, message in {
        "{ C = [1] }": "needs a space",
        "{ space = { CC = [1] } }": "Did you mean 'C'",
        "{ space = { C = 1 } }": "takes a list",
        "{ space = { C = { loguniform = [0, 1] } } }": "takes a list",
        "{ space = { C = [1] }, folds = 3 }": "Unknown option",
        "{ space = { C = [1] }, scoring = 'auk' }": "scoring",
    }.items():
        with pytest.raises(InputError, match=message):
            load_study(write(search))


@pytest.mark.parametrize(
    "name", ["logistic", "svm-tuned", "knn-tuned", "lightgbm", "xgboost", "catboost", "ebm"]
)
def test_a_named_rival_learns_from_text_and_gaps(compute, name):
    pytest.importorskip(
        {"ebm": "interpret"}.get(name, "sklearn" if name[0] in "sk" or name == "logistic" else name)
    )
    small = {
        "catboost": {"iterations": 30},
        "ebm": {"outer_bags": 1, "interactions": 0, "max_rounds": 99},
    }
    methods = {name: {"estimator": name, **small.get(name, {})}}
    assert compute(Study(mixed_table(n=200), methods=methods))["accuracy"] > 0.75


@pytest.mark.parametrize("name", ["forest-tuned", "boosting-tuned"])
def test_a_tuned_ensemble_has_a_valid_space_and_gets_gaps(name):
    cell = Study(mixed_table(), methods=[name]).cell(repetition=0)
    assert cell.estimator.param_grid.keys() < cell.estimator.estimator.get_params().keys()
    assert cell.X_train["a"].hasnans


@pytest.mark.parametrize(
    "method", ["svm-tuned", {"estimator": "svm", "search": {"space": {"C": [1, 10, 100]}}}]
)
def test_our_searches_are_not_misled_by_a_sorted_file(method):
    board = np.array(list(np.ndindex(24, 24)), float)
    study = Study((board, (board // 6).sum(axis=1) % 2), methods={"tuned": method}, cv=5)
    cell = study.cell(repetition=0, fold=0)
    for _, tested in cell.estimator.cv.split(cell.X_train, cell.y_train):
        assert np.ptp(np.asarray(cell.X_train)[tested, 0]) >= 20


def test_an_absent_package_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "interpret", None)
    monkeypatch.setitem(sys.modules, "interpret.glassbox", None)
    with pytest.raises(InputError, match="pip install interpret-core"):
        Study("binary", methods=["ebm"])


def test_a_grid_reaches_into_a_search_but_not_into_its_space():
    study = Study((X, Y), methods="svm-tuned", grid={"svm-tuned__kernel": ["poly"]})
    assert study.cell(repetition=0).estimator.estimator[-1].kernel == "poly"
    with pytest.raises(InputError, match="chooses 'C' itself"):
        Study((X, Y), methods="svm-tuned", grid={"svm-tuned__C": [1]})


class FixedSearch(ms.GridSearchCV):
    def __init__(self, estimator):
        super().__init__(estimator, C)


@pytest.mark.parametrize(
    ("search", "name", "reached"),
    [
        (ms.GridSearchCV(SVC(), C), "degree", "estimator__degree"),
        (ms.GridSearchCV(SVC(), C), "verbose", "verbose"),  # the search's own comes first
        (FixedSearch(SVC()), "degree", "estimator__degree"),
        (ms.RandomizedSearchCV(make_pipeline(SVC()), {}), "degree", "estimator__svc__degree"),
        (
            ms.RandomizedSearchCV(fansbench.FANSClassifier(), {}),
            "estimator__L",
            "estimator__n_splits",
        ),
        (ms.HalvingGridSearchCV(SVC(), C, resource="degree"), "degree", None),
    ],
)
def test_a_grid_name_reaches_the_estimator_of_a_search(search, name, reached):
    assert Learner(search).parameter(name) == reached


def test_a_fitted_search_gives_way_to_its_best_model():
    inner = ms.GridSearchCV(LINEAR, C, cv=2)
    outer = ms.GridSearchCV(make_pipeline(StandardScaler(), inner), {}, cv=2).fit(X, Y)
    scaler, search = outer.best_estimator_
    assert list(searches.without_searches(outer)) == [scaler, search.best_estimator_]
    assert outer.best_estimator_[-1] is search


def test_a_stack_with_its_default_final_estimator_runs(compute):
    stack = StackingClassifier([("a", LINEAR), ("b", SVC())])
    study = Study((X, Y), methods=[stack], repetitions=1)
    X_train, y_train, X_test, y_test, model = study.cell()
    assert compute(study)["accuracy"] == model.fit(X_train, y_train).score(X_test, y_test)


@pytest.mark.parametrize(
    "cv", [ms.KFold(2, shuffle=True), ms.RepeatedKFold(n_splits=2, n_repeats=1)]
)
def test_an_inner_splitter_without_a_seed_gets_one_for_each_repetition(cv):
    method = make_pipeline(StandardScaler(), ms.GridSearchCV(LINEAR, C, cv=cv))
    study = Study((X, Y), methods=[method])
    seeds = [study.cell(repetition=r).estimator[-1].cv.random_state for r in (0, 0, 1)]
    assert seeds[0] == seeds[1] != seeds[2]
    assert cv.random_state is None
