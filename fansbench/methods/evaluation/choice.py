"""Which evaluation a method gets."""

from typing import Any

from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.multiclass import OneVsOneClassifier

from ...classifiers.boosted.estimator import BoostedFANSClassifier
from ...classifiers.estimators import BUILT_IN_TYPES
from .fans import BoostedPairs, SharedFans
from .one_vs_one import OneVsOne
from .plain import PlainFit
from .protocol import Evaluation
from .search import Search

_PLAIN = PlainFit()
_BY_TYPE: dict[type, Evaluation] = {
    **dict.fromkeys(BUILT_IN_TYPES, SharedFans()),
    BoostedFANSClassifier: BoostedPairs(),
    OneVsOneClassifier: OneVsOne(),
    **dict.fromkeys([GridSearchCV, RandomizedSearchCV], Search()),
}


def evaluation_for(estimator: Any) -> Evaluation:
    return _BY_TYPE.get(type(estimator), _PLAIN)  # by exact type, as a subclass may do anything
