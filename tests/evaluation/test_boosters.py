import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.impute import SimpleImputer
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from toys import blobs, by_hand, mixed_table

from fansbench import InputError, Study

# Each library's class, a small model's parameters, and one that get_params omits.
LIBRARIES = {
    "xgboost": ("XGBClassifier", {"n_estimators": 4}, "max_depth"),
    "lightgbm": ("LGBMClassifier", {"n_estimators": 4, "min_child_samples": 5}, "max_bin"),
    "catboost": ("CatBoostClassifier", {"iterations": 4}, "depth"),
}
pytestmark = [pytest.mark.xdist_group("boosters"), pytest.mark.filterwarnings("ignore:.*spelling")]


@pytest.fixture(params=LIBRARIES)
def library(request):
    return request.param


def booster(library, **more):
    name, parameters, _ = LIBRARIES[library]
    return getattr(pytest.importorskip(library), name)(**parameters, **more)


@pytest.mark.parametrize("classes", [2, 3])
def test_it_scores_as_by_hand(compute, library, classes, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y = mixed_table(classes=classes)
    study, text = Study((X, y), methods=[booster(library)]), ["colour", "code"]
    values = compute(study)
    assert not list(tmp_path.iterdir())
    seeded = study.cell(repetition=0).estimator.get_params()
    more = {"xgboost": {"enable_categorical": True}, "catboost": {"cat_features": text}}
    model = booster(
        library,
        random_state=seeded.get("random_seed") or seeded["random_state"],
        **more.get(library, {}),
    )
    X = X.fillna(dict.fromkeys(text, "(missing)")) if library == "catboost" else X
    model, X_test, y_test = by_hand(
        study,
        model,
        X.astype(dict.fromkeys(text, "category")),
        np.unique(y, return_inverse=True)[1],
    )
    assert values["accuracy"] == np.mean(model.predict(X_test).ravel() == y_test)
    assert values["log_loss"] == pytest.approx(
        log_loss(y_test, model.predict_proba(X_test)), rel=1e-6
    )


@pytest.mark.parametrize("labels", [[True, False], [5, -3], ["é", "长"]])
@pytest.mark.parametrize("nested", [False, True])
def test_it_takes_any_labels_names_and_categories(compute, capfd, library, labels, nested):
    hit = np.arange(90) % 2
    columns = {
        "a b": pd.cut(hit, 2),
        "a_b": np.array(["é", "长度"])[hit],
        'x[<"{,:}': pd.Categorical(hit / 2),
        "": pd.array([True, None, False] * 30, "boolean"),
    }
    method = (
        GridSearchCV(booster(library), {"learning_rate": [0.5]}, cv=2)
        if nested
        else booster(library)
    )
    study = Study(
        (pd.DataFrame(columns), np.array(labels)[hit]), methods=[method], metrics=["recall"]
    )
    assert study.cell(repetition=0).X_train.dtypes.iloc[0] == "category"
    assert [compute(study)[name] for name in ("accuracy", "recall")] == [1, 1]
    assert capfd.readouterr().out == ""


def test_it_is_swept_and_seeded_within_a_pipeline_too(run, library):
    parameter = LIBRARIES[library][2]
    methods = {"m": booster(library), "piped": make_pipeline(SimpleImputer(), booster(library))}
    grid = {f"m__{parameter}": [2, 5], f"piped__{parameter}": [2]}
    study = Study(mixed_table(), methods=methods, grid=grid, repetitions=2)
    ds = run(study)
    assert (ds.status == "ok").all()
    assert len(np.unique(ds.log_loss.sel(classifier="m", repetition=0))) == 2
    models = [clone(study.cell(classifier="piped", repetition=i).estimator[-1]) for i in (0, 1)]
    assert len({each.get_params().get("random_seed") or each.random_state for each in models}) == 2


def test_catboost_may_name_its_categories_itself(compute, tmp_path):
    X, y = mixed_table()
    X.assign(y=y).drop(columns="code").to_csv(path := tmp_path / "t.csv", index=False)
    study = Study(path, methods=[booster("catboost", cat_features=["n"], class_weights=[1, 2])])
    assert study.cell(repetition=0).estimator.get_params()["cat_features"] == (2, 3)
    assert compute(study)["accuracy"] > 0.6


def test_a_misspelt_parameter_of_catboost_is_refused():
    with pytest.raises(InputError, match="Did you mean 'depth'"):
        Study("binary", methods={"m": booster("catboost")}, grid={"m__dept": [2]})


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame])
def test_boosting_takes_a_column_without_a_value(compute, form):
    X, y = blobs(np.random.default_rng(0), n=80)
    tables = (X, np.c_[X, np.full(80, np.nan)])
    without, with_it = (compute(Study((form(each), y), methods=["boosting"])) for each in tables)
    assert with_it["log_loss"] == without["log_loss"]
