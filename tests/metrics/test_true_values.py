import numpy as np
import pandas as pd
import pytest
import xarray as xr
from in_process import run_here
from scipy import sparse
from scipy.special import expit, softmax
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, PolynomialFeatures, StandardScaler
from sklearn.svm import LinearSVC

import fansbench
from fansbench import Data, InputError, Study
from fansbench.analysis.majority import with_majority
from fansbench.analysis.primary import asked_metrics
from fansbench.analysis.stats.statistics import direction_of_key
from fansbench.labels import direction_of
from fansbench.metrics.built_in import NAMED
from fansbench.study.study import design_of
from fansbench.study.true_values import check_true_values

BETA = {"intercept": -2.0, "x0": 0.2, "x1": -3.0, "x2": 0.0}
RNG = np.random.default_rng(0)
X = RNG.normal([10, 0, 5], [10, 0.5, 1], (200, 3))
P = expit(-2 + X @ [0.2, -3, 0])
Y = (RNG.random(200) < P).astype(int)


class WithIntervals(LogisticRegression):
    def fit(self, X, y):
        super().fit(X, y)
        self.coef_interval_ = self.coef_.T + np.array([-0.1, 0.1])
        self.intercept_interval_ = self.intercept_ + np.array([-9, 9])
        return self


def fitted(study, **at):
    cell = study.cell(repetition=0, **at)
    return cell.estimator.fit(cell.X_train, cell.y_train), cell


def errors_of(values, key="signed_error"):
    prefix = f"coefficient_error.{key}/"
    return {name.removeprefix(prefix): v for name, v in values.items() if name.startswith(prefix)}


def coefficients_study(method, data=None, **options):
    data = data or Data(X, Y, coefficients=BETA)
    return Study(data, methods={"m": method}, metrics="coefficient_error", **options)


@pytest.mark.parametrize(
    "method",
    [
        "logistic",
        "PLR",
        make_pipeline(MinMaxScaler(), SelectKBest(k=2), LogisticRegression()),
        make_pipeline(make_pipeline(StandardScaler(), PCA(2)), LogisticRegression()),
        GridSearchCV(
            make_pipeline(StandardScaler(), LogisticRegression()),
            {"logisticregression__C": [0.1, 1]},
            cv=2,
        ),
        make_pipeline(
            make_column_transformer((StandardScaler(), [2, 0]), remainder="passthrough"),
            LogisticRegression(),
        ),
    ],
)
def test_coefficients_are_those_of_the_predicted_log_odds(compute, method):
    study = coefficients_study(method)
    model, cell = fitted(study)
    log_odds = np.diff(np.log(model.predict_proba(cell.X_test))).ravel()
    estimates = np.linalg.lstsq(np.c_[np.ones(len(log_odds)), cell.X_test], log_odds)[0]
    expected = estimates - list(BETA.values())
    values = compute(study)
    assert errors_of(values) == pytest.approx(dict(zip(BETA, expected, strict=True)), abs=1e-5)
    assert values["coefficient_error"] == pytest.approx(np.sqrt(np.mean(expected[1:] ** 2)), 1e-4)


@pytest.mark.parametrize(
    ("method", "reason"),
    [
        ("knn", "KNeighborsClassifier has no coef_"),
        (LinearSVC(), "are not log-odds"),
        (make_pipeline(StandardScaler(), PolynomialFeatures(), LogisticRegression()), "not linear"),
    ],
)
def test_other_models_get_nan_and_the_reason(method, reason):
    with pytest.warns(UserWarning, match=f"{reason}|undefined") as caught:
        ds = run_here(coefficients_study(method, repetitions=1))
    assert any(reason in str(warning.message) for warning in caught)
    assert ds.coefficient_error.isnull().all()


def test_the_sign_and_the_intervals_follow_the_positive_class_and_the_scale(compute):
    method = make_pipeline(StandardScaler(), WithIntervals())
    data = Data(X, np.where(Y, "case", "control"), coefficients=BETA)
    study = coefficients_study(method, data, positive="case")
    (scaler, last), _ = fitted(study)
    errors = -last.coef_[0] / scaler.scale_ - [0.2, -3, 0]
    values = compute(study)
    assert [errors_of(values)[f"x{j}"] for j in range(3)] == pytest.approx(errors)
    # After centring, the intercept's interval is that of another quantity.
    covered = dict(zip(["x0", "x1", "x2"], abs(errors) <= 0.1 / scaler.scale_, strict=True))
    assert errors_of(values, "covered") == covered
    assert errors_of(compute(coefficients_study(WithIntervals())), "covered")["intercept"] == 1


