"""Elo ratings, win rates and improvability."""

import itertools

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats
from sklearn.linear_model import LogisticRegression

from fansbench import InputError
from fansbench.analysis.stats import leaderboard
from fansbench.notices import LeftOutWarning

POINTS = 400 / np.log(10)


def published(values, name="accuracy", methods="abcdefgh"):
    """From data sets by methods."""
    values = np.asarray(values, float)
    labels = {"classifier": list(methods)[: values.shape[1]]}
    return xr.Dataset({name: (["dataset", "classifier"], values)}, labels)


@pytest.fixture
def few_resamples(monkeypatch):
    monkeypatch.setattr(leaderboard, "_RESAMPLES", 20)


def logistic_ratings(values, extra_games):
    """Fit every game by logistic regression. A tie is half a win and half a loss."""
    players = np.eye(values.shape[1])
    games = []
    weights = []
    for a, b in itertools.permutations(range(len(players)), 2):
        games.append(players[a] - players[b])
        won = np.sum(values[:, a] > values[:, b]) + np.sum(values[:, a] == values[:, b]) / 2
        weights.append(won + extra_games / (len(players) - 1) / 2)
    X = np.r_[games, np.negative(games)]
    y = np.repeat([1, 0], len(games))
    model = LogisticRegression(C=1e10, fit_intercept=False, tol=1e-12, max_iter=1000)
    strengths = model.fit(X, y, sample_weight=weights * 2).coef_[0]
    return 1000 + POINTS * (strengths - strengths.mean())


def test_ratings_against_logistic_regression(few_resamples):
    values = (np.random.default_rng(0).normal(np.linspace(0, 2, 8), size=(72, 8)).round() + 8) / 16
    ds = published(values)
    board = ds.fans.leaderboard()
    assert board["elo"].is_monotonic_decreasing
    pd.testing.assert_series_equal(board["mean_rank"], ds.fans.ranks()["mean_rank"])
    board = board.sort_index()
    np.testing.assert_allclose(board["elo"], logistic_ratings(values, 1), atol=0.01)
    np.testing.assert_allclose(board["elo"], logistic_ratings(values, 0), atol=1)
    leads = np.sign(values[:, :, None] - values[:, None, :]).sum(axis=2) / 7
    np.testing.assert_allclose(board["win_rate"], (leads.mean(axis=0) + 1) / 2)


def test_methods_that_win_or_lose_everything_have_finite_ratings_and_wide_intervals():
    values = np.tile([0.9, 0.8, 0.7, 0.6], (5, 1))
    board = published(values).fans.leaderboard()
    np.testing.assert_allclose(board["elo"], logistic_ratings(values, 1), atol=0.01)
    assert np.isfinite(board).all(axis=None)
    assert (board["low"] < board["elo"] - 50).all()
    assert (board["high"] > board["elo"] + 50).all()


def test_two_methods_have_jeffreys_interval():
    board = published([[0.9, 0.8]] * 14 + [[0.8, 0.9]] * 6).fans.leaderboard()
    chances = 1 / (1 + np.exp(-2 * (board.loc["a", ["low", "high"]] - 1000) / POINTS))
    # The tolerance is three Monte Carlo errors of a quantile.
    np.testing.assert_allclose(stats.beta(14.5, 6.5).cdf(chances), [0.025, 0.975], atol=0.015)


def test_the_anchor_shifts_the_scale_and_keeps_its_interval(few_resamples):
    values = np.random.default_rng(0).uniform(size=(10, 3))
    free = published(values).fans.leaderboard().sort_index()
    anchored = published(values, methods=["a", "b", "forest"]).fans.leaderboard().sort_index()
    assert free["elo"].mean() == pytest.approx(1000)
    ends = ["elo", "low", "high"]
    np.testing.assert_allclose(anchored[ends], free[ends] + 1000 - free.loc["c", "elo"])
    assert anchored.loc["forest", "low"] < 1000 < anchored.loc["forest", "high"]


ERRORS = np.array([[0.1, 0.2, 0.4], [0, 0, 0.3], [0.5, 0.25, 0.25]])


@pytest.mark.parametrize(
    ("name", "values", "higher_is_better"),
    [
        ("accuracy", 1 - ERRORS, None),
        ("accuracy", 100 - 100 * ERRORS, None),
        ("roc_auc_ovr", 1 - ERRORS + [0, 1e-15, -1e-15], None),
        ("AUC", 100 - 100 * ERRORS, True),
        ("log_loss", 7 * ERRORS, None),
        ("neg_brier_score", -ERRORS, None),
        ("cost", ERRORS, False),
    ],
)
def test_improvability(few_resamples, name, values, higher_is_better):
    board = published(values, name).fans.leaderboard(higher_is_better=higher_is_better)
    expected = np.mean([[0, 0.5, 0.75], [0, 0, 1], [0.5, 0, 0]], axis=0)
    np.testing.assert_allclose(board["improvability"].sort_index(), expected)


@pytest.mark.parametrize(
    ("name", "values", "higher_is_better"),
    [
        ("profit", ERRORS, True),
        ("positive_likelihood_ratio", ERRORS, None),
        ("neg_predictive_value", ERRORS, True),
        ("cost", ERRORS - 0.1, False),
        ("accuracy", ERRORS, False),
    ],
)
def test_improvability_needs_an_error(few_resamples, name, values, higher_is_better):
    board = published(values, name).fans.leaderboard(higher_is_better=higher_is_better)
    assert board["improvability"].isna().all()
    assert board["elo"].notna().all()


def test_a_method_gains_nothing_by_failing(few_resamples):
    ds = published([[0.9, np.nan], [0.6, 0.8]])
    ds["status"] = xr.where(ds.accuracy.isnull(), "failed", "ok")
    with pytest.warns(LeftOutWarning, match="failed"):
        board = ds.fans.leaderboard()
    np.testing.assert_allclose(board[["win_rate", "improvability"]], [[0.5, 0.25], [0.5, 0.5]])


def test_the_table_and_the_figure(few_resamples):
    ds = published(ERRORS, "log_loss", ["a", "$b$", "forest"])
    row = ds.fans.leaderboard().loc["a"]
    caption, _, _, _, _, second, *_ = ds.fans.table(of="leaderboard").splitlines()
    assert "forest at 1000" in caption
    ratings = "{elo:.0f} ({low:.0f}, {high:.0f})".format(**row)
    assert " ".join(second.split()) == f"a {ratings} 58.3 16.7 1.83"
    assert "improvability" not in ds.fans.table(of="leaderboard", higher_is_better=True).lower()
    labels = ds.fans.plot("elo").axes[0].get_yticklabels()
    assert [label.get_text() for label in labels] == [r"\$b\$", "a", "forest"]


def test_what_cannot_be_rated_is_refused():
    with pytest.raises(InputError, match="roc_auc of b is in percent"):
        published([[0.9, 80], [0.8, 70]], "roc_auc").fans.leaderboard()
    with pytest.raises(InputError, match="--sel budget=5"):
        published(ERRORS).expand_dims(budget=[5, 20]).fans.leaderboard()


@pytest.mark.parametrize("kind", ["leaderboard", "ranks", "pairs"])
def test_the_caption_names_the_selected_budget(kind):
    ds = xr.Dataset(
        {"accuracy": (["classifier", "dataset"], [[0.9, 0.7], [0.8, 0.6]])},
        {"classifier": ["a", "b"], "dataset": ["x", "y"]},
    )
    assert "Throughout" not in ds.fans.table(of=kind)
    assert "Throughout, budget=20" in ds.expand_dims(budget=[20]).fans.table(of=kind)
