import pickle
import warnings
from collections import Counter

import numpy as np
import pytest
from in_process import run_here
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC
from toys import blobs, mixed_table

import fansbench
from fansbench import Data, InputError, Study
from fansbench.analysis.plots.budgets import plot_budgets
from fansbench.methods.evaluation.timing import Seconds
from fansbench.methods.preparation.booster_adapter import BoosterAdapter
from fansbench.study.learners.spaces import GRIDS, SPACES

pytestmark = pytest.mark.filterwarnings("ignore:.*edge of its space")
X, Y = blobs(np.random.default_rng(0), n=80)
GROUPS = np.arange(80) // 4


def study(budget, methods="svm-tuned", data=(X, Y), **options):
    return Study(data, methods=methods, grid={"budget": budget}, **{"repetitions": 1} | options)


def candidates(method, budget, repetition=0):
    return study(budget, method, repetitions=2).cell(repetition=repetition).estimator.candidates()


@pytest.mark.parametrize("name", ["svm", "knn", "forest", "boosting", "logistic"])
def test_a_budget_gives_the_defaults_and_then_a_seeded_sequence(name):
    few = candidates(f"{name}-tuned", 5)
    many = candidates(f"{name}-tuned", 30)
    defaults = Study((X, Y), methods=name).cell(repetition=0).estimator.get_params()
    assert few[0].items() <= defaults.items()
    assert few == many[:5] != candidates(f"{name}-tuned", 5, repetition=1)
    assert len(set(map(str, many))) == 30
    assert GRIDS.get(name, SPACES[name]).keys() == SPACES[name].keys()
    for parameter, choices in SPACES[name].items():
        for value in (candidate[parameter] for candidate in many[1:]):
            assert value in choices if type(choices) is list else 0 <= choices.cdf(value) <= 1


def test_a_small_space_is_used_up():
    assert 90 < len(candidates("knn-tuned", 500)) <= 100


def test_a_budget_of_one_is_the_untuned_method():
    methods = {name: {"estimator": name, "n_estimators": 3} for name in ("forest", "forest-tuned")}
    untuned, tuned = run_here(study(1, methods))["log_loss"].values.flat
    assert untuned == tuned


@pytest.mark.parametrize("groups", [None, GROUPS])
def test_each_budget_equals_scikit_learns_search_of_its_candidates(groups):
    shared = study([2, 6, 4], "logistic-tuned", Data(X, Y, groups=groups), primary="log_loss")
    results = run_here(shared)
    for budget in (2, 4, 6):
        X_train, y_train, X_test, y_test, ours = shared.cell(budget=budget)
        grid = [{name: [value] for name, value in point.items()} for point in ours.candidates()]
        oracle = GridSearchCV(clone(ours.estimator), grid, cv=ours.cv, scoring="neg_log_loss")
        oracle.fit(X_train, y_train)
        cell = results.sel(budget=budget)
        trials = cell.fans.trials()
        assert trials["inner_score"].values == pytest.approx(oracle.cv_results_["mean_test_score"])
        assert np.flatnonzero(trials["chosen"]).tolist() == [oracle.best_index_]
        assert cell["log_loss"].item() == pytest.approx(-oracle.score(X_test, y_test))
        assert ours.fit(X_train, y_train).best_params_ == oracle.best_params_


def test_budgets_share_their_fits_and_each_is_charged_its_own(monkeypatch):
    fits = Counter()
    fit = SVC.fit

    def counted(self, X, y):
        fits[self.C, self.gamma, len(y)] += 1
        if len(fits) == 4:
            warnings.warn("in the later candidates", stacklevel=1)
        return fit(self, X, y)

    monkeypatch.setattr(SVC, "fit", counted)
    monkeypatch.setattr(
        "fansbench.execution.worker.computer.ProcessClock", lambda: lambda: Seconds(fits.total())
    )
    with pytest.warns(UserWarning, match="^1 cell.* in the later candidates"):
        results = run_here(study([1, 2, 3, 4]))
    winners = len(results.fans.chosen().drop_duplicates())
    assert winners < 4
    assert fits.total() == 4 * 3 + winners
    assert results["seconds"].values.ravel().tolist() == [4, 7, 10, 13]


def test_a_larger_budget_extends_a_folder(tmp_path):
    run_here(study([2, 3], ["svm-tuned", "knn"]), out=tmp_path)
    extended = run_here(study([2, 3, 5], ["svm-tuned", "knn"]), out=tmp_path)
    alone = run_here(study(5))
    trials = fansbench.load(tmp_path).fans.trials()
    assert trials.xs(5, level="budget").equals(alone.fans.trials().xs(5, level="budget"))
    assert len(trials) == 2 + 3 + 5

    by_budget, by_time = plot_budgets(extended, "accuracy").axes
    tuned = extended.sel(classifier="svm-tuned", repetition=0)
    assert by_budget.lines[0].get_xydata() == pytest.approx(np.c_[[2, 3, 5], 100 * tuned.accuracy])
    assert by_time.lines[0].get_xdata() == pytest.approx(tuned["seconds"].values)


def test_the_plot_averages_the_data_sets_that_have_every_score():
    results = run_here(
        study([2, 1], "knn-tuned", {"a": (X, Y), "b": (X[::2], Y[40:]), "c": (-X, Y)})
    )
    assert plot_budgets(results, "accuracy").axes[0].get_title("left") == "(over 3 data sets)"
    results["accuracy"].loc[{"dataset": "c", "budget": 1}] = np.nan
    by_budget, _ = plot_budgets(results, "accuracy").axes
    expected = results["accuracy"].sel(dataset=["a", "b"], budget=[1, 2]).mean("dataset")
    assert by_budget.lines[0].get_ydata() == pytest.approx(100 * expected.values.ravel())
    assert "2 of 3 data sets" in by_budget.get_title("left")


