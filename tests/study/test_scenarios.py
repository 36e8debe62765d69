"""Named scenarios give what the same points of a full grid give, and resume like them."""

import numpy as np
import pytest
from in_process import run_here
from sklearn.neighbors import KNeighborsClassifier

import fansbench
from fansbench import InputError, Study
from fansbench.analysis.sketch import sketches_of
from fansbench.execution import replay
from fansbench.store.folder import RunFolder
from fansbench.store.results.majority import majority_scores
from fansbench.study.files.loading import Changes, load_study
from fansbench.study.study import design_of

pytestmark = pytest.mark.filterwarnings("ignore:.*Classes under 20 rows")

SMALL = {"n": 40, "p": 2}
WIDE = {"n": 40, "p": 6}
LARGE = {"n": 60}
METHODS = {"a": KNeighborsClassifier(), "b": KNeighborsClassifier(3)}


def draw(rng, n=30, p=3, shift=1.0, **others):
    y = np.arange(n) % 2
    return rng.normal(size=(n, p)) + shift * y[:, None], y


TABLE = draw(np.random.default_rng(0), n=50)


def study(scenarios, data=draw, methods=METHODS, cv=None, **grid):
    return Study(data, methods=methods, grid={"scenario": scenarios, **grid}, repetitions=2, cv=cv)


def fits(folder):
    return [record.at for record in RunFolder(folder).records()]


def assert_same(first, second):
    for name in ("accuracy", "log_loss", "split_id", "test_share"):
        np.testing.assert_array_equal(first[name], second[name])
    np.testing.assert_array_equal(
        majority_scores(first)["log_loss"], majority_scores(second)["log_loss"]
    )


@pytest.mark.parametrize("cv", [None, 2])
def test_a_point_is_the_same_as_a_scenario_and_in_a_full_grid(cv):
    scenarios = {"small": SMALL, "large": LARGE, "base": {}, "long": {"n": 60, "p": 2}}
    results = run_here(study(scenarios, cv=cv, shift=[0.5]))
    grid = {"n": [30, 40, 60], "p": [2, 3], "shift": [0.5]}
    full = run_here(Study(draw, methods=METHODS, grid=grid, repetitions=2, cv=cv))
    assert results["n"].values.tolist() == [40, 60, 30, 60]
    assert results["p"].values.tolist() == [2, 3, 3, 2]
    for label in scenarios:
        point = results.sel(scenario=label)
        assert_same(point, full.sel(n=int(point["n"]), p=int(point["p"])))
        assert [sketch.facts["rows"] for sketch in sketches_of(point)] == [point["n"]]


def test_parameters_are_coordinates_that_select(tmp_path):
    scenarios = {
        "small": SMALL | {"size": 1.5, "a__weights": "distance"},
        "wide": WIDE | {"kind": "x", "train_fraction": 0.5},
        "large": LARGE,
    }
    ran = run_here(study(scenarios), out=tmp_path, results_file=True)
    for results in (ran, fansbench.load(tmp_path), fansbench.load(tmp_path / "results.nc")):
        assert results.sel(n=40)["scenario"].values.tolist() == ["small", "wide"]
        assert results.sel(n=60)["scenario"] == "large"
        np.testing.assert_array_equal(results["size"], [1.5, np.nan, np.nan])
        assert results["kind"].values.tolist() == ["", "x", ""]
        assert results["a__weights"].values.tolist() == ["distance", "uniform", "uniform"]
        assert results["train_fraction"].values.tolist() == [0.75, 0.5, 0.75]
        assert results["test_share"].values.tolist() == [0.25, 0.5, pytest.approx(14 / 60)]


