"""Copies of rows leak, so they get no test or interval. Rows that are alike by chance keep them."""

import re

import numpy as np
import pytest
from draws import CASES, normal, sampler, scattered, with_text
from in_process import run_here
from scipy import sparse
from sklearn.neighbors import KNeighborsClassifier

import fansbench
from fansbench.data import row_hashes
from fansbench.data.arrays import from_arrays
from fansbench.data.copied_rows import Copies
from fansbench.data.row_hashes import RowHashes

NONE = "none, as rows are copied"
METHODS = {"nearest": KNeighborsClassifier(1), "bayes": "naive-bayes"}
X, Y = normal(np.random.default_rng(0), 300)  # noise, on which every method scores 0.5


def rare_class_copied(times):
    def draw(rng):
        rows = np.r_[np.tile(np.arange(20), times), np.arange(20, 300)]
        return X[rows], rows < 20

    return draw


def partly_oversampled(rng):
    rows = np.r_[np.arange(300), rng.choice(50, 15, replace=False)]
    return X[rows], rows < 50


def patients(rng, n_copies):
    X = rng.integers([30, 0, 0, 0], [90, 2, 2, 5], (1000, 4))
    rows = np.r_[np.arange(1000), rng.choice(80, n_copies)]
    return X[rows], rows < 80


def balanced_despite_conflicts(rng):
    cases = np.r_[np.arange(150), rng.choice(150, 100)]
    controls = np.r_[np.arange(20), np.arange(150, 300), np.arange(150, 160)]
    more_controls, _ = normal(rng, 70, p=3)
    return np.r_[X[cases], X[controls], more_controls], np.arange(500) < 250


def tripled_with_conflicts(rng):
    rows = np.r_[np.arange(300), 0, 1]
    return np.tile(X[rows], (3, 1)), np.tile(np.r_[Y, 2, 2], 3)


def mostly_zeros(rng):
    X = rng.exponential(size=(300, 4)) * (rng.random((300, 1)) < 0.6)
    return X, X.sum(axis=1) > 3


def ages(rng):
    X = rng.integers(18, 90, (500, 1))
    return X, X[:, 0] > 50


def sparse_votes(rng):
    X = rng.integers(0, 2, (500, 8))
    return sparse.csr_matrix(X), X[:, :3].sum(axis=1) > 1


def documents(rng):
    rows = rng.choice(150, 450)
    return [f"text {row}" for row in rows], rows % 2


def dummies(rng):
    levels = rng.integers(0, 5, (2000, 2))
    return np.eye(5)[levels].reshape(2000, 10), rng.random(2000) < 0.1 + 0.15 * levels[:, 0]


def rare_among_dummies(rng, n):
    return np.eye(5)[rng.integers(0, 5, (n, 3))].reshape(n, 15), rng.random(n) < 0.02


def parity(rng, p):
    X = rng.integers(0, 2, (500, p))
    return X, X.sum(axis=1) % 2


ARTIFICIAL = {
    "bootstrap": sampler(normal, 200, True),
    "twenty times": sampler(normal, 3000, True, n=150),
    "one column": sampler(normal, 450, True, n=150, p=1),
    "with text": sampler(with_text, 3000, True, n=150),
    "sparse": sampler(scattered, 450, True, n=150),
    "a rare class twice": rare_class_copied(2),
    "a rare class five times": rare_class_copied(5),
    "a rare class in part": partly_oversampled,
    "discrete features": lambda rng: patients(rng, 840),
    "a few conflicts": tripled_with_conflicts,
    "balanced despite conflicts": balanced_despite_conflicts,
    "documents": documents,
}
BIASING = ARTIFICIAL | {
    "half a bootstrap": sampler(normal, 300, True, n=600),
    "a small share of many rows": sampler(normal, 10_000, True, n=200_000),
}
HARMLESS = {name: draw for name, (draw, _) in CASES.items() if name != "bootstrap"} | {
    "a small share of few rows": sampler(normal, 100, True, n=2000),
    "patients": lambda rng: patients(rng, 0),
    "mostly zeros": mostly_zeros,
    "ages": ages,
    "sparse votes": sparse_votes,
    "dummies": dummies,
    "subsample of dummies": sampler(rare_among_dummies, 1000, False, n=5000),
    "parity of 3": lambda rng: parity(rng, 3),
    "parity of 8": lambda rng: parity(rng, 8),
}


