import os
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.stats import multivariate_normal
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from toys import Centroids, blobs

from fansbench import FANSClassifier, InputError, Study
from fansbench.study.files.loading import BUILT_IN_STUDIES, Changes, load_study


def rows(study, **at):
    cell = study.cell(**{"classifier": "FANS", "repetition": 1, **at})
    return cell.X_train.tobytes(), cell.X_test.tobytes(), cell.estimator.random_state


def test_rows_depend_on_the_seed_the_repetition_and_the_datas_values_alone():
    expected = rows(Study("binary", grid={"rho": [0]}))
    assert expected == rows(
        Study(
            {"a": "multiclass", "b": "binary"},
            methods=["forest", "ofans"],
            grid={"L": [3, 5], "n": [300], "rho": [0.5, 0.0]},
        ),
        dataset="b",
        rho=0,
        L=5,
    )
    assert expected == rows(
        Study("binary", methods=["forest"], grid={"rho": 0}), classifier="forest"
    )
    for other in (
        rows(Study("binary", grid={"rho": [0]}, seed=1)),
        rows(Study("binary", grid={"rho": [0]}), repetition=2),
        rows(Study("binary")),
    ):
        assert not set(other) & set(expected)


def test_grid_names_reach_who_takes_them():
    grid = {"shift": [9], "L": [2], "pairing": ["spode"], "svm__C": [5], "train_fraction": [0.5]}
    study = Study(blobs, methods=["PLR", "aode-fans2", "svm"], grid=grid, repetitions=1)
    cell = study.cell(classifier="OAODE-FANS2")
    assert (cell.estimator.n_splits, cell.estimator.pairing) == (2, "spode")
    assert (cell.estimator.include_original, len(cell.X_train)) == (True, 30)
    assert cell.X_train[cell.y_train == 1].mean() > 8
    assert study.cell(classifier="svm").estimator[-1].C == 5
    assert study.cell(classifier="svm").estimator[-1].random_state == cell.estimator.random_state


def test_a_function_with_keyword_arguments_does_not_swallow_l():
    study = Study(lambda rng, **more: blobs(rng, **more), grid={"L": [2], "n": [40]})
    cell = study.cell(classifier="FANS", repetition=0)
    assert (cell.estimator.n_splits, len(cell.X_train)) == (2, 30)


def test_columns_keep_their_names_for_those_who_need_them(tmp_path):
    X, y = blobs(np.random.default_rng(0))
    frame = pd.DataFrame(X, columns=list("abc"))
    frame.assign(y=y).to_csv(path := tmp_path / "d.csv", index=False)
    picker = make_pipeline(make_column_transformer(("passthrough", ["b"])), Centroids())
    for data, method in (((frame, y), "FANS"), (path, picker)):
        assert list(Study(data, methods=[method]).cell(repetition=0).X_test) == list("abc")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"data": "binry"}, "Did you mean 'binary'?"),
        ({"data": 3}, "not a int"),
        ({"data": (np.eye(4), [0, 1])}, "shapes are (4, 4) and (2,)"),
        ({"data": blobs, "methods": ["Bayes"]}, "Bayes needs"),
        ({"methods": ["FNAS"]}, "Did you mean 'FANS'?"),
        ({"methods": ["FANS", "fans"]}, "listed twice"),
        ({"methods": {"m": LinearRegression()}}, "is a regressor"),
        ({"methods": {"m": object()}}, "has no fit()"),
        ({"grid": {"rh": [0]}}, "Did you mean 'rho'?"),
        ({"grid": {"L": [3]}, "methods": ["PLR"]}, "no data or method takes it"),
        ({"grid": {"forest__max_dept": [3]}, "methods": ["forest"]}, "Did you mean 'max_depth'?"),
        ({"grid": {"method": [1]}}, "cannot be a grid name"),
        ({"grid": {"accuracy": [1]}}, "cannot be a grid name"),
        ({"grid": {"fold": [1]}}, "cannot be a grid name"),
        ({"metrics": {"fit_seconds": "f1"}}, "plain name of its own"),
        ({"grid": {"rho": [0, 0.0]}}, "not all different"),
        ({"grid": {"rho": []}}, "no values"),
        ({"grid": {"rho": [1.5]}}, "less than 1"),
        ({"grid": {"L": [3, 0]}}, "n_splits (L) must be"),
        ({"grid": {"L": [3], "n_splits": [5]}}, "the same parameter"),
        ({"grid": {"L": range(10**12)}}, "the limit is 2,000,000"),
        ({"repetitions": 0}, "repetitions must be"),
        ({"train_fraction": 75}, "between 0 and 1"),
        ({"metrics": ["auc_roc"]}, "Unknown metric"),
    ],
)
def test_a_wrong_study_is_refused_with_its_cause(arguments, message):
    with pytest.raises(InputError, match=re.escape(message)):
        Study(**{"data": "binary", **arguments})


