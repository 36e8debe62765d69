"""A data function that resamples one table is told from one that draws new rows."""

import itertools

import numpy as np
import pandas as pd
import pytest
from in_process import run_here
from scipy import sparse

import fansbench
from fansbench.data.arrays import from_arrays
from fansbench.data.recurring_rows import are_from_one_table, tally_rows


def normal(rng, n=200, p=3):
    return rng.normal(size=(n, p)), np.arange(n) % 2


def binary(rng, n=200, p=6):
    X = rng.integers(0, 2, (n, p))
    return X, rng.random(n) < 0.1 + 0.4 * X[:, :2].sum(axis=1)


def binary_by_class(rng):
    y = rng.integers(0, 2, 200)
    return (rng.random((200, 8)) < 0.2 + 0.6 * y[:, None]).astype(int), y


def counts(rng):
    return rng.poisson(0.5, (200, 6)), np.arange(200) % 2


def with_text(rng, n):
    X, y = normal(rng, n)
    return pd.DataFrame({"size": X[:, 0], "town": rng.choice(list("abcdefgh"), n)}), y


def factorial(rng):
    X = np.array(list(itertools.product(range(3), repeat=6)))
    return X, X.sum(axis=1) > 6


def scattered(rng, n):
    X, y = normal(rng, n)
    return sparse.csr_matrix(X), y


def sampler(simulate, size, replace, **options):
    X, y = simulate(np.random.default_rng(0), **options)

    def sample(rng):
        rows = rng.choice(len(y), size, replace=replace)
        return (X.iloc[rows] if isinstance(X, pd.DataFrame) else X[rows]), y[rows]

    return sample


CASES = {
    "normal": (normal, False),
    "binary": (binary, False),
    "binary by class": (binary_by_class, False),
    "many binary": (lambda rng: binary(rng, p=20), False),
    "counts": (counts, False),
    "too few to tell": (lambda rng: binary(rng, p=3), True),
    "subsample": (sampler(normal, 200, False, n=5000), True),
    "subsample of one column": (sampler(normal, 200, False, n=5000, p=1), True),
    "subsample with text": (sampler(with_text, 200, False, n=5000), True),
    "subsample of a factorial design": (sampler(factorial, 400, False), True),
    "sparse subsample": (sampler(scattered, 200, False, n=5000), True),
    "bootstrap": (sampler(normal, 200, True), True),
    "binary bootstrap": (sampler(binary, 200, True), True),
}


@pytest.mark.parametrize("name", CASES)
def test_rows_recur_more_than_their_columns_explain(name):
    draw, is_one_table = CASES[name]
    rng = np.random.default_rng(1)
    tallies = [tally_rows(from_arrays(*draw(rng)), seed) for seed in range(10)]
    assert are_from_one_table(tallies) == is_one_table


def rare_class_five_times(rng):
    X, _ = normal(np.random.default_rng(0), 400)
    rows = np.r_[rng.choice(20, 100), np.arange(20, 400)]
    return X[rows], rows < 20


def dummies(rng):
    levels = rng.integers(0, 5, (2000, 2))
    return np.eye(5)[levels].reshape(2000, 10), rng.random(2000) < 0.1 + 0.15 * levels[:, 0]


def rare_among_dummies(rng, n):
    return np.eye(5)[rng.integers(0, 5, (n, 3))].reshape(n, 15), rng.random(n) < 0.02


def parity(rng):
    X = rng.integers(0, 2, (500, 3))
    return X, X.sum(axis=1) % 2


OVERSAMPLED = {
    "twenty times": sampler(normal, 3000, True, n=150),
    "three times": sampler(normal, 450, True, n=150),
    "one column": sampler(normal, 450, True, n=150, p=1),
    "with text": sampler(with_text, 3000, True, n=150),
    "sparse": sampler(scattered, 450, True, n=150),
    "a rare class": rare_class_five_times,
}
OTHERS = {name: draw for name, (draw, _) in CASES.items()} | {"dummies": dummies, "parity": parity}
OTHERS["subsample of dummies"] = sampler(rare_among_dummies, 1000, False, n=5000)


@pytest.mark.parametrize("name", [*OVERSAMPLED, *OTHERS])
def test_copies_are_told_from_rows_that_are_alike_by_chance(name):
    rng = np.random.default_rng(1)
    draw = (OVERSAMPLED | OTHERS)[name]
    verdicts = {tally_rows(from_arrays(*draw(rng)), seed).is_oversampled for seed in range(5)}
    assert verdicts == {name in OVERSAMPLED}