@pytest.mark.parametrize("container", ["frame", "array", "sparse"])
def test_features_are_found_beside_encoded_text_and_in_sparse_rows(compute, container):
    frame = pd.DataFrame({"x0": np.resize(["a", "b", "c"], 200), "x1": X[:, 0], "x2": X[:, 1]})
    rows = {"frame": frame, "array": frame.to_numpy(), "sparse": sparse.csr_array(X[:, [2, 0, 1]])}
    method = make_pipeline(MaxAbsScaler(), LogisticRegression())
    study = coefficients_study(method, Data(rows[container], Y, coefficients={"x2": -3}))
    (scaler, last), _ = fitted(study)
    expected = last.coef_[0, -1] / scaler.scale_[-1] + 3
    assert errors_of(compute(study)) == pytest.approx({"x2": expected})


def test_many_coefficients_lie_along_one_dimension(tmp_path):
    metrics = ["probability_error", "coefficient_error", "selection"]
    grid = {"n": [20], "p": [12, 500], "rho": [0]}
    study = Study(
        "example1", methods="logistic", grid=grid, repetitions=2, metrics=metrics, positive=1
    )
    ds = run_here(study, out=tmp_path, results_file=True)
    assert asked_metrics(ds) == [*metrics[:2], "false_positives", "true_positives"]
    assert [direction_of_key(ds, name) for name in asked_metrics(ds)[2:]] == [False, True]
    assert ds.coefficient.values.tolist() == ["intercept", *(f"x{j}" for j in range(500))]
    (scaler, last), _ = fitted(study, p=500)
    expected = -(last.coef_[0] / scaler.scale_ - (np.arange(500) < 10))
    np.testing.assert_allclose(ds.signed_error.sel(p=500, repetition=0).squeeze()[1:], expected)
    assert ds.fans.performance().xs("x12", level="coefficient")["n"].tolist() == [0, 2]
    xr.testing.assert_equal(xr.load_dataset(tmp_path / "results.nc").signed_error, ds.signed_error)


def three_classes(rng):
    def draw(n):
        X = rng.normal(size=(n, 3))
        p = pd.DataFrame(softmax(2 * X, axis=1), columns=["low", "mid", "high"])
        y = pd.Series([rng.choice(p.columns, p=row) for row in p.to_numpy()], dtype=object)
        y[[0, 5]] = None
        return X, y, p

    X_test, y_test, p = draw(30)
    return Data(*draw(60)[:2], test=Data(X_test, y_test, probabilities=p))


def test_probabilities_follow_their_rows_and_classes_in_the_run_and_in_score(tmp_path):
    def worst(y_true, y_prob, true_probabilities):
        return abs(y_prob - true_probabilities).max()

    metrics = ["probability_error", "excess_risk", worst]
    options = {"methods": ["logistic", "majority"], "repetitions": 1}
    study = Study(three_classes, metrics=metrics, **options)
    model, cell = fitted(study, classifier="logistic")
    true = softmax(2 * cell.X_test, axis=1)[:, [2, 0, 1]]
    estimated = model.predict_proba(cell.X_test)
    risk = 1 - true[np.arange(28), estimated.argmax(axis=1)].mean()
    expected = {
        "probability_error": np.maximum(estimated - true, 0).sum(axis=1).mean(),
        "excess_risk": risk - (1 - true.max(axis=1)).mean(),
        "worst": abs(estimated - true).max(),
    }
    plain = run_here(Study(three_classes, **options), out=tmp_path)
    scored = [fansbench.score(source, metrics) for source in (plain, tmp_path)]
    for ds in (run_here(study), *scored):
        derived = with_majority(ds.sel(classifier=["logistic"]))
        for name, value in expected.items():
            assert ds[name].loc["logistic"].item() == pytest.approx(value)
            assert derived[name].loc["majority"].item() == pytest.approx(ds[name][1].item())


