"""Stratified splits hide the chance in a table's class shares, and no test may miss it."""

import math
from itertools import product

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from in_process import run_here
from scipy import stats
from sklearn import model_selection as ms
from sklearn.naive_bayes import GaussianNB
from toys import blobs

import fansbench
from fansbench import Data, Study
from fansbench.resampling.strata import Strata, loss_by_spread

pytestmark = pytest.mark.filterwarnings("ignore:.*unsteady results")

# On noise with even classes these are equally good. By chance, the table has 212 cases in 400.
OPPOSITES = {
    "sensitive": GaussianNB(priors=[0.15, 0.85]),
    "specific": GaussianNB(priors=[0.85, 0.15]),
}
NOISE = np.random.default_rng(0).normal(size=(400, 2)), np.arange(400) < 212


def profit(y_true, y_pred):
    return float(np.mean(np.where(y_true, 100, -100) * y_pred))


def own_scorer(estimator, X, y):
    return estimator.score(X, y)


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
    ds = without_predictions(cv=10, metrics=["neg_brier_score", "roc_auc", profit, own_scorer])
    return ds.assign(error=1 - ds.accuracy, points=7 * ds.accuracy - 3)


@pytest.mark.parametrize(
    "metric", ["accuracy", "log_loss", "neg_brier_score", "profit", "own_scorer", "error", "points"]
)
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


def test_an_own_metric_needs_a_standard_one_beside_it(folds):
    assert compare(folds[["profit"]], "profit").test == "none applies"


def test_groups_count_and_not_their_rows():
    X, y = NOISE
    copies = Data(X[::4].repeat(4, axis=0), y[::4].repeat(4), groups=np.arange(400) // 4)
    row = compare(without_predictions(copies, cv=10))
    assert variance_of(row) > 0.9 / 100


def test_a_file_has_the_test_of_its_dataset(tmp_path):
    ds = without_predictions(cv=10)
    ds.to_netcdf(tmp_path / "results.nc")
    assert compare(fansbench.load(tmp_path / "results.nc")).p == pytest.approx(compare(ds).p)


def test_a_table_is_traced_through_labels_and_never_taken_for_another(folds):
    large = without_predictions(blobs(np.random.default_rng(0), 0.3, n=2000), cv=10)
    small = folds[list(large)]
    joined = xr.concat([large, small], pd.Index(["large", "small"], name="size"))
    table = joined.fans.compare(*OPPOSITES, metric="accuracy")
    assert table.p["large"] == pytest.approx(compare(large).p)
    assert table.test["small"] == "none applies"  # only the first run's sizes are kept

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
    assert hidden == pytest.approx(Strata(200, 2, 0.47).hidden_variance(errors, 1), rel=0.03)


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
            ratios.append(exact / strata.hidden_variance(methods @ shares, largest_loss))
    assert 0.9 < max(ratios) <= 1 + 1e-9


def test_a_loss_is_converted_by_its_spread():
    errors = np.array([0.1, 0.2, 0.3])
    for factor, shift in product([-50, 2], [0, 9]):
        assert loss_by_spread(factor * errors + shift, [errors]) == pytest.approx(0.2 * abs(factor))
    assert loss_by_spread(errors, [np.zeros(3), errors, errors + 1]) == pytest.approx(1.2)
    assert math.isnan(loss_by_spread(errors, [np.full(3, 0.5)]))