@pytest.mark.parametrize("name", [*BIASING, *HARMLESS])
def test_copies_are_told_from_rows_that_are_alike_by_chance(name):
    rng = np.random.default_rng(1)
    draw = (BIASING | HARMLESS)[name]
    for seed in range(5):
        copies = Copies(RowHashes(from_arrays(*draw(rng)), seed))
        assert copies.are_artificial() == (name in ARTIFICIAL)
        assert name in ARTIFICIAL or copies.bias_scores() == (name in BIASING)


@pytest.mark.parametrize("values_at_a_time", [1, 1000])
def test_a_shuffle_hashes_rows_as_the_table_does(values_at_a_time, monkeypatch):
    monkeypatch.setattr(row_hashes, "_VALUES_AT_A_TIME", values_at_a_time)
    one_row_per_class = np.where(Y[:, None], [1.5, 2.0, 3.0], [2.0, 1.5, np.nan])
    found = RowHashes(from_arrays(one_row_per_class, Y))
    overall, within_classes = found.shuffled
    assert np.array_equal(within_classes, found.of_rows)
    assert len(set(overall)) == 2**3


@pytest.mark.filterwarnings("ignore:Many rows are copies")
def test_a_bootstrap_is_tested_only_with_its_copies_kept_together(tmp_path):
    def draw(rng, n, grouped):
        rows = rng.choice(300, n)
        return fansbench.Data(X[rows], Y[rows], groups=rows if grouped else None)

    grid = {"n": [30, 300], "grouped": [False, True]}
    study = fansbench.Study(draw, methods=METHODS, grid=grid, repetitions=10)
    with pytest.warns(UserWarning, match="data function|duplicates|Classes under") as caught:
        run_here(study, out=tmp_path)
    (message,) = [str(w.message) for w in caught if "many copies" in str(w.message)]
    assert "at (n=300, grouped=False). " in message

    ds = fansbench.load(tmp_path)
    comparison = ds.fans.compare("nearest", "bayes")
    assert (comparison.test == NONE).tolist() == [False, False, True, False]
    assert not (comparison.p < 0.05).any()
    intervals = ds.fans.interval().loc["nearest"]
    assert ((intervals.low < 0.5) & (intervals.high > 0.5)).tolist() == [True, True, False, True]

    copied = ds.sel(n=300, grouped=False)
    assert copied.fans.interval()[["low", "high"]].isna().all(axis=None)
    assert copied.fans.best().corrected.isna().all()
    assert copied.sel(classifier=["nearest"]).fans.best().corrected.isna().all()
    assert copied.fans.compare("nearest", "bayes", metric="seconds").p.notna().all()
    assert copied.fans.calibration()[["slope_low", "intercept_low"]].isna().all(axis=None)
    with pytest.raises(fansbench.InputError, match="'from_copied_rows' decides the test"):
        copied.drop_vars("from_copied_rows").fans.interval()

    page = fansbench.report(ds, tmp_path / "report.html", baseline="bayes").read_text()
    assert "No test applies to 1 of the 4 comparisons" in page

    by_chance = copied.assign_coords(from_copied_rows=False)
    assert by_chance.fans.interval().low.notna().all()
    simulated = by_chance.assign_coords(fixed_data=False)
    assert simulated.fans.compare("nearest", "bayes").test.item() == "paired t"


@pytest.mark.filterwarnings("ignore:Many rows are copies|Left out")
def test_an_oversampled_table_is_named_and_left_out_of_ranks(tmp_path):
    data = {"copied": table_of(partly_oversampled), "clean": (X, Y), "other": (X[:, :2], Y)}
    study = fansbench.Study(data, methods=METHODS, cv=5, primary="accuracy")
    with pytest.warns(UserWarning, match="copied: Many rows seem to be copies"):
        run_here(study, out=tmp_path)
    ds = fansbench.load(tmp_path)

    caveat = "Many rows are copies of others at (dataset=copied)"
    with pytest.warns(UserWarning, match=re.escape(caveat)):
        tests = ds.fans.compare("nearest", "bayes").test
    assert tests.tolist() == [NONE, "corrected t over rows", "corrected t over rows"]
    for options in [{}, {"spread": "sd"}, {"of": "best"}, {"of": "thresholds"}]:
        assert caveat in " ".join(ds.fans.table(**options).split())
    assert "copies" in ds.fans.plot("line").get_supxlabel()
    assert "copies" in ds.sel(dataset="copied").fans.plot("time").get_supxlabel()
    page = fansbench.report(ds, tmp_path / "report.html").read_text()
    assert caveat in page[: page.index("<table")]

    with pytest.warns(UserWarning, match="Left out .* copied rows: copied"):
        ranks = ds.fans.ranks()
    assert ranks.equals(ds.drop_sel(dataset="copied").fans.ranks())
    with pytest.raises(fansbench.InputError, match="every data set has copied rows"):
        ds.sel(dataset=["copied"]).fans.ranks()


