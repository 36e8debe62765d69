import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from fansbench.data import simulations
from fansbench.data.simulated_truth import simulated_coefficients, simulated_probabilities


def draw(name, **parameters):
    return simulations.SIMULATIONS[name](np.random.default_rng(0), n=20_000, p=12, **parameters)


def test_mixtures_have_the_stated_moments():
    X, y = draw("multiclass", rho=0.5)
    e, sigma = np.r_[np.ones(10), 0, 0], 0.5 + 0.5 * np.eye(12)
    for label, gap in zip((1, 2, 3, 4), (0, 3, 2, 1), strict=True):
        within = (sigma + np.eye(12)) / 2 if gap else sigma
        np.testing.assert_allclose(X[y == label].mean(axis=0), 3 * e, atol=0.08)
        np.testing.assert_allclose(
            np.cov(X[y == label].T), within + gap**2 * np.outer(e, e), atol=0.15
        )
    low = (y == 2) & (X[:, :10].mean(axis=1) < 3)
    assert np.corrcoef(X[low, 10], X[low, 11])[0, 1] == pytest.approx(0, abs=0.03)


@pytest.mark.parametrize(("name", "second"), [("example1", 0.25), ("example2", 0.5)])
def test_linear_examples(name, second):
    X, y = draw(name, rho=0.5)
    np.testing.assert_allclose(X[y == 2].mean(axis=0), [1] * 10 + [0] * 2, atol=0.03)
    np.testing.assert_allclose(np.cov(X[y == 1].T)[3, 3:6], [1, 0.5, second], atol=0.03)


def test_nonlinear_examples():
    X, y = draw("example4")
    radius = np.linalg.norm(X, axis=1)
    assert ((radius > 1) == (y == 2)).all()
    assert abs(X).max() <= 1
    assert (radius[y == 1] ** 12).mean() == pytest.approx(0.5, abs=0.01)
    X, y = draw("example5")
    assert ((X[:, 0] ** 2 * np.sqrt(X[:, 1] ** 2 + X[:, 2] ** 4 + 1) >= 0.75) == (y == 2)).all()


@pytest.mark.parametrize("name", simulations.SIMULATIONS)
def test_the_classes_fall_as_the_true_probabilities_say(name):
    parameters = {} if name in ("example4", "example5") else {"rho": 0.6}
    X, y = draw(name, **parameters)
    probabilities = simulated_probabilities(name, X, 0.6)
    residuals = (y[:, None] == np.unique(y)) - probabilities
    # The residuals of true probabilities are uncorrelated with any function of X.
    for function in [*probabilities.T, *X.T, X.var(axis=1)]:
        variance = function**2 @ (probabilities * (1 - probabilities))
        assert (abs(function @ residuals) <= 4.5 * np.sqrt(variance)).all()


@pytest.mark.parametrize("name", ["example1", "example2"])
def test_the_true_coefficients_are_those_of_a_large_sample(name):
    model = LinearDiscriminantAnalysis().fit(*draw(name, rho=0.5))
    true = list(simulated_coefficients(name, 12, 0.5).values())
    np.testing.assert_allclose(true, np.r_[model.intercept_, model.coef_[0]], atol=0.06)
