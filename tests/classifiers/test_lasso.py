import numpy as np
import oracle
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

from fansbench.classifiers.common.splitting import assign_rows, max_folds
from fansbench.classifiers.lasso import fit_lasso

pytestmark = pytest.mark.filterwarnings("error")


def problem(seed, n, p, rho, signal, copies=False):
    rng = np.random.default_rng(seed)
    y = np.arange(n) % 3 == 0
    X = np.sqrt(1 - rho) * rng.normal(size=(n, p)) + np.sqrt(rho) * rng.normal(size=(n, 1))
    X[y, :3] += signal
    if copies:
        X = np.column_stack([X, X[:, 0], X[:, 0] + X[:, -1]])
    return X * rng.uniform(0.1, 100, X.shape[1]), y


def fit(X, y, cv=5, noise=0.0):
    design = np.ascontiguousarray(X.T)
    folds = min(cv, max_folds(y, np.arange(len(y))))
    fold = assign_rows(y, folds, np.random.default_rng(0))
    return fit_lasso(design, np.full(len(design), noise), y, fold)


@settings(max_examples=80, derandomize=True, deadline=None, database=None)
@given(
    seed=st.integers(0, 1000),
    n=st.sampled_from([2, 5, 12, 60, 225]),
    p=st.sampled_from([1, 4, 30, 150]),
    rho=st.sampled_from([0, 0.9, 0.9999]),
    signal=st.sampled_from([0, 1, 10]),
    copies=st.booleans(),
)
def test_the_fit_is_optimal(seed, n, p, rho, signal, copies):
    X, y = problem(seed, n, p, rho, signal, copies)
    model = fit(X, y)
    Z, beta = (X - X.mean(axis=0)) / X.std(axis=0), np.zeros(X.shape[1])
    beta[model.selected] = model.coefficients * X.std(axis=0)[model.selected]
    chance = expit(model.intercept + Z @ beta)
    np.testing.assert_allclose(model.probability(X.T), chance, atol=1e-9)

    pull = Z.T @ (y - chance) / n
    slack = 1e-3 * model.penalty + 1e-6
    assert abs((y - chance).mean()) < slack
    assert (abs(pull) < model.penalty + slack).all()
    assert (abs(pull - model.penalty * np.sign(beta))[beta != 0] < slack).all()

    best = oracle.objective(Z, y, model.penalty, *oracle.solve_lasso(Z, y, model.penalty))
    assert oracle.objective(Z, y, model.penalty, model.intercept, beta) < best * (1 + 1e-4)


@pytest.mark.parametrize(("seed", "n", "p", "end"), [(0, 90, 5, 1e-4), (1, 24, 26, 1e-2)])
def test_the_penalty_has_the_least_held_out_deviance(seed, n, p, end):
    X, y = problem(seed, n, p, 0.5, 1.5)
    penalties = oracle.largest_penalty(X, y) * np.geomspace(1, end, 100)
    chosen = np.flatnonzero(np.isclose(penalties, fit(X, y, cv=3).penalty, rtol=1e-5)).item()
    loss = oracle.held_out_deviance(X, y, assign_rows(y, 3, np.random.default_rng(0)), penalties)
    assert 0 < chosen < 99
    assert loss[chosen] < loss.min() * 1.001


def test_a_separable_path_ends_once_the_fit_is_saturated():
    X, y = problem(0, 120, 3, 0, 50)
    chance = fit(X, y).probability(X.T)
    explained = (
        1
        - np.log(np.where(y, chance, 1 - chance)).mean()
        / np.log(np.where(y, y.mean(), 1 - y.mean())).mean()
    )
    assert 0.999 < explained < 0.9992


def test_a_class_of_one_row_takes_a_tenth_of_the_largest_penalty():
    X, y = problem(0, 3, 4, 0, 1)
    assert fit(X, y).penalty == pytest.approx(0.1 * oracle.largest_penalty(X, y), rel=1e-5)


def test_columns_that_vary_by_rounding_alone_leave_the_intercept():
    y = np.arange(40) % 4 == 0
    for X, noise in ((np.where(y, 0.1 + 0.2, 0.3), 0.0), (2 + 1e-7 * y, 1e-5)):
        np.testing.assert_allclose(fit(X[:, None], y, noise=noise).probability(X[None]), 0.25, 1e-6)


@pytest.mark.parametrize("n", [30, 60, 100, 226])
def test_a_model_without_terms_ties_exactly_between_classes_of_one_size(n):
    y, design = np.arange(n) % 2 == 1, np.ones((1, n))
    model = fit_lasso(design, np.zeros(1), y, assign_rows(y, 5, np.random.default_rng(0)))
    assert (model.probability(design) == 0.5).all()


def test_splitting_is_stratified():
    y = np.repeat([0, 1], [13, 7])
    part = assign_rows(y, 5, np.random.default_rng(0))
    assert [np.ptp(np.bincount(part[rows])) for rows in (y == 0, y == 1, y >= 0)] == [1, 1, 0]