@pytest.mark.filterwarnings("ignore")
def test_a_merge_keeps_the_verdict_that_an_older_folder_lacks(tmp_path):
    folders = [tmp_path / name for name in METHODS]
    for folder, (name, method) in zip(folders, METHODS.items(), strict=True):
        run_here(
            fansbench.Study(table_of(partly_oversampled), methods={name: method}, cv=5), out=folder
        )
    path = folders[0] / "sketches.json"
    path.write_text(path.read_text().replace(',"is_copied":true', ""))
    assert "from_copied_rows" not in fansbench.load(folders[0]).coords
    fansbench.merge(folders, tmp_path / "merged")
    assert fansbench.load(tmp_path / "merged").from_copied_rows


def split(train, test):
    return fansbench.Data(X[train], Y[train], test=(X[test], Y[test]))


def oversampled_for_training(rng):
    train, test = np.split(rng.permutation(300), 2)
    return split(np.tile(train, 5), test)


def oversampled_before_splitting(rng):
    return split(*np.split(rng.choice(300, 600), 2))


def out_of_bag(rng):
    train = rng.choice(300, 300)
    return split(train, np.setdiff1d(np.arange(300), train))


def fresh_and_doubled(rng):
    X, y = normal(rng, 60)
    return np.tile(X, (2, 1)), np.tile(y, 2)


def fresh_and_doubled_for_training(rng):
    return fansbench.Data(*fresh_and_doubled(rng), test=normal(rng))


def with_some_duplicates(rng):
    rows = np.r_[np.arange(300), np.arange(30)]
    return X[rows], Y[rows]


def doubled_in_groups(groups):
    return fansbench.Data(*table_of(fresh_and_doubled), groups=groups)


def table_of(draw):
    return draw(np.random.default_rng(0))


def repeating(draw):
    return lambda rng: table_of(draw)


ONCE = {"cv": 5, "repetitions": 1}
DESIGNS = {
    "one bootstrap": (ARTIFICIAL["bootstrap"], ONCE, NONE),
    "a bootstrap as data": (table_of(ARTIFICIAL["bootstrap"]), {}, NONE),
    "out of bag": (out_of_bag, {}, "corrected t over splits"),
    "fresh and doubled": (fresh_and_doubled, {}, NONE),
    "one doubled table": (repeating(fresh_and_doubled), {}, NONE),
    "copies within groups": (doubled_in_groups(np.arange(120) % 60), {}, "corrected t over groups"),
    "copies across groups": (doubled_in_groups(np.arange(120) // 3), {}, NONE),
    "some duplicates": (repeating(with_some_duplicates), {}, "corrected t over rows"),
    "some duplicates, drawn once": (repeating(with_some_duplicates), ONCE, "corrected t over rows"),
    "half a bootstrap, drawn once": (BIASING["half a bootstrap"], ONCE, NONE),
    "some duplicates as data": (table_of(with_some_duplicates), {}, "corrected t over rows"),
    "copies to train on, fresh": (fresh_and_doubled_for_training, {}, "paired t"),
    "copies to train on, resampled": (oversampled_for_training, {}, NONE),
    "copies to train on, once": (repeating(oversampled_for_training), {}, "paired t over rows"),
    "copies to train on, as data": (table_of(oversampled_for_training), {}, "paired t over rows"),
    "copies to test on": (repeating(oversampled_before_splitting), {}, NONE),
    "copies to test on, as data": (table_of(oversampled_before_splitting), {}, NONE),
    "tested on training rows": (split(np.arange(300), np.arange(40)), {}, NONE),
}


@pytest.mark.filterwarnings("ignore:.*(duplicates|data function|copies)")
@pytest.mark.parametrize("name", DESIGNS)
def test_copies_void_only_the_tests_that_they_would_mislead(name):
    data, options, test = DESIGNS[name]
    ds = run_here(fansbench.Study(data, methods=METHODS, **{"repetitions": 3} | options))
    assert ds.fans.compare("nearest", "bayes").test.item() == test
