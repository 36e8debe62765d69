"""Stratified splits hide the chance in a table's class shares, and no test may miss it."""

import math
from functools import partial, wraps
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from in_process import run_here
from scipy import stats
from sklearn import metrics as sk
from sklearn import model_selection as ms
from sklearn.naive_bayes import GaussianNB
from toys import blobs

import fansbench
from fansbench import Data, InputError, Study
from fansbench.analysis.stats.intervals import bounds
from fansbench.metrics.lookup import interpret
from fansbench.resampling.strata import Strata
from fansbench.resampling.t_tests import OVER_TEST_ROWS, TTest
from fansbench.resume.define import define_metric

pytestmark = pytest.mark.filterwarnings("ignore:.*unsteady results")

# On noise with even classes these are equally good. By chance, the table has 212 cases in 400.
OPPOSITES = {
    "sensitive": GaussianNB(priors=[0.15, 0.85]),
    "specific": GaussianNB(priors=[0.85, 0.15]),
}
NOISE = np.random.default_rng(0).normal(size=(400, 2)), np.arange(400) < 212


def profit(y_true, y_pred):
    return float(np.mean(np.where(y_true, 100, -100) * y_pred))


def profit_of_model(estimator, X, y):
    return profit(y, estimator.predict(X))


def both_of_model(estimator, X, y):
    return {"hit_rate": estimator.score(X, y)}


def prior(estimator, X, y):
    return estimator.class_prior_[0] + estimator.theta_.sum() / X.shape[1]


def moments(estimator, X, y):
    return {"spread": estimator.var_.sum() * estimator.class_prior_[0]}


def without_predictions(data=NOISE, **options):
    return run_here(Study(data, methods=OPPOSITES, **options), predictions=False)


def compare(ds, metric="accuracy"):
    return ds.fans.compare(*OPPOSITES, metric=metric).iloc[0]


def variance_from_the_spread(ds, metric="accuracy"):
    """That of one round of 10 folds, which is all that the splits show."""
    differences = np.subtract(*ds[metric].values).ravel()
    return 2.75 * differences.var(ddof=1) / 10


def variance_of(row):
    return ((row.high - row.low) / 2 / stats.t.ppf(0.975, 9)) ** 2


@pytest.fixture(scope="module")
def folds():
    metrics = {
        "neg_brier_score": "neg_brier_score",
        "roc_auc": "roc_auc",
        "profit": profit,
        "profit_of_model": profit_of_model,
        "both_of_model": both_of_model,
        "prior": prior,
        "moments": moments,
        "recall": sk.make_scorer(sk.recall_score, average="weighted"),  # which is the accuracy
    }
    return without_predictions(cv=10, metrics=metrics)


@pytest.mark.parametrize("metric", ["accuracy", "log_loss", "neg_brier_score", "profit", "recall"])
def test_chance_in_the_shares_is_not_taken_for_a_difference(folds, metric):
    row = compare(folds, metric)
    assert abs(row.difference) > 2.3 * math.sqrt(variance_from_the_spread(folds, metric))
    assert row.test == "corrected t over splits"
    assert row.p > 0.1


def test_the_bound_is_tight_for_methods_that_each_miss_one_class(folds):
    with_rows = compare(run_here(Study(NOISE, methods=OPPOSITES, cv=10)))
    assert with_rows.test == "corrected t over rows"
    assert compare(folds).p == pytest.approx(with_rows.p, abs=0.06)


@pytest.mark.parametrize("metric", ["balanced_accuracy", "roc_auc", "seconds"])
def test_what_the_shares_cannot_move_is_not_widened(folds, metric):
    varied = folds.assign({metric: folds.accuracy})  # on noise, the methods tie in these
    expected = variance_from_the_spread(varied, metric)
    assert variance_of(compare(varied, metric)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("options", "is_widened"),
    [
        ({"cv": 10, "stratify": False}, False),
        ({"cv": ms.KFold(10, shuffle=True)}, False),
        ({"cv": ms.StratifiedKFold(10, shuffle=True)}, True),
        ({"cv": ms.StratifiedKFold(10, shuffle=True), "stratify": False}, True),
    ],
)
def test_only_stratified_splits_are_widened(options, is_widened):
    ds = without_predictions(**options)
    assert (variance_of(compare(ds)) > 1.001 * variance_from_the_spread(ds)) == is_widened


