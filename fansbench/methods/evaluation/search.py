"""GridSearchCV and RandomizedSearchCV: a part for each candidate and inner fold, then the refit."""

import warnings
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import rankdata
from sklearn.base import clone, is_classifier
from sklearn.exceptions import FitFailedWarning
from sklearn.metrics import check_scoring
from sklearn.model_selection import ParameterGrid, ParameterSampler, check_cv, cross_validate

from ...randomness import global_state, seed_global_generators
from ..groups import fit, routing
from .plain import PlainFit, predict
from .protocol import Evaluated, Problem
from .timing import Seconds


class _Trial(NamedTuple):
    scores: dict[str, float]  # by the search's metrics; empty if the fit failed
    seconds: Seconds


class Search:
    """A part is None where trials run apart would not equal the serial fit, which is then run."""

    shares_work = False

    def count_parts(self, search: Any, classes: int) -> int:
        try:
            folds = int(check_cv(search.cv).get_n_splits())
            return max(1, len(_candidates(search)) * folds) if _can_spread(search) else 1
        except Exception:  # a bad parameter, or a splitter that must see the rows to count
            return 1

    def run(self, problem: Problem, part: int) -> _Trial | None:
        (search,), (X, y, *_) = problem.estimators, problem.sample
        if (count := self.count_parts(search, 0)) == 1:
            return None
        candidates, splits = _plan(search, problem)
        if len(candidates) * len(splits) != count:
            return None
        model = _configured(search, candidates[part // len(splits)])
        untouched, start = global_state(), problem.clock()
        options = {"scoring": search.scoring, "error_score": search.error_score}
        split = splits[part % len(splits)]
        try:
            with routing(problem.sample.groups) as params:
                found = cross_validate(model, X, y, cv=[split], params=params, **options)
        except ValueError as error:  # its one fit has failed
            if search.error_score == "raise":
                raise
            cause = str(error).strip().splitlines()[-1]
            warnings.warn(f"A candidate failed. {cause}", FitFailedWarning, stacklevel=1)
            found = {}
        scores = {k[5:]: v[0] for k, v in found.items() if k.startswith("test_")}
        # In a serial fit, each trial would go on from the global state that the last one left.
        return _Trial(scores, problem.clock() - start) if global_state() == untouched else None

    def combine(self, problem: Problem, parts: list[Any]) -> list[Evaluated]:
        (search,) = problem.estimators
        names = set() if None in parts else {name for each in parts for name in each.scores}
        several = names != {"score"}
        if not names or (deciding := search.refit if several else "score") not in names:
            return [PlainFit().run(problem, 0)]
        candidates, splits = _plan(search, problem)
        search.cv_results_ = results = dict[str, Any](params=candidates)
        for name in names:
            scores = [each.scores.get(name, search.error_score) for each in parts]
            results |= _summarised(name, np.array(scores, float).reshape(-1, len(splits)))
        search.best_index_ = best = np.argmin(results[f"rank_test_{deciding}"])
        search.best_params_, search.n_splits_ = candidates[best], len(splits)
        search.best_score_, search.multimetric_ = results[f"mean_test_{deciding}"][best], several
        search.scorer_ = check_scoring(search.estimator, search.scoring)
        X, y, *_, groups = problem.sample
        start = problem.clock()
        search.best_estimator_ = fit(_configured(search, candidates[best]), X, y, groups)
        refitting = problem.clock() - start
        search.refit_time_ = refitting.wall
        return [predict(search, problem, sum((trial.seconds for trial in parts), refitting))]


def _can_spread(search: Any) -> bool:
    """A function that picks the best candidate may read results that are not gathered here."""
    return bool(search.refit) and not callable(search.refit)


def _candidates(search: Any) -> Any:
    if hasattr(search, "param_grid"):
        return ParameterGrid(search.param_grid)
    space, seed = search.param_distributions, clone(search.random_state, safe=False)
    return ParameterSampler(space, search.n_iter, random_state=seed)


def _plan(search: Any, problem: Problem) -> tuple[list[dict[str, Any]], list[Any]]:
    """In the order in which a serial fit makes them, as both may draw from a global generator."""
    X, y, *_ = problem.sample
    seed_global_generators(problem.random_state)
    cv = check_cv(clone(search.cv, safe=False), y, classifier=is_classifier(search.estimator))
    return list(_candidates(search)), list(cv.split(X, y))


def _configured(search: Any, candidate: dict[str, Any]) -> Any:
    return clone(search.estimator).set_params(**clone(candidate, safe=False))


def _summarised(name: str, scores: Any) -> dict[str, Any]:
    """As in `cv_results_`, from candidates by folds. A candidate without a score ranks last."""
    means = np.average(scores, axis=1)
    return {
        **{f"split{fold}_test_{name}": column for fold, column in enumerate(scores.T)},
        f"mean_test_{name}": means,
        f"std_test_{name}": scores.std(axis=1),
        f"rank_test_{name}": rankdata(np.where(np.isnan(means), np.inf, -means), method="min"),
    }
