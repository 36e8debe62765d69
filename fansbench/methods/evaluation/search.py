"""Evaluates a search in parts: one for each candidate and inner fold, and then the refit."""

import warnings
from typing import Any, NamedTuple, cast

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection import check_cv, cross_validate

from ...catch_warnings import caught_warnings
from ...data.encoding import Sample
from ...randomness import global_state, seed_global_generators
from ..boosters import unfitted_copy
from ..preparation.groups import fit, routing
from ..searches import Candidate, ListedSearch, as_search
from .plain import fit_and_predict, predict
from .protocol import FitResult, Problem
from .timing import Seconds


class _Trial(NamedTuple):
    scores: dict[str, float]  # by the search's metrics; empty if the fit failed
    seconds: Seconds
    warnings: set[str]


class _Refit(NamedTuple):
    model: Any
    seconds: Seconds
    warnings: set[str]


class SearchTrials:
    """The evaluation of a `ListedSearch`.

    A part is None where trials run apart would not equal the serial fit, which is then run.
    A problem may have one search at several budgets, the largest first. They share their trials.
    """

    shares_work = False
    runs_parts_in_threads = False

    def count_parts(self, estimator: Any, classes: int) -> int:
        # A function that picks the best candidate may read results that are not gathered here.
        if not estimator.refit or callable(estimator.refit):
            return 1
        try:
            folds = int(check_cv(estimator.cv).get_n_splits())
            return max(1, len(_adapter(estimator).candidates()) * folds)
        except Exception:  # a bad parameter, or a splitter that must see the rows to count
            return 1

    def run(self, problem: Problem, part: int) -> _Trial | None:
        search = problem.estimator
        count = self.count_parts(search, len(problem.classes))
        if count == 1:
            return None
        candidates, splits = _candidates_and_splits(problem)
        if len(candidates) * len(splits) != count:
            return None
        candidate, fold = divmod(part, len(splits))
        model = _adapter(search).configured(candidates[candidate])
        state_before = global_state()
        with caught_warnings() as caught:  # here, as a smaller budget may lack this trial
            start = problem.clock()
            scores = _score(search, model, problem.sample, splits[fold])
            seconds = problem.clock() - start
        if global_state() != state_before:
            return None  # in a serial fit, each trial would go on from the state of the last one
        return _Trial(scores, seconds, caught)

    def combine(self, problem: Problem, parts: list[Any]) -> list[FitResult]:
        # Copies of the first, since it alone has been given folds that keep groups whole.
        searches = [problem.estimator]
        for smaller in problem.estimators[1:]:
            searches.append(unfitted_copy(problem.estimator).set_params(budget=smaller.budget))
        refits: dict[int, _Refit] = {}  # by the number of the candidate
        results = []
        for search in searches:
            with caught_warnings() as caught:
                result = _conclude(problem._replace(estimators=[search]), parts, refits)
            results.append(result._replace(warnings=result.warnings | caught))
        return results


def _conclude(problem: Problem, parts: list[Any], refits: dict[int, _Refit]) -> FitResult:
    """Choose among one search's trials, which are the first of `parts`, and predict."""
    if None in parts:
        return fit_and_predict(problem)
    search = problem.estimator
    candidates, splits = _candidates_and_splits(problem)
    trials = parts[: len(candidates) * len(splits)]
    metrics = {metric for trial in trials for metric in trial.scores}
    deciding = "score" if metrics == {"score"} else search.refit
    if deciding not in metrics:  # the search's own fit will say what is wrong
        return fit_and_predict(problem)

    scores = {}
    for metric in sorted(metrics):
        by_trial = [trial.scores.get(metric, search.error_score) for trial in trials]
        scores[metric] = np.array(by_trial, float).reshape(-1, len(splits))
    adapter = _adapter(search)
    adapter.set_scores(candidates, scores, deciding)

    if search.best_index_ not in refits:
        refits[search.best_index_] = _refit(adapter.configured(adapter.chosen), problem)
    refit = refits[search.best_index_]
    adapter.set_best_model(refit.model, refit.seconds.wall)
    fitting = sum((trial.seconds for trial in trials), refit.seconds)
    warned = frozenset(refit.warnings).union(*(trial.warnings for trial in trials))
    return predict(search, problem, fitting)._replace(warnings=warned)


def _refit(model: Any, problem: Problem) -> _Refit:
    sample = problem.sample
    with caught_warnings() as caught:
        start = problem.clock()
        fit(model, sample.X_train, sample.y_train, sample.groups)
        seconds = problem.clock() - start
    return _Refit(model, seconds, caught)


def _adapter(search: Any) -> ListedSearch:
    return cast(ListedSearch, as_search(search))


def _candidates_and_splits(problem: Problem) -> tuple[list[Candidate], list[Any]]:
    """Make both in the order of a serial fit, as both may draw from a global generator."""
    search = problem.estimator
    y = problem.sample.y_train
    seed_global_generators(problem.random_state)
    cv = check_cv(clone(search.cv, safe=False), y, classifier=is_classifier(search.estimator))
    candidates = list(_adapter(search).candidates())
    splits = list(cv.split(problem.sample.X_train, y))
    return candidates, splits


def _score(search: Any, model: Any, sample: Sample, split: Any) -> dict[str, float]:
    """Fit and score one candidate on one inner fold, as the search would."""
    try:
        with routing(sample.groups) as params:
            results = cross_validate(
                model,
                sample.X_train,
                sample.y_train,
                cv=[split],
                params=params,
                scoring=search.scoring,
                error_score=search.error_score,
            )
    except ValueError as error:  # its one fit has failed
        if search.error_score == "raise":
            raise
        cause = str(error).strip().splitlines()[-1]
        warnings.warn(f"A candidate failed. {cause}", FitFailedWarning, stacklevel=1)
        return {}
    names = [name for name in results if name.startswith("test_")]
    return {name.removeprefix("test_"): results[name][0] for name in names}
