import numpy as np
import pytest
from in_process import run_here
from scipy.stats import loguniform, uniform
from sklearn import model_selection as ms
from sklearn.ensemble import RandomForestClassifier
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from toys import blobs

import fansbench
from fansbench import InputError, Study
from fansbench.methods.budget_search import Range
from fansbench.methods.edges import edges_of
from fansbench.methods.searches import as_search
from fansbench.store.results.edges import describe_edges

pytestmark = pytest.mark.filterwarnings("ignore:.*edge of its space")
X, Y = blobs(np.random.default_rng(0), n=80)
LINEAR = LogisticRegression()
C = {"C": [1e-4, 1e-3, 1e-2]}


def study_of(search):
    return Study((X, Y), methods={"s": search}, repetitions=1)


def fitted_by_hand(study):
    cell = study.cell()
    return cell.estimator.fit(cell.X_train, cell.y_train)


def test_a_halving_search_keeps_its_trials():
    study = study_of(ms.HalvingRandomSearchCV(LINEAR, {"C": loguniform(1e-3, 9)}, cv=2))
    trials = run_here(study).fans.trials()
    expected = fitted_by_hand(study).cv_results_
    assert trials["inner_score"].tolist() == expected["mean_test_score"].tolist()
    assert trials["C"].tolist() == expected["param_C"].tolist()
    assert trials["n_resources"].tolist() == expected["n_resources"].tolist()


@pytest.mark.filterwarnings("ignore:.*(experimental|deprecated)")
def test_optunas_search_is_seeded_and_keeps_its_trials(tmp_path):
    optuna = pytest.importorskip("optuna")
    integration = pytest.importorskip("optuna_integration")
    space = {"C": optuna.distributions.FloatDistribution(1e-3, 9, log=True)}
    study = study_of(integration.OptunaSearchCV(LINEAR, space, n_trials=3, cv=2))
    run_here(study, out=tmp_path)
    trials = run_here(study, out=tmp_path).fans.trials()
    expected = fitted_by_hand(study)
    assert trials["inner_score"].tolist() == [trial.value for trial in expected.trials_]
    assert trials["C"].tolist() == [trial.params["C"] for trial in expected.trials_]
    assert trials["C"][trials["chosen"]].item() == expected.best_params_["C"]


def test_a_search_within_a_pipeline_keeps_each_of_its_scores():
    search = ms.GridSearchCV(LINEAR, C, cv=2, scoring=["f1", "neg_log_loss"], refit="neg_log_loss")
    study = study_of(make_pipeline(StandardScaler(), search))
    with pytest.warns(UserWarning, match="s chose gridsearchcv__C at the upper edge .* 1 of 1"):
        trials = run_here(study).fans.trials()
    expected = fitted_by_hand(study)[-1].cv_results_
    assert trials["inner_score"].tolist() == expected["mean_test_neg_log_loss"].tolist()
    assert trials["inner_f1"].tolist() == expected["mean_test_f1"].tolist()
    assert trials["gridsearchcv__C"].tolist() == C["C"]


def test_trials_follow_a_selection_and_are_never_stale(tmp_path):
    def study(values):
        methods = {"s": ms.GridSearchCV(LINEAR, {"C": values}, cv=2), "knn": "knn"}
        grid = {"s__tol": [1, 0.5], "knn__n_neighbors": [1, 3]}
        return Study((X, Y), methods=methods, grid=grid, repetitions=2)

    results = run_here(study([1, 2]), out=tmp_path / "a", results_file=True)
    assert len(results.fans.trials()) == 2 * len(results.fans.chosen()) == 16
    one = results.sel(classifier="s", s__tol=1, knn__n_neighbors=3, repetition=1).fans.trials()
    assert one["C"].tolist() == [1, 2]
    with pytest.raises(InputError, match="no finished cell of a search"):
        results.sel(classifier="knn").fans.trials()
    assert fansbench.load(tmp_path / "a/results.nc").fans.trials().equals(results.fans.trials())
    (tmp_path / "a/results.nc").rename(tmp_path / "alone.nc")
    with pytest.raises(InputError, match="in the run folder"):
        fansbench.load(tmp_path / "alone.nc").fans.trials()
    assert set(run_here(study([3]), out=tmp_path / "a", redo="s").fans.trials()["C"]) == {3}
    with pytest.raises(InputError, match="load it again"):
        results.fans.trials()


@pytest.mark.parametrize(
    ("name", "values", "chosen", "side"),
    [
        ("max_depth", [2, 4, 8], 8, "upper"),
        ("max_depth", np.array([4, 2, 8]), 2, "lower"),
        ("max_depth", [2, 4, 8], 4, None),
        ("max_depth", [2, 8], 8, None),
        ("max_depth", [2, 4, 8, None], 8, None),
        ("max_depth", [1, 4, 8], 1, None),
        ("min_samples_split", [2, 4, 8], 2, None),
        ("ccp_alpha", [0, 0.1, 0.2], 0, None),
        ("ccp_alpha", [0.01, 0.1, 1], 1, "upper"),
        ("max_features", [0.2, 0.5, 1.0], 1.0, None),
        ("max_features", uniform(0.5, 0.5), 0.99, None),
        ("max_features", uniform(0.5, 0.5), 0.52, "lower"),
        ("ccp_alpha", Range(0.001, 10.0, log=True), 0.01, None),
        ("ccp_alpha", Range(0.001, 10.0, log=True), 5.0, "upper"),
        ("criterion", ["entropy", "gini", "log_loss"], "log_loss", None),
        ("random_state", [1, 2, 3], 3, None),
    ],
)
def test_an_edge_is_an_end_that_could_be_moved(name, values, chosen, side):
    search = ms.RandomizedSearchCV(RandomForestClassifier(), {name: values})
    search.best_params_ = {name: chosen}
    assert edges_of(as_search(search)).get(name) == side


def test_a_tie_is_no_edge():
    search = ms.GridSearchCV(LINEAR, {"tol": [1e-9, 1e-8, 1e-7]}, cv=2).fit(X, Y)
    assert search.best_index_ == 0
    assert not edges_of(as_search(search))


def test_an_edge_is_told_where_most_cells_chose_it():
    chosen = {"a": ["upper", "upper", "lower"], "b": ["upper", "lower", None]}
    edges = {}
    for dataset, sides in chosen.items():
        for repetition, side in enumerate(sides):
            at = {"classifier": "s", "dataset": dataset, "repetition": repetition}
            edges[frozenset(at.items())] = {"C": side} if side else {}
    (line,) = describe_edges(edges)
    assert line.startswith("s chose C at the upper edge of its space in 2 of 3 cell(s) of a.")
