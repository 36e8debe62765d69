import numpy as np
import pytest
import xarray as xr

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


def test_results_without_coefficients_are_refused():
    with pytest.raises(InputError, match="no errors of coefficients"):
        performance(xr.Dataset({"accuracy": ("repetition", [1.0])}))