def test_percentages_get_the_same_p(folds):
    assert compare(folds.assign(accuracy=100 * folds.accuracy)).p == pytest.approx(compare(folds).p)


def test_a_variable_of_no_known_perfect_score_is_refused(folds):
    made = folds.assign(points=7 * folds.accuracy - 3)
    with pytest.raises(InputError, match=r"no known perfect score.*metric that it was made from"):
        compare(made, "points")
    assert made.fans.interval("points").method.eq("none applies").all()
    assert "no known perfect score" in made.fans.table(metric="points", higher_is_better=True)
    marked = made.fans.table(metric="points", higher_is_better=True, baseline="specific")
    assert "The differences are not marked" in marked
    best = made.fans.table(of="best", metric="points", higher_is_better=True)
    assert "No test applies" in best
    assert "confidence" not in best


def test_a_variable_that_is_named_as_a_loss_is_tested_as_one(folds):
    row = compare(folds.assign(error=1 - folds.accuracy), "error")
    assert row.test == "corrected t over splits"
    assert row.p > 0.1


def test_a_gain_has_no_interval_as_its_perfect_score_moves_too(folds):
    assert folds.fans.interval("profit").low.isna().all()
    assert "may move its perfect score too" in folds.fans.table(metric="profit")


@pytest.mark.parametrize("metric", ["profit_of_model", "hit_rate"])
def test_a_function_of_the_model_that_reads_its_rows_is_refused(folds, metric):
    with pytest.raises(InputError, match=r"write it as f\(y_true, y_pred\)"):
        compare(folds, metric)
    assert folds.fans.interval(metric).low.isna().all()


@pytest.mark.parametrize("metric", ["prior", "spread", "n_selected"])
def test_a_trait_of_the_model_gets_at_least_the_jackknife(folds, metric):
    varied = folds.assign({metric: folds.accuracy})
    differences = np.subtract(*varied[metric].values).ravel()
    assert "these class shares" in varied.fans.table(metric=metric, compare=tuple(OPPOSITES))
    assert variance_of(compare(varied, metric)) == pytest.approx(9.1 * differences.var(ddof=1))


def test_the_jackknife_finds_the_error_of_a_class_mean():
    def centre(estimator, X, y):
        return estimator.theta_[1, 0]

    ds = without_predictions(repetitions=200, metrics=[centre])
    row = ds.fans.interval("centre").iloc[0]
    se = (row.high - row.low) / 2 / stats.t.ppf(0.975, 199)
    assert se == pytest.approx(stats.sem(NOISE[0][NOISE[1], 0]), rel=0.15)


def test_without_stratifying_it_is_tested():
    ds = without_predictions(cv=10, stratify=False, metrics=[profit_of_model])
    assert compare(ds, "profit_of_model").p > 0.1


@pytest.mark.parametrize("metric", ["prior", "spread"])
def test_one_that_ignores_its_rows_has_an_interval_in_a_file_too(folds, metric, tmp_path):
    folds.to_netcdf(tmp_path / "results.nc")
    assert fansbench.load(tmp_path / "results.nc").fans.interval(metric).low.notna().all()


def _decorated(function):
    @wraps(function)
    def wrapper(*arguments):
        return function(*arguments)

    return wrapper


class _Weighted:
    def __call__(self, estimator, X, y):
        return estimator.epsilon_

    def score(self, estimator, X, y):
        return estimator.score(X, y)


def _deleting(estimator, X, y, times):
    del X, y
    return times * estimator.epsilon_


