"""The methods that have a name. docs/studies.md lists them."""

from collections.abc import Callable
from functools import partial
from pkgutil import resolve_name
from typing import Any

from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ...classifiers.boosted.estimator import BoostedFANSClassifier
from ...classifiers.estimators import AODEFANSClassifier, FANSClassifier, LassoLogisticClassifier
from ...errors import InputError, describe_error, unknown
from ...labels import plain_spelling
from ...methods.budget_search import BudgetSearchCV
from ...methods.early_stopping import EarlyStoppedBooster
from ..bayes import BayesClassifier
from .searches import shuffled_folds
from .spaces import BOOSTERS, DEFAULT_BUDGET, GRIDS, SPACES

# The methods that need another package: each one's class, and the package to install.
OPTIONAL = {
    "lightgbm": ("lightgbm:LGBMClassifier", "lightgbm"),
    "xgboost": ("xgboost:XGBClassifier", "xgboost"),
    "catboost": ("catboost:CatBoostClassifier", "catboost"),
    "ebm": ("interpret.glassbox:ExplainableBoostingClassifier", "interpret-core"),
}
TUNED = {f"{name}-tuned": name for name in SPACES}


def _sklearn(path: str, **parameters: Any) -> Any:
    # Imported only when it is asked for, to keep start-up quick.
    return resolve_name(f"sklearn.{path}")(**parameters)


def _scaled(estimator: Any) -> Any:
    return make_pipeline(StandardScaler(), estimator)


def _tuned(name: str, /) -> Any:
    estimator = NAMED[name]()
    if name in GRIDS:
        return GridSearchCV(estimator, GRIDS[name], cv=shuffled_folds(3))
    if name in BOOSTERS:
        estimator = EarlyStoppedBooster(estimator.set_params(**BOOSTERS[name]))
    return BudgetSearchCV(estimator, SPACES[name], DEFAULT_BUDGET, cv=shuffled_folds(3))


def _optional(name: str, /) -> Any:
    path, package = OPTIONAL[name]
    try:
        estimator_class = resolve_name(path)
    except ImportError as error:
        raise InputError(
            f"The method {name} needs a package: pip install {package} ({describe_error(error)})"
        ) from error
    if name == "ebm":
        return estimator_class(n_jobs=1)
    return estimator_class()


NAMED: dict[str, Callable[[], Any]] = {
    "PLR": LassoLogisticClassifier,
    "FANS": FANSClassifier,
    "FANS2": partial(FANSClassifier, include_original=True),
    "AODE-FANS": AODEFANSClassifier,
    "AODE-FANS2": partial(AODEFANSClassifier, include_original=True),
    "BoostedFANS": BoostedFANSClassifier,
    "Bayes": BayesClassifier,
    "majority": lambda: _sklearn("dummy:DummyClassifier"),
    "forest": lambda: _sklearn("ensemble:RandomForestClassifier"),
    "boosting": lambda: _sklearn("ensemble:HistGradientBoostingClassifier"),
    "svm": lambda: _scaled(_sklearn("svm:SVC")),
    "naive-bayes": lambda: _sklearn("naive_bayes:GaussianNB"),
    "knn": lambda: _scaled(_sklearn("neighbors:KNeighborsClassifier")),
    "logistic": lambda: _scaled(_sklearn("linear_model:LogisticRegression", max_iter=1000)),
    **{name: partial(_tuned, untuned) for name, untuned in TUNED.items()},
    **{name: partial(_optional, name) for name in OPTIONAL},
}


def known_name(name: str) -> str:
    """Give the key of NAMED that a name means, in any of its spellings."""
    spelling = plain_spelling(name.replace("_", "-"))
    for known in NAMED:
        if known.upper() == spelling:
            return known
    raise unknown("method", name, NAMED)
