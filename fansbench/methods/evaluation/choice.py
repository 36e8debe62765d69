"""Chooses the evaluation of a method."""

from typing import Any

from sklearn.multiclass import OneVsOneClassifier

from ...classifiers.boosted.estimator import BoostedFANSClassifier
from ...classifiers.estimators import BUILT_IN_TYPES
from ..searches import ListedSearch, as_search
from .fans import BoostedPairs, SharedFans
from .one_vs_one import OneVsOne
from .plain import PlainFit
from .protocol import Evaluation
from .search import SearchTrials

# By exact type, as a subclass may do anything.
_BY_TYPE: dict[type, Evaluation] = {
    **dict.fromkeys(BUILT_IN_TYPES, SharedFans()),
    BoostedFANSClassifier: BoostedPairs(),
    OneVsOneClassifier: OneVsOne(),
}


def evaluation_for(estimator: Any) -> Evaluation:
    if isinstance(as_search(estimator), ListedSearch):
        return SearchTrials()
    return _BY_TYPE.get(type(estimator), PlainFit())