@pytest.mark.parametrize(
    ("function", "ignores_rows"),
    [
        (lambda estimator, *_: estimator.epsilon_, True),
        (lambda estimator, X, y: estimator.epsilon_ / len(X.columns), True),
        (partial(_deleting, times=2), True),
        (_Weighted(), True),
        (_Weighted().score, False),
        (lambda estimator, X, y: y.mean(), False),
        (lambda estimator, X, y: np.divide(y, X.shape[1]).sum(), False),
        (lambda estimator, *rows: estimator.score(*rows), False),
        (lambda estimator, X, y: sum(estimator.score(X, y) for _ in range(2)), False),
        (_decorated(profit_of_model), False),
        (sk.check_scoring(GaussianNB()), False),
    ],
)
def test_a_function_is_taken_to_read_its_rows_unless_its_code_shows_otherwise(
    function, ignores_rows
):
    entry = define_metric(interpret(function)[1], Path(), {}, {})
    assert entry.of_model
    assert entry.ignores_test_rows == ignores_rows


def test_a_label_does_not_choose_the_interval():
    def lead(y_true, y_pred):
        return np.mean(y_true == y_pred) - 0.4

    specificity = sk.make_scorer(sk.recall_score, pos_label=0)
    metrics = {
        **dict.fromkeys(["gain", "f1_gain"], lead),
        "recall_gain": sk.make_scorer(lead),
        **dict.fromkeys(["specificity", "recall_of_controls"], specificity),
    }
    data = blobs(np.random.default_rng(0), 0.7, n=200)
    ds = run_here(Study(data, methods=OPPOSITES, cv=5, metrics=metrics, primary="accuracy"))
    low = {name: ds.fans.interval(name).low.iloc[0] for name in metrics}
    assert low["gain"] == low["f1_gain"] == low["recall_gain"]
    assert low["specificity"] == low["recall_of_controls"]


def test_a_function_of_scikit_learn_has_the_interval_of_its_name():
    def hit_rate(y_true, y_pred):
        return np.mean(y_true == y_pred)

    data = blobs(np.random.default_rng(0), 2, n=150)
    metrics = {"right": sk.accuracy_score, "wrong": sk.zero_one_loss, "own": hit_rate}
    ds = run_here(Study(data, methods="naive-bayes", cv=5, metrics=metrics))
    named, right, wrong, own = (ds.fans.interval(name).iloc[0] for name in ["accuracy", *metrics])
    assert 0.9 < named["mean"] < 1
    assert [right.low, right.high] == pytest.approx([named.low, named.high], abs=0.01)
    assert [right.low, right.high] == pytest.approx([1 - wrong.high, 1 - wrong.low])
    assert right.high < 1
    assert own.low == pytest.approx(right.low, abs=0.01)
    in_percent = ds.assign(right=100 * ds.right).drop_encoding().fans.interval("right").iloc[0]
    assert in_percent["mean"] - in_percent.low > in_percent.high - in_percent["mean"]
    assert in_percent.low < 100 * right.low


def test_a_score_that_may_be_negative_is_not_taken_for_a_share():
    metrics = {"gain": sk.make_scorer(sk.balanced_accuracy_score, adjusted=True)}
    ds = run_here(Study(NOISE, methods=["knn", "naive-bayes", "logistic"], cv=5, metrics=metrics))
    rows = ds.fans.interval("gain")
    assert (rows["mean"] > 0).any()
    assert (rows.low < 0).all()


@pytest.mark.parametrize("perfect", [1e19, math.inf])
def test_a_far_perfect_score_leaves_the_interval_as_it_is(perfect):
    test = TTest(OVER_TEST_ROWS, 100, 0.3, 99)
    assert bounds("", 2, test, 0.95, perfect) == pytest.approx(bounds("", 2, test, 0.95))


@pytest.mark.parametrize("n", [50, 150, 1000])
@pytest.mark.parametrize("error", [0.02, 0.05, 0.2])
def test_an_own_score_near_its_perfect_one_is_covered(n, error):
    errors = np.arange(1, n) / n  # with none, there is no interval
    tests = [TTest(OVER_TEST_ROWS, n, math.sqrt(e * (1 - e) / (n - 1)), n - 1) for e in errors]
    ends = np.array([bounds("", 1 - e, t, 0.95, 1) for e, t in zip(errors, tests, strict=True)])
    is_covered = (ends[:, 0] <= 1 - error) & (1 - error <= ends[:, 1])
    assert np.average(is_covered, weights=stats.binom.pmf(np.arange(1, n), n, error)) > 0.94


