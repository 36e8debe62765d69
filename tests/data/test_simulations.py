import numpy as np
import pytest

from fansbench.data import simulations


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
