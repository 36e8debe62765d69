"""The methods that have a name. docs/studies.md lists them, with their search spaces."""

from collections.abc import Callable
from functools import partial
from pkgutil import resolve_name
from typing import Any

from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ..classifiers.boosted.estimator import BoostedFANSClassifier
from ..classifiers.estimators import AODEFANSClassifier, FANSClassifier, LassoLogisticClassifier
from ..errors import InputError, describe_error, unknown
from ..labels import plain_spelling
from .bayes import BayesClassifier
from .searches import inner_folds

# By name: the class, and the package to install.
OPTIONAL = {
    "lightgbm": ("lightgbm:LGBMClassifier", "lightgbm"),
    "xgboost": ("xgboost:XGBClassifier", "xgboost"),
    "catboost": ("catboost:CatBoostClassifier", "catboost"),
    "ebm": ("interpret.glassbox:ExplainableBoostingClassifier", "interpret-core"),
}
SPACES: dict[str, dict[str, list[Any]]] = {
    "svm": {"svc__C": [0.1, 1, 10, 100], "svc__gamma": [0.001, 0.01, 0.1, "scale"]},
    "knn": {
        "kneighborsclassifier__n_neighbors": [1, 3, 5, 9, 15, 25],
        "kneighborsclassifier__weights": ["uniform", "distance"],
    },
    "forest": {"max_features": ["sqrt", 0.33, 0.66], "min_samples_leaf": [1, 5]},
    "boosting": {
        "learning_rate": [0.03, 0.1],
        "max_leaf_nodes": [4, 31],
        "min_samples_leaf": [5, 20],
    },
}


def _rival(path: str, scaled: bool, /, **parameters: Any) -> Any:
    estimator = resolve_name(f"sklearn.{path}")(**parameters)
    return make_pipeline(StandardScaler(), estimator) if scaled else estimator


def _tuned(name: str, /) -> Any:
    return GridSearchCV(NAMED[name](), SPACES[name], cv=inner_folds(3))


def _optional(name: str, /) -> Any:
    path, package = OPTIONAL[name]
    try:
        kind = resolve_name(path)
    except ImportError as error:
        raise InputError(
            f"The method {name} needs a package: pip install {package} ({describe_error(error)})"
        ) from error
    return kind(n_jobs=1) if name == "ebm" else kind()


NAMED: dict[str, Callable[[], Any]] = {
    "PLR": LassoLogisticClassifier,
    "FANS": FANSClassifier,
    "FANS2": partial(FANSClassifier, include_original=True),
    "AODE-FANS": AODEFANSClassifier,
    "AODE-FANS2": partial(AODEFANSClassifier, include_original=True),
    "BoostedFANS": BoostedFANSClassifier,
    "Bayes": BayesClassifier,
    "forest": lambda: _rival("ensemble:RandomForestClassifier", False),
    "boosting": lambda: _rival("ensemble:HistGradientBoostingClassifier", False),
    "svm": lambda: _rival("svm:SVC", True),
    "naive-bayes": lambda: _rival("naive_bayes:GaussianNB", False),
    "knn": lambda: _rival("neighbors:KNeighborsClassifier", True),
    "logistic": lambda: _rival("linear_model:LogisticRegression", True, max_iter=1000),
    **{f"{name}-tuned": partial(_tuned, name) for name in SPACES},
    **{name: partial(_optional, name) for name in OPTIONAL},
}


def known_name(name: str) -> str:
    for known in NAMED:
        if plain_spelling(name.replace("_", "-")) == known.upper():
            return known
    raise unknown("method", name, NAMED)