def test_budgets_share_their_trials_on_a_cluster(run):
    spread = run(study([2, 3], data=Data(X, Y, groups=GROUPS)))
    here = run_here(study([2, 3], data=Data(X, Y, groups=GROUPS)))
    assert spread.fans.trials().equals(here.fans.trials())
    assert spread["accuracy"].equals(here["accuracy"])


def test_a_scenario_may_set_the_budget():
    scenarios = {"a": {"budget": 2}, "b": {"knn__p": 1}, "c": {"budget": 3}}
    grid = {"scenario": scenarios}
    results = run_here(Study((X, Y), methods=["knn-tuned", "knn"], grid=grid, repetitions=1))
    assert results.fans.trials().groupby("scenario").size().tolist() == [2, 12, 3]


def test_a_method_may_have_its_own_budget_and_scoring():
    methods = {
        "a": {"estimator": "svm-tuned", "budget": 4},
        "b": {"estimator": "svm-tuned", "scoring": "f1"},
    }
    own = Study((X, Y), methods=methods, repetitions=1)
    assert own.cell(classifier="a").estimator.budget == 4
    assert type(own.cell(classifier="b").estimator) is GridSearchCV
    search = study(7, {"b": methods["b"]}).cell().estimator
    assert (search.budget, search.scoring) == (7, "f1")


@pytest.mark.parametrize(
    ("budget", "method", "message"),
    [
        ([5, 0], "svm-tuned", "budget must be a whole number of at least 1, not 0"),
        (2.5, "logistic-tuned", "budget must be a whole number"),
        (5, {"estimator": "svm-tuned", "budget": -1}, "budget must be a whole number"),
        (5, {"estimator": "logistic-tuned", "budget": 20}, "'m' has its own budget"),
        (5, "svm", "budget reaches no method"),
        (5, GridSearchCV(LogisticRegression(), {"C": [1]}), "budget reaches no method"),
        (5, {"estimator": "svm-tuned", "param_grid": {"svc__C": [1]}}, "replace the param_grid"),
        (5, {"estimator": "logistic-tuned", "C": 1}, "chooses 'C' itself"),
    ],
)
def test_a_bad_budget_is_refused(budget, method, message):
    with pytest.raises(InputError, match=message):
        study(budget, {"m": method})


@pytest.mark.parametrize("library", ["lightgbm", "xgboost", "catboost"])
def test_a_booster_stops_on_whole_groups_that_neither_train_nor_score(library, monkeypatch):
    pytest.importorskip(library)
    table, y = mixed_table()
    groups = np.arange(len(y)) // 4
    table["group"] = np.sin(groups)
    fits = []
    fit = BoosterAdapter.fit

    def noted(self, X, y, **options):
        stops = [set(rows["group"]) for rows, _ in options.get("eval_set", ())]
        fits.append((set(X["group"]), *stops))
        return fit(self, X, y, **options)

    monkeypatch.setattr(BoosterAdapter, "fit", noted)
    rounds = "iterations" if library == "catboost" else "n_estimators"
    methods = {"m": {"estimator": f"{library}-tuned", rounds: 20, "patience": 3}}
    grouped = study(2, methods, Data(table, y, groups=groups))
    with warnings.catch_warnings(action="error"):
        assert run_here(grouped)["status"].item() == "ok"

    X_train, _, _, _, search = grouped.cell()
    assert X_train["a"].hasnans
    assert X_train.dtypes.equals(Study((table, y), methods=library).cell(repetition=0)[0].dtypes)
    inner = [set(X_train["group"].iloc[rows]) for rows, _ in search.cv]
    expected = [*inner, *inner, set(X_train["group"])]
    for (fitted, stopping), (refitted,), rows in zip(fits[::2], fits[1::2], expected, strict=True):
        assert stopping
        assert not fitted & stopping
        assert fitted | stopping == refitted == rows

    model = fansbench.fit(grouped)
    restored = pickle.loads(pickle.dumps(model))
    assert np.array_equal(restored.predict_proba(table), model.predict_proba(table))


@pytest.mark.parametrize("library", ["lightgbm", "xgboost", "catboost"])
def test_a_booster_keeps_the_rounds_with_the_least_held_out_loss(library):
    pytest.importorskip(library)
    noisy = np.where(np.arange(80) % 5, Y, Y[::-1]) + 1  # not the codes 0 and 1
    search = Study((X, noisy), methods=f"{library}-tuned").cell(repetition=0).estimator
    model = search.estimator.set_params(patience=12, estimator__learning_rate=0.5)
    rounds = "iterations" if library == "catboost" else "n_estimators"
    model.set_params(**{f"estimator__{rounds}": 12}).fit(X, noisy)
    fitted, held_out = model._split(noisy, None)
    losses = []
    for count in range(1, 13):
        booster = clone(model.estimator).set_params(**{rounds: count}).fit(X[fitted], noisy[fitted])
        losses.append(log_loss(noisy[held_out], booster.predict_proba(X[held_out])))
    assert model.n_rounds_ == np.argmin(losses) + 1 == model.estimator_.get_params()[rounds]
