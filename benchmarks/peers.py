"""fansbench beside R and scikit-learn, in CPU time on one thread."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from statistics import geometric_mean, mean, median

import numpy as np
from sklearn.linear_model import LogisticRegressionCV
from sklearn.model_selection import PredefinedSplit
from tools import Data, Row, baseline, classifier, cpu, data, fit_and_score, median_cpu, rscript

from fansbench.classifiers.base import checked_parameters
from fansbench.classifiers.common.splitting import assign_rows
from fansbench.classifiers.common.voting import class_pairs, class_probabilities
from fansbench.classifiers.ensemble import Halving, PairProblem
from fansbench.classifiers.joint import predict_pair
from fansbench.classifiers.lasso import fit_lasso
from fansbench.classifiers.terms import stack

CELLS = [("PLR", 1), *product(["FANS", "FANS2", "AODE-FANS", "AODE-FANS2"], [3, 5, 7])]


def _in_turns(ours: Callable[[], float], in_r: Callable[[], tuple[float, float]], runs: int) -> Row:
    """Time both in turns, so that a busy spell of the machine slows both."""
    ours()  # compiles
    turns = [(*median_cpu(ours, 5), *in_r()) for _ in range(runs)]
    seconds, accuracy, r_seconds, r_accuracy = map(median, zip(*turns, strict=True))
    return {
        "seconds": seconds,
        "R seconds": r_seconds,
        "ratio": r_seconds / seconds,
        "accuracy %": 100 * accuracy,
        "R accuracy %": 100 * r_accuracy,
    }


def fits(runs: int) -> Iterator[Row]:
    """One fit and prediction at L = 3."""
    ratios = []
    for name in ("binary", "multiclass", "spam", "segment"):
        for method in ("FANS", "AODE-FANS2"):
            rows = data(name)
            ours = fit_and_score(classifier(method, 3), rows)
            row = _in_turns(ours, partial(baseline, rows, method, 3), runs)
            ratios.append(row["ratio"])
            yield {"data": name, "method": method, **row}
    yield {"data": "geometric mean", "ratio": geometric_mean(ratios)}


def _all_cells(rows: Data) -> float:
    """Fit all cells together, as a study does, and return their mean accuracy."""
    settings = [checked_parameters(classifier(*cell)) for cell in CELLS]
    n_classes = rows.y.max() + 1
    by_pair = [
        predict_pair(rows.X, rows.y, rows.X_test, pair, settings) for pair in class_pairs(n_classes)
    ]
    accuracies = []
    for cell_results in zip(*by_pair, strict=True):
        pairwise = np.array([result.probability for result in cell_results])
        predicted = class_probabilities(pairwise, n_classes).argmax(axis=1)
        accuracies.append(np.mean(predicted == rows.y_test))
    return mean(accuracies)


def _all_cells_in_r(rows: Data) -> tuple[float, float]:
    seconds, accuracies = zip(*(baseline(rows, *cell) for cell in CELLS), strict=True)
    return sum(seconds), mean(accuracies)


def repetition(runs: int) -> Iterator[Row]:
    """One repetition's 13 cells; the accuracy is their mean."""
    for name, rho in product(["binary", "multiclass"], [0, 0.5, 0.9]):
        rows = data(name, rho=rho)
        row = _in_turns(partial(_all_cells, rows), partial(_all_cells_in_r, rows), runs)
        yield {"data": name, "rho": rho, **row}


def lasso(runs: int) -> Iterator[Row]:
    """The cross-validated lasso alone, on the same columns and folds."""
    simulations = [("binary", {"rho": rho}) for rho in (0, 0.5, 0.9)]
    cases = [*simulations, ("multiclass", {"rho": 0.9}), ("spam", {}), ("segment", {})]
    for (name, parameters), method in product(cases, ["FANS", "AODE-FANS2"]):
        rows = data(name, **parameters)
        recipe = checked_parameters(classifier(method, 1)).recipe
        pair = (2, 3) if rows.y.max() > 1 else (0, 1)
        split = Halving(PairProblem(rows.X, rows.y, pair), recipe.density, 0, 0)
        design = stack(next(split.terms.designs(recipe)))
        design = design[design.std(axis=1) > 1e-5]
        yield {"data": name, **parameters, "method": method, **_lassos(design, split._y, runs)}


def _lassos(design: np.ndarray, y: np.ndarray, runs: int) -> Row:
    noise = np.zeros(len(design))
    fold = assign_rows(y, 5, np.random.default_rng(0))
    seconds, model = median_cpu(lambda: fit_lasso(design, noise, y, fold), 5 * runs)
    lines = rscript("cv_glmnet.R", [np.c_[design.T, y, fold]], runs).splitlines()
    (r_seconds, r_penalty), *path = np.loadtxt(lines)
    penalties, objectives = np.transpose(path)
    chance = model.probability(design)
    sd = design.std(axis=1)
    objective = -np.log(np.where(y, chance, 1 - chance)).mean()
    objective += model.penalty * abs(model.coefficients * sd[model.selected]).sum()

    r_objective = np.nan  # past the end of glmnet's path there is nothing to compare with
    if model.penalty > 0.999 * penalties[-1]:
        r_objective = np.interp(-model.penalty, -penalties, objectives)

    peer = LogisticRegressionCV(
        Cs=1 / (penalties * len(y)),
        cv=PredefinedSplit(fold),
        l1_ratios=[1],
        solver="liblinear",  # saga, its only other lasso solver, is slower still
        scoring="neg_log_loss",
    )
    with warnings.catch_warnings(action="ignore"):
        Z = (design.T - design.mean(axis=1)) / sd
        peer_seconds = median(cpu(lambda: peer.fit(Z, y))[0] for _ in range(runs))
    return {
        "shape": f"{len(y)} × {len(design)}",
        "ms": 1e3 * seconds,
        "cv.glmnet ratio": r_seconds / seconds,
        "scikit-learn ratio": peer_seconds / seconds,
        "penalty / glmnet's": model.penalty / r_penalty,
        "objective / glmnet's − 1": objective / r_objective - 1,
    }