def test_a_simulation_is_fitted_again_for_its_true_probabilities(tmp_path):
    options = {"methods": "Bayes", "grid": {"n": [10], "p": [2]}, "repetitions": 1}
    run_here(Study("multiclass", **options), out=tmp_path)
    with pytest.raises(InputError, match="No true probabilities were kept"):
        fansbench.score(tmp_path, "excess_risk")
    ds = run_here(Study("multiclass", metrics="probability_error", **options), out=tmp_path)
    assert ds.probability_error.item() == 0


@pytest.mark.parametrize("changed", [{"probabilities": P * 0.99}, {"coefficients": [0.3, -3, 0]}])
def test_changed_true_values_are_noticed(tmp_path, changed):
    true = {"probabilities": P, "coefficients": [0.2, -3, 0]}
    options = {"methods": "naive-bayes", "repetitions": 1}
    run_here(Study(Data(X, Y, **true), **options), out=tmp_path)
    with pytest.raises(InputError, match="the data differs"):
        run_here(Study(Data(X, Y, **true | changed), **options), out=tmp_path)


@pytest.mark.parametrize(
    ("true", "options", "message"),
    [
        ({"probabilities": P[1:]}, {}, r"shape \(200, 2\) or \(200,\)"),
        ({"probabilities": np.c_[P, P]}, {}, "add up to 1 over the classes, but row 1 has"),
        ({"probabilities": P * np.nan}, {}, "from 0 to 1"),
        ({"probabilities": {"yes": P}}, {}, "has a column 'yes'"),
        ({"probabilities": 1 - P}, {}, "far too unlikely"),
        ({"probabilities": P[::-1]}, {}, "far too unlikely"),
        ({"probabilities": P}, {"positive": 0}, "name the columns"),
        ({"probabilities": P, "test": (X, Y)}, {}, "test rows that need"),
        ({"coefficients": [1, 2, 3, 4]}, {}, "each of the 3 features"),
        ({"coefficients": {"x7": 1}}, {}, "x7"),
        (
            {"coefficients": BETA},
            {"positive": 0, "metrics": "coefficient_error"},
            "log-odds of the positive class 0",
        ),
        ({"probabilities": P}, {"metrics": "coefficient_error"}, "needs the true coefficients"),
        ({}, {"metrics": "excess_risk"}, "needs the true probabilities"),
    ],
)
def test_refusals_before_the_run(true, options, message):
    slope = -1 if options.get("positive") == 0 else 1
    right = {"probabilities": {1: P}, "coefficients": {"x0": slope}}

    def data(rng, late):
        return Data(X, Y, **true if late else right)

    with pytest.raises(InputError, match=f"at late=True: .*{message}"):
        run_here(Study(data, methods="knn", grid={"late": [False, True]}, **options))


@pytest.mark.parametrize("coefficients", [[0.05, 0, 0], {"x0": 0.05}])
@pytest.mark.parametrize("classes", [("control", "case"), (2, 1), (0, 1), (-1, 1), (False, True)])
def test_the_class_of_weak_coefficients_is_never_guessed(classes, coefficients):
    other, meant = classes
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(40, 3))
    p = expit(0.05 * rows[:, 0])
    y = np.where(rng.random(40) < p, meant, other)

    def check(positive, **true):
        data = Data(rows, y, coefficients=coefficients, **true)
        check_true_values(design_of(coefficients_study("logistic", data, positive=positive)))

    check(meant, probabilities={meant: p})
    with pytest.raises(InputError, match="log-odds of the positive class"):
        check(other, probabilities={meant: p})
    if other in (0, -1):
        check(None)
    else:
        with pytest.raises(InputError, match="Say which, as in positive="):
            check(None)


def test_a_coefficient_may_go_against_that_of_a_feature_which_is_left_out():
    rows = np.c_[X[:, 1], X[:, 1] + X[:, 2] / 10]
    p = expit(rows @ [1, -4] + 2)
    y = np.random.default_rng(0).binomial(1, p)
    data = Data(rows, y, probabilities=p, coefficients={"x0": 1})
    check_true_values(design_of(coefficients_study("logistic", data)))


def test_our_metrics_run_the_same_way_by_their_names_alone():
    for name, metric in NAMED.items():
        assert direction_of(name) == metric.higher_is_better
    keys = ["true_positives", "false_positives", "signed_error"]
    assert list(map(direction_of, keys)) == [True, False, None]


def test_no_method_tunes_for_the_truth():
    with pytest.raises(InputError, match="must not see the true values"):
        Study("binary", methods="knn-tuned", primary="excess_risk")