def test_a_cell_must_be_named_in_full():
    with pytest.raises(InputError, match="also give: L, repetition"):
        Study("binary", grid={"rho": [0, 0.5], "L": [3, 5]}).cell(classifier="FANS", rho=0.5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('data = "binary"\nrepetition = 3', "key 'repetition'. Did you mean 'repetitions'?"),
        ('data = { path = "x.csv", taget = 1 }', "Did you mean 'target'?"),
        ('data = "binary"\n[methods]\nm = { estimator = "forest", max_dept = 1 }', "'max_depth'?"),
        (
            'data = "binary"\n[methods]\nm = { estimator = "sklearn.svm:SVC", kernal = 1 }',
            "'kernel'?",
        ),
        ('data = "binary"\n[methods]\nm = { estimator = "nowhere:Thing" }', "Cannot import"),
        ("data = binary", "line 1"),
    ],
)
def test_a_typo_gets_the_file_and_the_nearest_name(tmp_path, text, message):
    (path := tmp_path / "my.toml").write_text(text)
    with pytest.raises(InputError, match=f"my.toml.*{re.escape(message)}"):
        load_study(path)


def test_built_in_studies_are_the_papers_grids():
    assert all(load_study(name) for name in BUILT_IN_STUDIES)
    assert load_study("multiclass").dimensions == {
        "classifier": ["PLR", "OFANS", "OFANS2", "OAODE-FANS", "OAODE-FANS2"],
        "rho": [0, 0.5, 0.9],
        "L": [3, 5, 7],
        "repetition": list(range(100)),
    }
    narrowed = load_study("multiclass", Changes(methods=["fans", "KNN"], grid={"rho": [0.2]}))
    assert list(narrowed.dimensions.values())[:3] == [["OFANS", "knn"], [0.2], [3, 5, 7]]
    assert "L" in load_study("binary", Changes(methods=["PLR"])).dimensions


def test_bayes_uses_the_true_densities():
    cell = Study("multiclass", methods=["Bayes"], grid={"rho": [0.9], "p": [12]}).cell(repetition=0)
    e, sigma = np.r_[np.ones(10), 0, 0], 0.9 + 0.1 * np.eye(12)
    densities = [2 * multivariate_normal(3 * e, sigma).pdf(cell.X_test)] + [
        multivariate_normal(k * e).pdf(cell.X_test)
        + multivariate_normal((6 - k) * e, sigma).pdf(cell.X_test)
        for k in range(3)
    ]
    chances = cell.estimator.fit(cell.X_train, cell.y_train).predict_proba(cell.X_test)
    np.testing.assert_allclose(chances.T, densities / np.sum(densities, axis=0), atol=1e-9)


def test_choosing_methods_does_not_hide_a_typo_in_the_grid(tmp_path):
    (path := tmp_path / "s.toml").write_text(
        'data = "binary"\nmethods = ["forest"]\n[grid]\nforrest__max_depth = [1, 9]'
    )
    with pytest.raises(InputError, match="Did you mean 'forest__max_depth'"):
        load_study(path, Changes(methods=["forest"]))


def test_an_attribute_cannot_be_set_later():
    study = Study("binary", methods=["FANS"], seed=1)
    with pytest.raises(AttributeError):
        study.seed = 2
    assert study.seed == 1


@pytest.mark.slow
def test_a_set_seeds_alike_in_every_process():
    script = (
        "import dataclasses, fansbench\n"
        "Options = dataclasses.make_dataclass('Options', ['names'])\n"
        "def draw(rng, a={'u', 'v', 'w'}, b=None): return rng.normal(size=(9, 1)), [0, 1, 2] * 3\n"
        "grid = {'b': [(Options(frozenset('uvwxyz')), {1: {'u', 'v', None}})]}\n"
        "print(fansbench.Study(draw, methods=['PLR'], grid=grid).cell(repetition=0).X_test)"
    )
    command = [sys.executable, "-c", script]
    first = subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": "1"})
    second = subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": "2"})
    assert first == second


def test_l_that_misses_the_fans_in_a_pipeline_is_pointed_out():
    methods = {"FANS": "FANS", "scaled": make_pipeline(StandardScaler(), FANSClassifier())}
    with pytest.warns(UserWarning, match="give the grid 'scaled__fansclassifier__n_splits'"):
        Study(blobs, methods=methods, grid={"L": [1, 2]})
    study = Study(blobs, methods=methods, grid={"scaled__L": [2]})
    assert study.cell(classifier="scaled", repetition=0).estimator[-1].n_splits == 2


def test_a_bare_grid_name_that_replaces_a_methods_own_value_is_warned_of():
    methods = {"plain": FANSClassifier(), "own": FANSClassifier(n_splits=9)}
    with pytest.warns(UserWarning, match="replaces the n_splits=9 of 'own'") as caught:
        Study("binary", methods=methods, grid={"L": [1, 5]})
    assert len(caught) == 1
