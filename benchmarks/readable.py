"""How short BoostedFANS's models are, and how far their bands and probabilities can be trusted."""

from collections.abc import Iterator

import numpy as np
from scipy.special import expit
from sklearn.metrics import log_loss
from tools import Row

from fansbench import BoostedFANSClassifier

_SEEDS = range(100, 140)  # which played no part in choosing the constants
_SHAPES = ["line", "wave", "step"]


def _draw(n_rows: int, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Draw 12 normal features, the classes, and the true effects of the first three."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 12))
    effects = np.c_[X[:, 0], np.sin(2 * X[:, 1]), X[:, 2] > 0.5]
    return X, rng.random(n_rows) < expit(effects.sum(axis=1)), effects


def _fit(X: np.ndarray, y: np.ndarray, weights: np.ndarray | None = None) -> BoostedFANSClassifier:
    return BoostedFANSClassifier(random_state=0).fit(X, y, weights)


def noise(runs: int) -> Iterator[Row]:
    """Three relevant features of 12: the others' importance, and the terms, in 40 tables."""
    for n_rows in (500, 2000, 10_000):
        models = [_fit(*_draw(n_rows, seed)[:2]) for seed in _SEEDS]
        shares = [100 * model.feature_importances_[3:].sum() for model in models]
        n_terms = [np.count_nonzero(model.term_importances()["size"]) for model in models]
        yield {
            "rows": n_rows,
            "mean % of noise": np.mean(shares),
            "tables under 3%": np.sum(np.less(shares, 3)),
            "median terms": np.median(n_terms),
            "most terms": max(n_terms),
        }


def bands(runs: int) -> Iterator[Row]:
    """The % of training rows at which the 95% band holds the true curve, in 40 tables."""
    for n_rows in (500, 2000, 10_000):
        coverages = []
        for seed in _SEEDS:
            X, y, effects = _draw(n_rows, seed)
            model = _fit(X, y)
            (pair,) = model._models
            codes = model._coding(X)[:3]
            curves = np.take_along_axis(pair.curves[:3], codes, 1).T
            errors = np.take_along_axis(pair.errors[:3], codes, 1).T
            is_covered = abs(curves - effects + effects.mean(axis=0)) <= 1.96 * errors
            coverages.append(100 * is_covered.mean(axis=0))
        yield {"rows": n_rows} | dict(zip(_SHAPES, np.mean(coverages, axis=0), strict=True))


def copies(runs: int) -> Iterator[Row]:
    """Log loss after copying 500 rows, and after weighting them as much, in 40 tables."""
    losses: dict[str, list[list[float]]] = {}
    for seed in _SEEDS:
        X, y, _ = _draw(5500, seed)
        rng = np.random.default_rng(seed)
        once = np.arange(500)
        samples = {
            "each row twice": np.tile(once, 2),
            "1,000 drawn at random": rng.choice(once, 1000),
            "500 more of one class": np.append(once, rng.choice(once[y[once]], 500)),
        }
        for name, rows in samples.items():
            weights = np.bincount(rows, minlength=500)
            models = [_fit(X[rows], y[rows]), _fit(X[once], y[once], weights)]
            found = [log_loss(y[500:], model.predict_proba(X[500:])) for model in models]
            losses.setdefault(name, []).append(found)
    for name, found in losses.items():
        copied, weighted = np.mean(found, axis=0)
        yield {"sample": name, "copied": copied, "weighted": weighted}
