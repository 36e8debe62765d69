import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as sk
from sklearn import model_selection as ms
from toys import Centroids, blobs

import fansbench
from fansbench import Data, InputError, Study

X, Y = blobs(np.random.default_rng(0), 0.7, n=260)
METHODS = ["logistic", "knn"]


def differences(ds, name="accuracy"):
    return (ds[name].loc["logistic"] - ds[name].loc["knn"]).values


def test_summaries_average_the_folds_of_each_whole_repetition(run):
    ds = run(Study((X, Y), methods="knn", cv=4, repetitions=3))
    folds, means = ds.accuracy.values[0], ds.accuracy.values[0].mean(axis=1)
    row = ds.fans.summary().iloc[0]
    assert row[["mean", "sd", "se", "n"]].tolist() == pytest.approx(
        [means.mean(), means.std(ddof=1), stats.sem(means), 3]
    )
    one = ds.sel(repetition=[1]).fans.summary().iloc[0]
    assert (one["sd"], np.isnan(one["se"])) == (pytest.approx(folds[1].std(ddof=1)), True)
    assert "over the folds of one repetition" in ds.sel(repetition=1).fans.table()
    ds.status[0, 0, 2], ds.accuracy[0, 0, 2] = "failed", np.nan
    assert ds.fans.summary().iloc[0][["mean", "n"]].tolist() == pytest.approx([means[1:].mean(), 2])


def test_folds_without_predictions_are_tested_over_the_splits(run):
    ds = run(Study((X, Y), methods=METHODS, cv=5, repetitions=3), predictions=False)
    d, row = differences(ds).ravel(), ds.fans.compare(*METHODS).iloc[0]
    errors = 1 - ds.accuracy.mean(["repetition", "fold"]).values
    of_shares = errors.sum() ** 2 / len(Y)  # the classes are even
    t = d.mean() / np.sqrt(2.75 * d.var() / 4 + of_shares)
    assert (row.test, row.n) == ("corrected t over splits", 15)
    assert row.p == pytest.approx(2 * stats.t.sf(abs(t), 14))
    with pytest.raises(InputError, match="'split_scheme' decides the test"):
        ds.drop_vars("split_scheme").fans.compare(*METHODS)
    assert len(ds.fans.plot("box").axes) == len(ds.fans.plot("difference").axes) == 1


@pytest.mark.filterwarnings("ignore:.*same splits")
@pytest.mark.parametrize(("predictions", "n"), [(True, 260), (False, 5)])
def test_repeating_the_same_folds_adds_no_evidence(run, predictions, n):
    ds = run(Study((X, Y), methods=METHODS, cv=ms.KFold(5), repetitions=4), predictions=predictions)
    many, one = (each.fans.compare(*METHODS).iloc[0] for each in (ds, ds.sel(repetition=[0])))
    assert (many.n, many.p) == (n, pytest.approx(one.p))


def test_fresh_data_gets_the_paired_t_on_the_means_of_its_folds(run):
    ds = run(Study(blobs, methods=METHODS, cv=3, repetitions=6))
    row, expected = ds.fans.compare(*METHODS).iloc[0], stats.ttest_1samp(differences(ds).mean(1), 0)
    assert (row.test, row.p) == ("paired t", pytest.approx(expected.pvalue))


def test_where_no_test_applies_none_is_made(run):
    ds = run(Study((X[:40], Y[:40]), methods=METHODS, cv=ms.TimeSeriesSplit(4)))
    row = ds.fans.compare(*METHODS).iloc[0]
    assert (row.test, row.difference) == ("none applies", pytest.approx(differences(ds).mean()))
    assert row[["low", "high", "p", "p_holm"]].isna().all()
    assert "No test applies to time-ordered" in ds.fans.table(compare=tuple(METHODS))


def test_identical_scores_give_no_interval(run):
    ds = run(Study((X, Y), methods={"a": "knn", "b": "knn"}, cv=3))
    assert ds.fans.table(compare=("a", "b")).splitlines()[-1].split()[:4] == ["0.00", "-", "-", "1"]


def on_test_set(groups=None, **options):
    test, own = (X[60:], Y[60:], groups), None if groups is None else -1 - np.arange(60)
    return Study(Data(X[:60], Y[:60], groups=own, test=test), **{"methods": METHODS, **options})


def hits(study):
    cells = [study.cell(classifier=name, repetition=0) for name in METHODS]
    return [1.0 * (c.estimator.fit(*c[:2]).predict(c.X_test) == c.y_test) for c in cells]


