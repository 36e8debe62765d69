import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.metrics import log_loss, make_scorer, recall_score
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from toys import blobs, by_hand, mixed_table

from fansbench import InputError, Study

# Each library's class, a small model's parameters, and one that get_params omits.
LIBRARIES = {
    "xgboost": ("XGBClassifier", {"n_estimators": 4}, "max_depth"),
    "lightgbm": ("LGBMClassifier", {"n_estimators": 4, "min_child_samples": 5}, "max_bin"),
    "catboost": ("CatBoostClassifier", {"iterations": 4}, "depth"),
}
pytestmark = pytest.mark.filterwarnings("ignore:.*spelling")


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
    values = compute(study)
    assert (values["accuracy"], values["recall"]) == (1, 1)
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
    cell = study.cell(repetition=0)
    assert cell.estimator.fit(cell.X_train, cell.y_train).get_cat_feature_indices() == [2, 3]
    assert compute(study)["accuracy"] > 0.6


def test_a_misspelt_parameter_of_catboost_is_refused():
    with pytest.raises(InputError, match="Did you mean 'depth'"):
        Study("binary", methods={"m": booster("catboost")}, grid={"m__dept": [2]})


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame])
def test_boosting_takes_a_column_without_a_value(compute, form):
    X, y = blobs(np.random.default_rng(0), n=80)
    methods = {"boosting": {"estimator": "boosting", "max_iter": 5}}
    tables = (X, np.c_[X, np.full(80, np.nan)])
    without, with_it = (compute(Study((form(each), y), methods=methods)) for each in tables)
    assert with_it["log_loss"] == without["log_loss"]


@pytest.mark.parametrize(("case", "other"), [(1, 2), ("case", "control")])
def test_what_holds_xgboost_sees_the_users_labels(compute, case, other):
    X, y = blobs(np.random.default_rng(0), shift=0.3, n=120)
    data = X, np.where(y, case, other)
    recall = make_scorer(recall_score, pos_label=case)
    weights = {"scale_pos_weight": [50, 0.02]}
    methods = {
        "search": GridSearchCV(booster("xgboost"), weights, scoring=recall, cv=2),
        "threshold": FixedThresholdClassifier(booster("xgboost"), threshold=0.01, pos_label=case),
    }
    study = Study(data, methods=methods, metrics=["recall"], positive=case)
    assert [compute(study, classifier=label)["recall"] for label in methods] == [1, 1]


def test_a_sampler_before_xgboost_sees_the_users_labels(compute):
    pytest.importorskip("imblearn")
    from imblearn.over_sampling import RandomOverSampler
    from imblearn.pipeline import make_pipeline

    method = make_pipeline(RandomOverSampler(sampling_strategy={"yes": 99}), booster("xgboost"))
    assert compute(Study(mixed_table(), methods=[method]))["accuracy"] > 0.6


def test_an_inner_fold_may_lack_a_class(library):
    X, y = blobs(np.random.default_rng(0), shift=3, classes=3, n=90)
    y = np.where(np.arange(90) == 0, 0, y + 1)
    search = GridSearchCV(booster(library), {"learning_rate": [0.5]}, cv=KFold(2))
    cell = Study((X, y), methods=[search]).cell(repetition=0)
    assert cell.estimator.fit(cell.X_train, cell.y_train).best_score_ > 0.6


def test_it_takes_text_after_another_step_and_new_categories(compute, library):
    X, y = mixed_table()
    X["rare"] = [f"value {row}" for row in range(len(X))]
    columns = make_column_transformer(("passthrough", ["a", "colour", "rare"]))
    assert (
        compute(Study((X, y), methods=[make_pipeline(columns, booster(library))]))["accuracy"] > 0.6
    )


def test_a_search_may_swap_boosters_and_try_catboosts_class_weights(compute):
    weights = {"class_weights": [[1, 1], [1, 3]]}
    swapped = {"xgbclassifier": [booster("xgboost"), booster("catboost", class_weights=[1, 2])]}
    for search in (
        GridSearchCV(booster("catboost"), weights, cv=2, error_score="raise"),
        GridSearchCV(make_pipeline(booster("xgboost")), swapped, cv=2, error_score="raise"),
    ):
        assert compute(Study(mixed_table(), methods=[search]))["accuracy"] > 0.6


@pytest.mark.parametrize(
    ("library", "objective"),
    [
        ("lightgbm", {"objective": "multiclassova"}),
        ("catboost", {"objective": "MultiClassOneVsAll"}),
    ],
)
def test_one_against_all_scores_become_probabilities(compute, library, objective):
    study = Study(mixed_table(classes=3), methods=[booster(library, **objective)])
    assert compute(study)["log_loss"] < np.log(3)


@pytest.mark.parametrize(
    ("library", "name"),
    [("lightgbm", "num_threads"), ("lightgbm", "nthread"), ("xgboost", "nthread")],
)
def test_every_name_for_threads_is_set_to_one(library, name):
    cell = Study(blobs, methods=[booster(library, **{name: 8})]).cell(repetition=0)
    assert cell.estimator.get_params()[name] == 1


def test_numbers_in_an_array_of_text_stay_numbers(compute, library):
    X, y = mixed_table(gaps=0)
    X = X.assign(a=X.a.round(3))[["a", "colour"]]
    typed, as_text = (Study((each, y), methods=[booster(library)]) for each in (X, X.to_numpy(str)))
    assert compute(as_text)["log_loss"] == compute(typed)["log_loss"]


def test_a_subclass_with_its_own_fit_sees_the_users_labels(compute):
    class Weighted(type(booster("xgboost"))):
        def fit(self, X, y):
            return super().fit(X, y - 1, sample_weight=np.where(y == 1, 99, 1))

        def predict(self, X):
            return super().predict(X) + 1

    X, y = blobs(np.random.default_rng(0), shift=0.3, n=120)
    method = Weighted(n_estimators=2, max_depth=1)
    assert (
        compute(Study((X, y + 1), methods=[method], metrics=["recall"], positive=1))["recall"] == 1
    )


def test_xgboost_keeps_the_names_that_it_accepts(compute):
    X, y = mixed_table()
    method = booster("xgboost", monotone_constraints={"a:b": -1})
    assert compute(Study((X.rename(columns={"a": "a:b"}), y), methods=[method]))["accuracy"] > 0.6