def test_what_scenarios_do_not_reach_is_computed_once(tmp_path):
    scenarios = {"one": {"a__n_neighbors": 1}, "nine": {"b__n_neighbors": 9}, "large": LARGE}
    mixed = study(scenarios, data={"drawn": draw, "table": TABLE})
    results = run_here(mixed, out=tmp_path)
    assert len(fits(tmp_path)) == 2 * 2 * (3 + 2)
    for dataset in ("drawn", "table"):
        for label, method, k in [
            ("one", "a", 1),
            ("one", "b", 3),
            ("nine", "a", 5),
            ("large", "b", 3),
        ]:
            at = {"dataset": dataset, "scenario": label, "classifier": method, "repetition": 1}
            cell = mixed.cell(**at)
            assert cell.estimator.n_neighbors == k
            model = KNeighborsClassifier(k).fit(cell.X_train, cell.y_train)
            assert results["accuracy"].sel(at) == model.score(cell.X_test, cell.y_test)
            rows = fansbench.load_predictions(tmp_path, **at)
            assert sorted(rows["y_pred"]) == sorted(model.predict(cell.X_test))
    assert fansbench.fit(mixed, "a", dataset="table", scenario="nine").estimator_.n_neighbors == 5
    with pytest.raises(InputError, match="also give: scenario"):
        mixed.cell(dataset="table", classifier="b", repetition=0)


def test_grid_values_hold_the_scenarios_parameters():
    scenarios = {"small": SMALL, "large": LARGE | {"a__n_neighbors": 1}}
    settings = design_of(study(scenarios, shift=[2])).settings
    assert [setting.grid_values for setting in settings[1:]] == [
        {"n": 40, "p": 2, "shift": 2},
        {"n": 60, "p": 3, "shift": 2, "a__n_neighbors": 1},
        {"n": 60, "p": 3, "shift": 2},
    ]


def test_extending_computes_only_what_is_new_and_changes_nothing(tmp_path):
    first = {"one": {"a__n_neighbors": 1}}
    whole = first | {"nine": {"b__n_neighbors": 9}, "large": LARGE, "more": LARGE | {"kind": "x"}}
    before = run_here(study(first, shift=[1]), out=tmp_path)
    run_here(study(whole, shift=[1, 2]), out=tmp_path)
    assert len(fits(tmp_path)) == 2 * 2 * 8
    after = fansbench.load(tmp_path)
    assert_same(after, run_here(study(whole, shift=[1, 2])))
    assert_same(after.sel(scenario="one", shift=1), before.squeeze())


def test_a_method_added_without_a_scenario_does_not_fill_it(tmp_path):
    scenarios = {"base": {}, "nine": {"a__n_neighbors": 9, "b__n_neighbors": 9}}
    run_here(study({"nine": {"a__n_neighbors": 9}}, methods={"a": METHODS["a"]}), out=tmp_path)
    run_here(study({"base": scenarios["base"]}), out=tmp_path)
    status = fansbench.load(tmp_path)["status"].sel(classifier="b", repetition=0)
    assert status.to_series().to_dict() == {"nine": "pending", "base": "ok"}


def test_a_scenario_may_be_redefined_only_while_it_has_no_cells_of_its_own(tmp_path):
    run_here(study({"base": {}, "small": SMALL}), out=tmp_path)
    with pytest.raises(InputError, match=r"'small' has changed.*\(n=40, p=2\).*\(n=40, p=6\)"):
        run_here(study({"small": WIDE}), out=tmp_path)
    with pytest.raises(InputError, match="It lacks: scenario base"):
        run_here(study({"small": SMALL}), out=tmp_path, redo=["a"])
    run_here(study({"base": LARGE}), out=tmp_path)
    assert_same(fansbench.load(tmp_path), run_here(study({"base": LARGE, "small": SMALL})))


