import numpy as np
import pytest
import xarray as xr
from scipy import stats

from fansbench import InputError


def results(accuracy, fixed=False):
    accuracy = np.asarray(accuracy, float)
    return xr.Dataset(
        {"accuracy": (("classifier", "rho", "repetition"), accuracy)},
        {
            "classifier": ["OFANS", "PLR"],
            "rho": np.arange(accuracy.shape[1]),
            "repetition": np.arange(accuracy.shape[2]),
            "fixed_data": fixed,
            "test_share": 0.25,
        },
    )


@pytest.fixture
def values():
    values = np.random.default_rng(0).normal(0.8, 0.05, (2, 3, 12))
    values[0, 0] += 0.06
    values[0, 1, :2] = values[1, 1, 5] = np.nan
    return values


def test_the_summary_counts_finished_cells(values):
    row, done = results(values).fans.summary().loc["OFANS", 1], values[0, 1, 2:]
    expected = [done.mean(), done.std(ddof=1), stats.sem(done), np.median(done), 10]
    assert row.to_dict() == pytest.approx(
        dict(zip(["mean", "sd", "se", "median", "n"], expected, strict=True))
    )


def test_the_paired_t_matches_scipy_on_complete_pairs(values):
    table = results(values).fans.compare("fans", "PLR")
    expected = stats.ttest_rel(*values, axis=1, nan_policy="omit")
    np.testing.assert_allclose(table.p, expected.pvalue)
    np.testing.assert_allclose(table[["low", "high"]].T, expected.confidence_interval())
    assert table.n.tolist() == [12, 9, 12]
    a, b, c = np.sort(table.p)
    np.testing.assert_allclose(
        np.sort(table.p_holm), np.minimum(1, [3 * a, max(3 * a, 2 * b), max(2 * b, c)])
    )


def test_hold_outs_of_one_table_are_corrected_for_their_overlap(values):
    row = results(values, fixed=True).fans.compare("FANS", "PLR").iloc[0]
    d = values[0, 0] - values[1, 0]
    t = d.mean() / np.sqrt((1 / 12 + 2.75 / 3) * d.var(ddof=1))
    assert (row.p, row.test) == (pytest.approx(2 * stats.t.sf(t, 11)), "corrected t over splits")


def test_error_rates_under_the_null():
    """Two equally good threshold rules, each on its own feature, in 1,000 experiments."""
    rng = np.random.default_rng(0)

    def accuracy(X):
        y = np.arange(80) % 2 == 1
        rows = rng.permuted(np.tile(np.arange(80), (1, *X.shape[1:3], 1)), axis=3)
        X, y = np.take_along_axis(X + y, rows, axis=3), y[rows]
        return ((X[..., 60:] > X[..., :60].mean(axis=3, keepdims=True)) == y[..., 60:]).mean(axis=3)

    def rate(accuracies, fixed):
        return (results(accuracies, fixed).fans.compare("FANS", "PLR").p < 0.05).mean()

    fresh = accuracy(rng.normal(size=(2, 1000, 20, 80)))
    resplit = accuracy(rng.normal(size=(2, 1000, 1, 80)).repeat(20, axis=2))
    assert 0.03 < rate(fresh, False) < 0.07
    assert rate(resplit, False) > 0.3
    assert rate(resplit, True) < 0.05


@pytest.mark.filterwarnings("error")
def test_degenerate_differences():
    values = np.ones((2, 4, 3))
    values[0, 1], values[0, 2, 1:], values[0, 3] = 0.5, np.nan, np.nan
    table = results(values).fans.compare("FANS", "PLR")
    np.testing.assert_array_equal(table.p, [1, np.nan, np.nan, np.nan])
    assert table[["low", "high"]].isna().all(axis=None)
    assert table.difference.iloc[0] == 0
    assert results(values).fans.summary().n.tolist() == [3, 3, 1, 0, 3, 3, 3, 3]


def test_any_selection_works(values):
    ds = results(values, fixed=True)
    whole = ds.fans.compare("FANS", "PLR")
    for part in (ds.sel(rho=2), ds.sel(rho=[2]), ds.transpose().sel(rho=slice(2, 9))):
        (row,) = part.fans.compare("FANS", "PLR").itertuples()
        assert (row.p, row.p_holm, row.test) == (whole.p[2], whole.p[2], "corrected t over splits")
        assert "over 12 repetitions" in part.fans.table()
    assert (
        ds.sel(classifier="PLR", rho=0, repetition=3).fans.summary()["mean"].item()
        == values[1, 0, 3]
    )
    with pytest.raises(InputError, match="do not average"):
        ds.mean("repetition").fans.summary()


def test_holm_counts_a_repeated_comparison_once(values):
    values[:, 1] = values[:, 2] = values[:, 0]
    ds = results(values)
    ds["seconds"] = ds.accuracy.copy(data=np.ones(values.shape) * [[1], [1], [2]])
    table = ds.fans.compare("FANS", "PLR")  # the third was computed apart, and only ties
    np.testing.assert_allclose(table.p_holm, 2 * table.p)


def test_values_that_are_not_finite_are_pointed_out(values):
    values[1, 2, 0] = np.inf
    ds = results(values).assign(
        status=lambda ds: ds.accuracy.copy(data=np.full(values.shape, "ok"))
    )
    with pytest.warns(UserWarning, match="accuracy is undefined or infinite in 4 finished"):
        assert ds.fans.summary().loc["PLR", 2]["mean"] == np.inf
