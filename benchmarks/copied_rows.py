"""Whether tests and intervals hold, or are withheld, for a data function that copies rows."""

import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np
from sklearn.neighbors import KNeighborsClassifier
from tools import Row

import fansbench

TABLES = 300
METHODS = {"nearest": KNeighborsClassifier(1), "bayes": "naive-bayes"}
CHANCE = 0.5  # every method's true accuracy, as the features are noise


def _noise(seed: int, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng([4, seed])
    return rng.normal(size=(n_rows, 5)), rng.integers(0, 2, n_rows)


def _bootstrap(seed: int, rng: np.random.Generator, size: int, of: int) -> np.ndarray:
    # A study gives all its data sets the same stream, and each table should have other copies.
    return np.random.default_rng([seed, rng.integers(2**32)]).choice(of, size)


def _with_replacement(
    seed: int, rng: np.random.Generator, size: int, of: int, grouped: bool = False
) -> fansbench.Data:
    X, y = _noise(seed, of)
    rows = _bootstrap(seed, rng, size, of)
    return fansbench.Data(X[rows], y[rows], groups=rows if grouped else None)


def _out_of_bag(seed: int, rng: np.random.Generator) -> fansbench.Data:
    X, y = _noise(seed, 200)
    train = _bootstrap(seed, rng, 200, of=200)
    test = np.setdiff1d(np.arange(200), train)
    return fansbench.Data(X[train], y[train], test=(X[test], y[test]))


HOLD_OUTS = {"repetitions": 30}
FOLDS = {"cv": 10}  # one repetition, and so the test over rows
DESIGNS = {
    "200 of 200": (partial(_with_replacement, size=200, of=200), HOLD_OUTS),
    "the same, with groups": (
        partial(_with_replacement, size=200, of=200, grouped=True),
        HOLD_OUTS,
    ),
    "the same, tested out of bag": (_out_of_bag, HOLD_OUTS),
    "200 of 3,000": (partial(_with_replacement, size=200, of=3000), HOLD_OUTS),
    "the same, in 10 folds": (partial(_with_replacement, size=200, of=3000), FOLDS),
}


def copied_rows(runs: int) -> Iterator[Row]:
    """The % of tables that are tested, and the rates among those. It ignores --runs."""
    for design, (draw, options) in DESIGNS.items():
        functions = {f"table {seed}": partial(draw, seed) for seed in range(TABLES)}
        study = fansbench.Study(functions, methods=METHODS, **options)
        with warnings.catch_warnings(action="ignore"):
            ds = fansbench.run(study, workers=2, progress=False)
        p = ds.fans.compare("nearest", "bayes")["p"].dropna()
        intervals = ds.fans.interval().loc["nearest"].dropna()
        is_covered = (intervals["low"] <= CHANCE) & (intervals["high"] >= CHANCE)
        yield {
            "design": design,
            "tested": 100 * len(p) / TABLES,
            "rate": 100 * (p < 0.05).mean(),
            "coverage": 100 * is_covered.mean(),
        }