@pytest.mark.parametrize(
    ("scenarios", "grid", "cause"),
    [
        ({"s": {"rh": 0}}, {}, "In the scenario 's': .*'rh'.*rho"),
        ({"s": {"rho": 0}}, {"rho": [0]}, "'rho', which is also a dimension"),
        ({"s": {"scenario": 0}}, {}, "'scenario', which is also a dimension"),
        ({"s": {"accuracy": 0}}, {}, "'accuracy' cannot be a grid name"),
        ({"s": {"L": 3}}, {"FANS__n_splits": [1]}, "set the same parameter"),
        ({"s": {"train_fraction": 2}}, {}, "between 0 and 1"),
        ({"s": {"L": 0}}, {}, "FANS: "),
        ({"s": {}, "t": 3}, {}, "The scenario 't' must give each name a value"),
        ({1: {}}, {}, "name must be text"),
        ([{"n": 50}], {}, "Each scenario needs a name"),
    ],
)
def test_bad_scenarios_are_refused(scenarios, grid, cause):
    with pytest.raises(InputError, match=cause):
        study(scenarios, data="binary", methods=["FANS"], **grid)


def test_scenario_stays_an_ordinary_name_where_the_data_takes_it(tmp_path):
    def by_name(rng, scenario):
        return draw(rng, n={"small": 20, "large": 40}[scenario])

    ordinary = study(["small", "large"], data=by_name)
    assert len(ordinary.cell(classifier="a", scenario="large", repetition=0).y_train) == 30
    with pytest.raises(InputError, match="has a parameter 'scenario'"):
        study({"small": SMALL}, data=by_name)
    run_here(study(["small"]), out=tmp_path)
    with pytest.raises(InputError, match="named scenarios in one run"):
        run_here(study({"small": SMALL}), out=tmp_path)


def test_scenarios_set_budgets(tmp_path):
    path = tmp_path / "study.toml"
    path.write_text(
        'data = "binary"\nmethods = ["knn-tuned", "knn"]\n[grid.scenario]\n'
        "cheap = { budget = 1 }\nwhole = {}\n"
    )
    assert [setting.grid_values for setting in load_study(path).settings] == [{"budget": 1}, {}, {}]
    assert len(load_study(path, Changes(methods=["knn"])).settings) == 1


def test_a_study_file_has_scenarios_to_pick_and_replay(tmp_path):
    path = tmp_path / "study.toml"
    path.write_text(
        'data = "binary"\nmethods = ["knn", "majority"]\nrepetitions = 1\n[grid.scenario]\n'
        "small = { n = 40, p = 12, knn__n_neighbors = 1 }\nlarge = { n = 80, p = 12 }\n"
    )
    picked = load_study(path, Changes(grid={"scenario": ["small"]}, methods=["majority"]))
    assert picked.dimensions["scenario"] == ["small"]
    with pytest.raises(InputError, match="tiny"):
        load_study(path, Changes(grid={"scenario": ["tiny"]}))
    results = run_here(path, out=tmp_path / "run")
    at = {"classifier": "knn", "scenario": "small"}
    record = replay.prepare(RunFolder(tmp_path / "run"), at)()
    assert record.values["log_loss"] == results["log_loss"].sel(at).item()


def test_a_scenarios_parameters_stand_for_its_name(tmp_path):
    scenarios = {"small": SMALL, "wide": WIDE, "large": {"n": 60, "knn__n_neighbors": 1}}
    methods = ["knn", "naive-bayes"]
    named = Study("binary", methods=methods, grid={"scenario": scenarios}, repetitions=1)
    assert named.cell(classifier="knn", n=40, p=6).X_train.shape == (60, 6)
    assert named.cell(classifier="knn", p=100).estimator[-1].n_neighbors == 1  # p's default
    with pytest.raises(InputError, match=r"Several scenarios have n=40.* small or wide"):
        named.cell(classifier="knn", n=40)
    with pytest.raises(InputError, match="No scenario has scenario=small, n=60"):
        named.cell(classifier="knn", scenario="small", n=60)

    stored = run_here(named, out=tmp_path)["log_loss"].sel(classifier="naive-bayes")
    for at, scenario in [({"p": "6"}, "wide"), ({"knn__n_neighbors": "1"}, "large")]:
        record = replay.prepare(RunFolder(tmp_path), at | {"classifier": "naive-bayes"})()
        assert record.values["log_loss"] == stored.sel(scenario=scenario).item()
