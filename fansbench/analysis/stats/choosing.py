"""Says which methods could be the best, and corrects the winner's score for being picked."""

import contextlib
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
from ...store.results.majority import majority_scores
from ..kept_predictions import PredictionSource
from ..majority import with_failures_filled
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
    return Contestants(dataset, metric, higher_is_better, predictions).judge(confidence)


class Contestants:
    """The entries of a Dataset, with their means and whether those beat `majority`'s."""

    def __init__(
        self,
        dataset: xr.Dataset,
        metric: str,
        higher_is_better: bool | None,
        predictions: PredictionSource = None,
    ) -> None:
        is_higher_better = direction(dataset, metric, higher_is_better)
        filled = with_failures_filled(dataset, metric, is_higher_better)
        self._sign = 1 if is_higher_better else -1
        self._filled = Evidence(filled, metric, predictions)
        # With the status of the filled, so that a failed fold does not void its repetition.
        self._finished = Evidence(filled.assign({metric: dataset[metric]}), metric, predictions)
        self._contests = _contests(dataset, self._filled, computation_keys(filled, metric))
        self.means = summary(filled, metric)["mean"]

        # Small test sets raise the average precision of noise, but not that of `majority`.
        biases = np.array([self._finished.bias(entry) for entry in range(len(self.means))])
        self.small_fold_bias = np.fmax(0, self._sign * biases)
        leads = self._sign * _leads_over_majority(filled, metric, self.means.index)
        falls_short = leads - self.small_fold_bias <= ROUNDING  # false where the lead is unknown
        self.beats_majority = self.means.notna().to_numpy() & ~falls_short

    def judge(self, confidence: float) -> pd.DataFrame:
        """Say of each entry whether it could be the best, and correct the winners' scores."""
        check_same_rows(self._filled.values)
        means = self.means.to_numpy()
        could_be_best = np.zeros(len(means), bool)
        corrected = np.full(len(means), np.nan)
        for contest in self._contests:
            candidates = self._ranked(contest)
            if not candidates:
                continue
            winner, *rivals = (copies[0] for copies in candidates)
            leads = self._sign * np.array([self._filled.mean(winner, rival) for rival in rivals])
            tests = [self._test(winner, rival) for rival in rivals]
            is_plausible, correction = choose(leads, tests, self._test(winner).se, confidence)
            correction += self.small_fold_bias[winner]
            for copies, plausible in zip(candidates, is_plausible, strict=True):
                could_be_best[copies] = plausible
                if plausible and means[copies[0]] == means[winner]:
                    corrected[copies] = means[winner] - self._sign * correction
        columns = {"mean": self.means, "could_be_best": could_be_best, "corrected": corrected}
        return pd.DataFrame(columns)

    def _ranked(self, contest: list[list[int]]) -> list[list[int]]:
        """Order the entries that beat `majority`, with the winner first."""
        candidates = [copies for copies in contest if self.beats_majority[copies[0]]]
        if not candidates:
            return []
        means = _means_on_shared_splits(self._filled, [copies[0] for copies in candidates])
        return [candidates[i] for i in np.argsort(-self._sign * means, kind="stable")]

    def _test(self, entry: int, minus: int | None = None) -> TTest:
        """Test on the cells that finished, as the spread that failures add would shield a rival."""
        for evidence in (self._finished, self._filled):
            with contextlib.suppress(MissingPredictionsError):
                test = evidence.test(entry, minus)
                if test.se == 0 and evidence.mean(entry, minus) == 0:
                    return test._replace(se=ROUNDING)  # only failures can set such twins apart
                if not math.isnan(test.se):
                    return test
        return TTest(NO_TEST, 0)


def is_untested(table: pd.DataFrame) -> bool:
    """Say whether no test ruled on a table of `best`, so that all could be best by default."""
    return bool(table["could_be_best"].any() and table["corrected"].isna().all())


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


def _leads_over_majority(dataset: xr.Dataset, metric: str, index: pd.Index) -> Doubles:
    """Average each entry's score minus `majority`'s, or give NaN where that is not known."""
    floor = majority_scores(dataset).get(metric, xr.DataArray(np.nan))
    scores = dataset[metric]
    is_majority = dataset["classifier"] == MAJORITY
    if is_majority.any() and "classifier" in scores.dims:
        floor = floor.fillna(scores.sel(classifier=MAJORITY, drop=True))
    leads = (scores - floor).where(~is_majority, 0)
    return np.asarray(summary(dataset.assign({metric: leads}), metric)["mean"].loc[index])


def choose(
    leads: Doubles, tests: Sequence[TTest], own_se: float, confidence: float
) -> tuple[np.ndarray, float]:
    """Judge a winner by its leads over its rivals, their tests, and its own standard error.

    Say of the winner and of each rival whether it could be the best, and give the amount by which
    the winner's score is too good. That is NaN if a lead, or a lone winner, has no test.
    """
    # Any rival could have been the one to beat the true best, so Bonferroni's rule applies.
    one_sided = (1 - confidence) / max(1, len(tests))
    margins = np.array([test.quantile(1 - 2 * one_sided) * test.se for test in tests])
    clearances = np.array([test.clearance(lead) for lead, test in zip(leads, tests, strict=True)])
    is_beaten = (leads > 0) & (margins > 0) & (clearances > margins) | np.isposinf(leads)
    is_plausible = np.r_[True, ~is_beaten]
    contenders = np.flatnonzero(~np.isposinf(leads)).tolist()
    if np.isnan(margins[contenders]).any() or (not tests and math.isnan(own_se)):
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
