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
from ..metric_functions import built_in_name
from .evidence import Evidence, check_confidence, computation_keys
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
    for contest in _contests(dataset, evidence, computation_keys(filled, metric)):
        candidates = [copies for copies in contest if beats_majority[copies[0]]]
        if not candidates:
            continue
        shared_means = _means_on_shared_splits(evidence, [copies[0] for copies in candidates])
        candidates = [candidates[i] for i in np.argsort(-sign * shared_means, kind="stable")]
        winner, *rivals = (copies[0] for copies in candidates)
        leads = []
        tests = []
        for rival in rivals:
            difference, test = _test(evidence, winner, rival)
            leads.append(sign * difference)
            tests.append(test)
        own_se = _test(evidence, winner)[1].se
        is_plausible, correction = choose(np.array(leads), tests, own_se, confidence)
        for copies, plausible in zip(candidates, is_plausible, strict=True):
            could_be_best[copies] = plausible
            if plausible and merits[copies[0]] == merits[winner]:
                corrected[copies] = sign * (merits[winner] - correction)
    return pd.DataFrame({"mean": means, "could_be_best": could_be_best, "corrected": corrected})


def competing_dimensions(dataset: xr.Dataset) -> list[str]:
    """List the dimensions along which a winner is picked: the methods, and their parameters."""
    study = definition_of(dataset)
    grid = study.grid if study else {}
    of_methods = [name for name, axis in grid.items() if not (axis.datasets or axis.for_metrics)]
    return ["classifier", *of_methods]


def _contests(dataset: xr.Dataset, evidence: Evidence, keys: list[bytes]) -> list[list[list[int]]]:
    """Sort the entries by contest, and then into copies of one computation, which count once."""
    competing = competing_dimensions(dataset)
    contests: dict[tuple[object, ...], dict[bytes, list[int]]] = defaultdict(dict)
    for entry, place in enumerate(evidence.places):
        data = tuple(label for name, label in place.items() if name not in competing)
        contests[data].setdefault(keys[entry], []).append(entry)
    return [list(contest.values()) for contest in contests.values()]


def _means_on_shared_splits(evidence: Evidence, entries: list[int]) -> Doubles:
    """Average over the splits that all have finished, if any, so that none wins by a lucky one."""
    scores = evidence.scores[entries].reshape(len(entries), -1)
    is_shared = ~np.isnan(scores).any(axis=0)
    return np.asarray(np.nanmean(scores[:, is_shared] if is_shared.any() else scores, axis=1))


def _beats_majority(dataset: xr.Dataset, metric: str, sign: int, index: pd.Index) -> np.ndarray:
    """Say whether each entry beats `majority` on the splits that both have, or might."""
    dataset = with_majority(dataset)
    if MAJORITY not in np.ravel(dataset["classifier"]):
        return np.ones(len(index), bool)
    if "classifier" not in dataset.dims:
        return np.zeros(len(index), bool)
    floor = dataset[metric].sel(classifier=MAJORITY, drop=True)
    if built_in_name(dataset, metric) == "roc_auc":
        floor = floor.clip(min=0.5)  # it is 0 when leave-one-out pools the folds
    leads = dataset[metric] - floor
    mean_leads = summary(dataset.assign({metric: leads}), metric)["mean"].loc[index]
    return np.asarray(~(sign * mean_leads <= ROUNDING))


def _test(evidence: Evidence, entry: int, minus: int | None = None) -> tuple[float, TTest]:
    try:
        return evidence.test(entry, minus)
    except MissingPredictionsError:
        return math.nan, TTest(NO_TEST, 0)


def choose(
    leads: Doubles, tests: Sequence[TTest], own_se: float, confidence: float
) -> tuple[np.ndarray, float]:
    """Judge a winner by its leads over its rivals, their tests, and its own standard error.

    Say of the winner and of each rival whether it could be the best, and give the amount by which
    the winner's score is too good. That is NaN if a lead has no test.
    """
    # Any rival could have been the one to beat the true best, so Bonferroni's rule applies.
    one_sided = (1 - confidence) / max(1, len(tests))
    margins = np.array([test.quantile(1 - 2 * one_sided) * test.se for test in tests])
    clearances = np.array([test.clearance(lead) for lead, test in zip(leads, tests, strict=True)])
    is_beaten = (leads > 0) & (margins > 0) & (clearances > margins) | np.isposinf(leads)
    is_plausible = np.r_[True, ~is_beaten]
    contenders = np.flatnonzero(~np.isposinf(leads)).tolist()
    if np.isnan(margins[contenders]).any():
        return is_plausible, math.nan
    correction = _optimism(leads[contenders], [tests[rival] for rival in contenders])
    # The tests' errors are on the safe side, and would overcorrect where all are alike. So the
    # score falls no further than to the mean of the plausible, where an erratic rival counts less.
    variances = np.array([test.se**2 + ROUNDING for test in tests])
    weights = np.r_[1, np.fmin(1, (2 * own_se) ** 2 / variances)]
    mean_lead = np.average(np.r_[0, leads][is_plausible], weights=weights[is_plausible])
    return is_plausible, max(0, min(correction, float(mean_lead)))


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