def test_a_refusal_names_what_the_test_over_rows_lacks(tmp_path):
    run_here(Study(NOISE, methods=OPPOSITES, cv=5, metrics={"gain": profit}), out=tmp_path)
    ds = fansbench.load(tmp_path)
    given = {"gain": profit}
    assert "--metric gain=module:function" in ds.fans.table(metric="gain")
    assert "give predictions= a run folder" in ds.drop_encoding().fans.table(metric=given)
    assert "corrected t over rows" in ds.fans.table(metric=given)
    assert ds.fans.plot("difference", metric=given).axes
    page = fansbench.report(ds, metric=given, higher_is_better=True).read_text()
    assert "corrected t over rows" in page


def cost(y_true, y_pred, ratio):
    return float(np.mean(np.where(y_true, ratio * (1 - y_pred), y_pred)))


@pytest.mark.parametrize("is_scored_later", [False, True])
def test_an_own_cost_counts_the_cases_that_no_split_finds(tmp_path, is_scored_later):
    data = NOISE[0], (np.arange(400) < 20).astype(int)
    options = {"methods": ["knn", "logistic"], "repetitions": 5, "primary": "accuracy"}
    if is_scored_later:
        run_here(Study(data, **options), out=tmp_path)
        fansbench.score(tmp_path, {"cost": partial(cost, ratio=20)})
    else:
        run_here(Study(data, metrics=[cost], grid={"ratio": [2, 20]}, **options), out=tmp_path)
    ds = fansbench.load(tmp_path)
    row = ds.sel({"ratio": 20} if "ratio" in ds.dims else {}).fans.interval("cost").loc["knn"]
    exact = stats.binomtest(20, 400).proportion_ci(method="wilson")
    assert row.method == "corrected t over splits"
    assert row.low < 20 * exact.low < 20 * exact.high < row.high < 2


@pytest.mark.parametrize("sizes", [[4] * 100, [1] * 80 + [16] * 20])
def test_groups_count_by_their_sizes(sizes):
    groups = np.repeat(np.arange(100), sizes)
    ds = without_predictions(Data(NOISE[0], groups % 2, groups=groups), cv=10)
    hidden = variance_of(compare(ds)) - variance_from_the_spread(ds)
    of_share = np.sum(np.square(sizes)) / 400**2 / 4
    assert hidden == pytest.approx(2**2 * of_share, rel=0.05)  # the difference is 2 * share - 1


def test_a_file_has_the_test_of_its_dataset(tmp_path):
    ds = without_predictions(cv=10)
    ds.to_netcdf(tmp_path / "results.nc")
    assert compare(fansbench.load(tmp_path / "results.nc")).p == pytest.approx(compare(ds).p)


def test_a_table_is_traced_through_labels_and_never_taken_for_another(folds):
    large = without_predictions(blobs(np.random.default_rng(0), 0.3, n=2000), cv=10)
    small = folds[list(large)]
    joined = xr.concat([large, small], pd.Index(["large", "small"], name="size"))
    assert compare(joined.sel(size="large")).p == pytest.approx(compare(large).p)
    with pytest.raises(InputError, match="Test each run alone"):  # only the first's sizes are kept
        compare(joined)
    with pytest.raises(InputError, match="Test each run alone"):
        compare(xr.concat([large, small.assign_coords(repetition=[1])], "repetition"))

    both = without_predictions({"first": blobs(np.random.default_rng(0), 1), "noise": NOISE}, cv=10)
    expected = compare(both.sel(dataset="noise")).p
    assert expected > 0.1
    assert compare(both.sel(dataset="noise").drop_vars("dataset")).p == expected
    assert (
        compare(both.assign_coords(dataset=["noise", "first"]).sel(dataset="first")).p == expected
    )