def test_an_oversampled_table_gets_no_test_and_no_interval(tmp_path):
    X, y = normal(np.random.default_rng(0), 150)
    X += y[:, None]

    def draw(rng, n, grouped):
        rows = rng.choice(150, n)
        return fansbench.Data(X[rows], y[rows], groups=rows if grouped else None)

    grid = {"n": [150, 900], "grouped": [False, True]}
    study = fansbench.Study(draw, methods=["knn", "naive-bayes"], grid=grid, repetitions=4)
    with pytest.warns(UserWarning, match="data function|duplicates") as caught:
        run_here(study, out=tmp_path)
    (message,) = [str(w.message) for w in caught if "several times over" in str(w.message)]
    assert "at (n=900, grouped=False). " in message

    ds = fansbench.load(tmp_path)
    is_tested = [True, True, False, True]
    assert ds.fans.compare("knn", "naive-bayes").p.notna().tolist() == is_tested
    assert ds.fans.interval().loc["knn"].low.notna().tolist() == is_tested
    copied = ds.sel(n=900, grouped=False)
    assert copied.fans.best().corrected.isna().all()
    assert copied.sel(classifier=["knn"]).fans.best().corrected.isna().all()
    assert "several times over" in copied.fans.table(baseline="knn")
    assert copied.fans.calibration()[["slope_low", "intercept_low"]].isna().all(axis=None)
    with pytest.raises(fansbench.InputError, match="'from_copied_rows' decides the test"):
        copied.drop_vars("from_copied_rows").fans.interval()

    assert copied.assign_coords(from_copied_rows=False).fans.interval().low.notna().all()
    simulated = copied.assign_coords(fixed_data=False)
    assert simulated.fans.compare("knn", "naive-bayes").test.item() == "paired t"


def _with_own_split(rng):
    X, y = normal(np.random.default_rng(0))
    train, test = np.split(rng.permutation(200), 2)
    train = np.tile(train, 5)
    return fansbench.Data(X[train], y[train], test=(X[test], y[test]))


def _tiled(rng):
    X, y = normal(rng, 60)
    return np.tile(X, (5, 1)), np.tile(y, 5)


@pytest.mark.filterwarnings("ignore:.*duplicates|.*data function")
@pytest.mark.parametrize(
    ("draw", "options", "test"),
    [
        (OVERSAMPLED["three times"], {"cv": 5}, "none applies"),
        (lambda rng: _tiled(np.random.default_rng(0)), {"repetitions": 3}, "none applies"),
        (_with_own_split, {"repetitions": 3}, "none applies"),
        (lambda rng: _with_own_split(np.random.default_rng(0)), {}, "paired t over rows"),
        (_tiled, {"repetitions": 3}, "paired t"),
    ],
)
def test_copies_void_only_the_tests_that_would_count_them(draw, options, test):
    options = {"repetitions": 1} | options
    ds = run_here(fansbench.Study(draw, methods=["knn", "naive-bayes"], **options))
    assert ds.fans.compare("knn", "naive-bayes").test.item() == test


@pytest.mark.filterwarnings("ignore:.*rows recur")
@pytest.mark.parametrize("name", ["normal", "subsample"])
def test_the_report_does_not_call_a_resampled_table_fresh(name, tmp_path):
    draw, is_one_table = CASES[name]
    ds = run_here(fansbench.Study(draw, methods="naive-bayes", repetitions=4))
    page = fansbench.report(ds, tmp_path / "report.html").read_text()
    assert ("drawn anew" in page) != is_one_table
    assert ("treated as those of one table" in page) == is_one_table


def test_a_run_marks_it_and_says_so_once(tmp_path):
    X, _ = normal(np.random.default_rng(0))
    data = {
        "subsample": sampler(normal, 200, False, n=1000),
        "shuffled": sampler(normal, 200, False),
        "fixed X": lambda rng: (X, rng.random(200) < 0.5),
        "fresh": lambda rng: normal(rng),
    }
    study = fansbench.Study(data, methods=["majority", "naive-bayes"], repetitions=4)
    with pytest.warns(UserWarning, match="rows recur") as caught:
        ds = run_here(study, out=tmp_path)
    (message,) = [str(warning.message) for warning in caught]
    assert "at (dataset=subsample), as if" in message
    for results in (ds, fansbench.load(tmp_path)):
        assert results.fixed_data.values.tolist() == [True, True, False, False]
        assert results.from_one_table.values.tolist() == [True, True, False, False]
    tests = ds.fans.compare("naive-bayes", "majority")["test"]
    assert (tests == "paired t").tolist() == [False, False, True, True]

    fresh = run_here(fansbench.Study(normal, methods=["majority"], repetitions=2))
    assert "from_one_table" not in fresh.coords
