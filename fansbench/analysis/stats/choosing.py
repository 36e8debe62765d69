"""Says which methods could be the best, and corrects the winner's score for being picked."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr

from ...errors import MissingPredictionsError
from ...labels import MAJORITY
from ...resampling.t_tests import NO_TEST, ROUNDING, Doubles, TTest
from ...store.folder import definition_of
from ..kept_predictions import PredictionSource
from ..majority import with_failures_filled, with_majority
from .evidence import Evidence, check_confidence
from .scores import direction
from .statistics import check_same_rows, summary

_DRAWS = 4000


def best(
    dataset: xr.Dataset,
    metric: str,
    higher_is_better: bool | None,
    confidence: float = 0.95,
    predictions: PredictionSource = None,
) -> pd.DataFrame:
    """Let the methods and their parameters compete, on each data set at each of its parameters."""
    check_confidence(confidence)
    is_higher_better = direction(dataset, metric, higher_is_better)
    sign = 1 if is_higher_better else -1
    filled = with_failures_filled(dataset, metric, is_higher_better)
    evidence = Evidence(filled, metric, predictions)
    check_same_rows(evidence.values)
    means = summary(filled, metric)["mean"]
    merits = sign * means.to_numpy()
    beats_majority = _beats_majority(filled, metric, sign, means.index) & ~np.isnan(merits)

    could_be_best = np.zeros(len(means), bool)
    corrected = np.full(len(means), np.nan)
    for contest in _contests(dataset, evidence):
        candidates = [copies for copies in contest if not np.isnan(merits[copies[0]])]
        if not any(beats_majority[copies[0]] for copies in candidates):
            continue
        candidates.sort(key=lambda copies: (not beats_majority[copies[0]], -merits[copies[0]]))
        winner, *rivals = (copies[0] for copies in candidates)
        leads = []
        tests = []
        for rival in rivals:
            difference, test = _compare(evidence, winner, rival)
            leads.append(sign * difference)
            tests.append(test)
        is_plausible, correction = choose(np.array(leads), tests, confidence)
        for copies, plausible in zip(candidates, is_plausible, strict=True):
            could_be_best[copies] = plausible & beats_majority[copies]
        corrected[candidates[0]] = sign * (merits[winner] - correction)
    return pd.DataFrame({"mean": means, "could_be_best": could_be_best, "corrected": corrected})


def competing_dimensions(dataset: xr.Dataset) -> list[str]:
    """List the dimensions along which a winner is picked: the methods, and their parameters."""
    study = definition_of(dataset)
    grid = study.grid if study else {}
    of_methods = [name for name, axis in grid.items() if not (axis.datasets or axis.for_metrics)]
    return ["classifier", *of_methods]


def _contests(dataset: xr.Dataset, evidence: Evidence) -> list[list[list[int]]]:
    """Sort the entries by contest, and then into those with the same scores, which count once."""
    competing = competing_dimensions(dataset)
    contests: dict[tuple[object, ...], dict[bytes, list[int]]] = defaultdict(dict)
    for entry, place in enumerate(evidence.places):
        data = tuple(label for name, label in place.items() if name not in competing)
        contests[data].setdefault(evidence.scores[entry].tobytes(), []).append(entry)
    return [list(contest.values()) for contest in contests.values()]


def _beats_majority(dataset: xr.Dataset, metric: str, sign: int, index: pd.Index) -> np.ndarray:
    """Say whether each entry beats `majority` on the splits that both have, or might."""
    dataset = with_majority(dataset)
    if MAJORITY not in np.ravel(dataset["classifier"]):
        return np.ones(len(index), bool)
    if "classifier" not in dataset.dims:
        return np.zeros(len(index), bool)
    leads = dataset[metric] - dataset[metric].sel(classifier=MAJORITY, drop=True)
    mean_leads = summary(dataset.assign({metric: leads}), metric)["mean"].loc[index]
    return np.asarray(~(sign * mean_leads <= ROUNDING))


def _compare(evidence: Evidence, winner: int, rival: int) -> tuple[float, TTest]:
    try:
        return evidence.test(winner, minus=rival)
    except MissingPredictionsError:
        return math.nan, TTest(NO_TEST, 0)


def choose(leads: Doubles, tests: Sequence[TTest], confidence: float) -> tuple[np.ndarray, float]:
    """Judge a winner by its leads over its rivals, and their tests.

    Say of the winner and of each rival whether it could be the best, and give the amount by which
    the winner's score is too good. That is NaN if a lead has no test.
    """
    # Any rival could have been the one to beat the true best, so Bonferroni's rule applies.
    one_sided = (1 - confidence) / max(1, len(tests))
    margins = np.array([test.quantile(1 - 2 * one_sided) * test.se for test in tests])
    is_beaten = (leads > margins) & (margins > 0) | np.isposinf(leads)
    is_plausible = np.r_[True, ~is_beaten]
    contenders = np.flatnonzero(~np.isposinf(leads)).tolist()
    if np.isnan(margins[contenders]).any():
        return is_plausible, math.nan
    all_leads = np.r_[0, leads]
    correction = _optimism(leads[contenders], [tests[rival] for rival in contenders])
    # The tests' errors are on the safe side, and would overcorrect where all are alike.
    return is_plausible, max(0, min(correction, all_leads[is_plausible].mean()))


def _optimism(leads: Doubles, tests: Sequence[TTest]) -> float:
    """Pick on scores plus simulated noise, and judge the pick on the scores minus that noise.

    The two are independent, as a bootstrap sample and the rows that it leaves out are.
    """
    if not len(tests):
        return 0.0
    terms = np.zeros((len(tests), max(len(test.terms) for test in tests)))
    for row, test in zip(terms, tests, strict=True):
        row[: len(test.terms)] = test.se * test.terms / (np.linalg.norm(test.terms) or 1)
    rng = np.random.default_rng(0)
    noise = rng.multivariate_normal(
        np.zeros(len(tests)), terms @ terms.T, _DRAWS // 2, check_valid="ignore", method="eigh"
    )
    noise = np.pad(np.r_[noise, -noise], [(0, 0), (1, 0)])  # the winner leads itself by 0
    all_leads = np.r_[0, leads]
    picked = np.argmin(all_leads + noise, axis=1)
    return float(np.mean(all_leads[picked] - noise[np.arange(_DRAWS), picked]))