def test_each_point_of_a_long_grid_has_its_own_sizes():
    def table(rng, n):
        return np.random.default_rng(0).normal(size=(n, 2)), np.arange(n) < 0.53 * n

    sizes = [*range(1000, 1009), 200]  # the last is not sketched
    ds = without_predictions(table, cv=10, grid={"n": sizes}).sel(n=200)
    hidden = variance_of(compare(ds)) - variance_from_the_spread(ds)
    errors = 1 - ds.accuracy.mean(["repetition", "fold"]).values
    assert hidden == pytest.approx(Strata(200, 2, 0.47).variance_of_mean(*errors, 1), rel=0.03)


def test_groups_of_a_long_grid_are_not_guessed():
    def table(rng, size):
        return Data(*NOISE, groups=np.arange(400) // size)

    ds = without_predictions(table, cv=3, grid={"size": [*range(2, 11), 40]})
    assert compare(ds.sel(size=10)).test == "corrected t over splits"
    with pytest.raises(InputError, match="needs the number of groups"):
        compare(ds.sel(size=40))


def test_without_sketches_groups_are_not_taken_for_rows():
    ds = without_predictions(Data(*NOISE, groups=np.arange(400) // 8), cv=5)
    with pytest.raises(InputError, match="needs the sizes of the classes"):
        compare(ds.assign_attrs(sketches="[]"))


def test_labels_of_several_types_are_traced():
    def table(rng, scale):
        return NOISE[0] * (scale or 3), NOISE[1]

    ds = without_predictions(table, cv=3, grid={"scale": [None, 1.0, 0.5]})
    assert ds.fans.compare(*OPPOSITES, metric="accuracy").p.notna().all()


@pytest.mark.parametrize("metric", ["accuracy", "log_loss", "f1"])
def test_an_interval_without_predictions_holds_the_one_with_them(metric):
    data = blobs(np.random.default_rng(0), 0.7, n=200)
    ds = run_here(Study(data, methods="naive-bayes", repetitions=20, metrics=["f1"]))
    over_rows, over_splits = (d.fans.interval(metric).iloc[0] for d in (ds, ds.drop_encoding()))
    assert over_splits.method == "corrected t over splits"
    assert over_splits.low < over_rows.low < over_rows.high < over_splits.high


@pytest.mark.parametrize("largest_loss", [1, math.inf])
@pytest.mark.parametrize("n_classes", [2, 3, 5])
def test_no_losses_of_the_classes_exceed_the_bound(n_classes, largest_loss):
    rng = np.random.default_rng(0)
    ratios = []
    for _ in range(300):
        shares = rng.dirichlet(np.full(n_classes, 2))
        by_class = rng.random((2, n_classes)) ** 6 * min(largest_loss, 5)
        strata = Strata(1, n_classes, shares.min())
        for methods in (by_class, by_class[:1]):
            exact = np.cov(np.subtract.reduce(methods), aweights=shares, ddof=0)
            ratios.append(
                exact / strata.variance_of_mean(*methods @ shares, largest_loss=largest_loss)
            )
    assert 0.9 < max(ratios) <= 1 + 1e-9


@pytest.mark.parametrize("metric", [sk.precision_score, sk.f1_score, sk.jaccard_score])
def test_no_ratio_moves_further_than_the_bound(metric):
    rng = np.random.default_rng(0)
    for share, sensitivity, specificity in rng.uniform(0.05, 0.99, (30, 3)):
        scores = []
        for moved in (share, share + 1e-6):
            cases = moved * np.array([sensitivity, 1 - sensitivity])
            others = (1 - moved) * np.array([specificity, 1 - specificity])
            scores.append(metric([1, 1, 0, 0], [1, 0, 0, 1], sample_weight=np.r_[cases, others]))
        exact = (np.diff(scores).item() / 1e-6) ** 2 * share * (1 - share)
        assert exact <= Strata(1, 2, min(share, 1 - share)).variance_of_ratio(1 - scores[0])