def test_a_fixed_test_set_is_tested_over_its_rows_without_a_folder(run):
    ds, expected = run(study := on_test_set()), stats.ttest_rel(*hits(study))
    row = ds.fans.compare(*METHODS).iloc[0]
    assert (row.test, row.n, row.p) == ("paired t over rows", 200, pytest.approx(expected.pvalue))
    assert [row.low, row.high] == pytest.approx(expected.confidence_interval())
    assert ds.fans.compare(*METHODS, metric="seconds").test.item() == "none applies"
    with pytest.raises(InputError, match="needs the predictions"):
        run(study, predictions=False).fans.compare(*METHODS)


def test_a_test_set_with_groups_is_tested_over_those(run, tmp_path):
    run(study := on_test_set(np.arange(200) // 10), out=tmp_path)
    expected = stats.ttest_rel(*(each.reshape(20, 10).mean(axis=1) for each in hits(study)))
    for given in (None, fansbench.load_predictions(tmp_path)):
        row = fansbench.load(tmp_path).fans.compare(*METHODS, predictions=given).iloc[0]
        assert (row.test, row.n) == ("paired t over groups", 20)
        assert row.p == pytest.approx(expected.pvalue)


def test_the_jackknife_agrees_with_the_t_where_both_apply(run, tmp_path):
    def right(y, guess):
        return np.mean(y == guess)

    ds = run(on_test_set(metrics=[right, sk.matthews_corrcoef]), out=tmp_path)
    exact, resampled = (ds.fans.compare(*METHODS, metric=m).iloc[0] for m in ("accuracy", "right"))
    assert resampled.high - resampled.low == pytest.approx(exact.high - exact.low, rel=0.1)
    loaded = fansbench.load(tmp_path)
    with pytest.raises(InputError, match="needs the function behind right"):
        loaded.fans.compare(*METHODS, metric="right")
    assert loaded.fans.compare(*METHODS, metric=right).p.item() == resampled.p
    with pytest.raises(InputError, match="do not give the stored right"):
        loaded.fans.compare(*METHODS, metric={"right": lambda y, guess: 0})


def test_seeds_widen_the_interval_on_a_test_set(run, tmp_path):
    ds = run(on_test_set(methods=["logistic", Centroids(1.0)], repetitions=4), out=tmp_path)
    table = fansbench.load_predictions(tmp_path)
    d = -np.diff((table.y_true == table.y_pred).to_numpy(float).reshape(2, 4, 200), axis=0)[0]
    of_rows, of_seeds = stats.sem(d.mean(axis=0)), stats.sem(d.mean(axis=1))
    se = np.hypot(of_rows, of_seeds)
    degrees = se**4 / (of_rows**4 / 199 + of_seeds**4 / 3)
    row = ds.fans.compare("logistic", "Centroids").iloc[0]
    assert row.high - row.difference == pytest.approx(stats.t.ppf(0.975, degrees) * se)


class OwnShuffling:
    def __init__(self, permute):
        self.permute = permute

    def split(self, X, y, groups):
        for test in np.array_split(self.permute(len(y)), 2):
            yield np.setdiff1d(np.arange(len(y)), test), test


def shuffled(rng):
    order = rng.permutation(len(Y))
    return X[order], Y[order]


def split_anew(rng):
    X, y = shuffled(rng)
    return Data(X[:99], y[:99], test=(X[99:], y[99:]))


def reordered(rng):
    order = 99 + rng.permutation(161)
    return Data(X[:99], Y[:99], test=(X[order], Y[order]))


def fresh_training_rows(rng):
    return Data(*blobs(rng), test=(X, Y))


GROUPED = Data(X, Y, groups=np.arange(260) // 65)


@pytest.mark.filterwarnings("ignore:.*same splits")
@pytest.mark.parametrize(
    ("data", "cv", "scheme", "n"),
    [
        ((X, Y), OwnShuffling(lambda n: np.random.permutation(n)), "k-fold", 260),
        (shuffled, ms.KFold(2), "k-fold", 6),
        (split_anew, None, "hold-out", 3),
        (reordered, None, "other", 3),
        (fresh_training_rows, None, "test set", 260),
        (GROUPED, 4, "same k-fold", 4),
        (GROUPED, ms.GroupKFold(4, shuffle=True), "same k-fold", 4),
    ],
)
def test_the_test_follows_what_the_splits_prove_to_be(run, data, cv, scheme, n):
    ds = run(Study(data, methods=METHODS, cv=cv, repetitions=3))
    assert (ds.coords.get("split_scheme", "hold-out"), ds.fans.compare(*METHODS).n.item()) == (
        scheme,
        n,
    )
    if scheme == "same k-fold":
        assert np.ptp(ds.accuracy.values, axis=1).max() == 0


def test_a_splitter_that_no_seed_reaches_is_refused(run):
    with pytest.raises(InputError, match="different folds for the same seed"):
        run(Study((X, Y), cv=OwnShuffling(lambda n: np.random.default_rng().permutation(n))))
