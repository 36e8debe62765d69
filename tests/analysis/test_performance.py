import numpy as np
import pytest
import xarray as xr
from scipy.stats import binomtest

from fansbench import InputError
from fansbench.analysis.stats.performance import performance


def results(errors, covered):
    dims = ("classifier", "repetition", "fold")[: errors.ndim - 1]
    variables = {"signed_error": errors, "covered": covered}
    return xr.Dataset(
        {name: ((*dims, "coefficient"), values) for name, values in variables.items()},
        {"classifier": ["a"], "repetition": range(errors.shape[1]), "coefficient": ["u", "v"]},
    )


def test_the_measures_and_their_errors_are_those_of_morris_white_and_crowther():
    errors = np.random.default_rng(0).normal(0.3, 2, (1, 41, 2))
    covered = (abs(errors) < 3).astype(float)
    errors[0, 40] = covered[0, 40] = np.nan
    row = performance(results(errors, covered)).loc["a", "v"]

    n, theta = 40, 1.5
    estimates = theta + errors[0, :n, 1]
    squares = ((estimates - estimates.mean()) ** 2).sum()
    mse = ((estimates - theta) ** 2).sum() / n
    mse_se = np.sqrt((((estimates - theta) ** 2 - mse) ** 2).sum() / (n * (n - 1)))
    coverage = ((estimates - 3 <= theta) & (theta <= estimates + 3)).sum() / n
    expected = {
        "bias": estimates.sum() / n - theta,
        "bias_se": np.sqrt(squares / (n * (n - 1))),
        "empirical_se": np.sqrt(squares / (n - 1)),
        "empirical_se_se": np.sqrt(squares / (n - 1)) / np.sqrt(2 * (n - 1)),
        "rmse": np.sqrt(mse),
        "rmse_se": mse_se / (2 * np.sqrt(mse)),
        "coverage": coverage,
        "coverage_se": np.sqrt(coverage * (1 - coverage) / n),
        "coverage_n": n,
        "n": n,
    }
    assert row.to_dict() == pytest.approx(expected)


def test_folds_neither_cancel_errors_nor_count_as_repetitions():
    errors = np.random.default_rng(0).normal(size=(1, 9, 1, 2))
    alone = performance(results(errors[:, :, 0], errors[:, :, 0] > 0))
    mirrored = np.concatenate([errors, -errors], axis=2)
    both = performance(results(mirrored, mirrored > 0))
    same = ["bias_se", "empirical_se", "rmse", "rmse_se", "coverage_se", "n"]
    np.testing.assert_allclose(both[same], alone[same])


def test_coverage_counts_only_the_repetitions_that_have_an_interval():
    errors = np.random.default_rng(0).normal(size=(2, 6, 2))
    covered = np.ones(errors.shape)
    covered[0, 0, 1] = 0
    covered[1, 1:] = np.nan
    ds = xr.concat([results(errors[[i]], covered[[i]]) for i in (0, 1)], "classifier")
    ds = ds.assign_coords(classifier=["a", "b"])
    row = performance(ds).loc["b", "u"]
    assert row[["coverage", "coverage_n", "n"]].tolist() == [1, 1, 6]
    assert np.isnan(row["coverage_se"])
    assert ds.fans.table(metric="coverage").endswith("1.000 †")

    axis = ds.fans.plot(metric="coverage").axes[0]
    ends = [line[:, 1] for bars in axis.containers for line in bars.lines[2][0].get_segments()]
    counts = [(6, 6), (5, 6), (1, 1), (1, 1)]
    wilson = [binomtest(k, n).proportion_ci(method="wilson") for k, n in counts]
    np.testing.assert_allclose(ends, wilson)
    assert [text.get_text() for text in axis.texts] == ["†", "†"]


def test_coverage_is_the_share_of_the_intervals_in_all_folds():
    covered = np.ones((1, 4, 2, 2))
    covered[0, :, 1] = [[0], [np.nan], [np.nan], [np.nan]]
    assert performance(results(covered, covered))["coverage"].tolist() == [0.8, 0.8]


def test_a_table_has_no_row_or_column_of_dashes():
    errors = np.random.default_rng(0).normal(size=(1, 3, 2))
    errors[..., 1] = np.nan
    text = results(errors, errors).reindex(classifier=["a", "b"]).fans.table(metric="bias")
    assert "There are no such measures of b" in text
    assert text.splitlines()[-3].split() == ["measure", "a"]
    assert text.splitlines()[-1].startswith("bias of u")


def test_a_measure_in_place_of_a_metric_points_to_performance():
    fans = results(np.ones((1, 3, 2)), np.ones((1, 3, 2))).fans
    for call in (fans.summary, fans.best, lambda name: fans.table(metric=name, of="best")):
        with pytest.raises(InputError, match=r"performance.*show --metric bias"):
            call("bias")


def test_results_without_coefficients_are_refused():
    with pytest.raises(InputError, match="no errors of coefficients"):
        performance(xr.Dataset({"accuracy": ("repetition", [1.0])}))
