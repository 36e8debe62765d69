"""What the `-tuned` methods search. docs/tuning.md lists it."""

from typing import Any

from ...methods.budget_search import Range, Space

DEFAULT_BUDGET = 10  # of the methods that have no grid

# Without a budget.
GRIDS: dict[str, dict[str, list[Any]]] = {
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

# With one. A method's grid has the same names, so a parameter can be set with both or with neither.
SPACES: dict[str, Space] = {
    "svm": {"svc__C": Range(0.01, 1000.0, log=True), "svc__gamma": Range(1e-4, 1.0, log=True)},
    "knn": {
        "kneighborsclassifier__n_neighbors": Range(1, 50, log=True),
        "kneighborsclassifier__weights": ["uniform", "distance"],
    },
    "forest": {"max_features": Range(0.05, 1.0), "min_samples_leaf": Range(1, 20, log=True)},
    "boosting": {
        "learning_rate": Range(0.01, 0.5, log=True),
        "max_leaf_nodes": Range(2, 128, log=True),
        "min_samples_leaf": Range(1, 100, log=True),
    },
    "logistic": {"logisticregression__C": Range(1e-4, 1e4, log=True)},
    "lightgbm": {
        "estimator__learning_rate": Range(0.01, 0.3, log=True),
        "estimator__num_leaves": Range(2, 128, log=True),
        "estimator__min_child_samples": Range(1, 100, log=True),
        "estimator__colsample_bytree": Range(0.3, 1.0),
        "estimator__reg_lambda": Range(0.0, 10.0),
    },
    "xgboost": {
        "estimator__learning_rate": Range(0.01, 0.5, log=True),
        "estimator__max_depth": Range(1, 10),
        "estimator__min_child_weight": Range(0.01, 10.0, log=True),
        "estimator__subsample": Range(0.5, 1.0),
        "estimator__colsample_bytree": Range(0.3, 1.0),
        "estimator__reg_lambda": Range(0.0, 10.0),
    },
    "catboost": {
        "estimator__learning_rate": Range(0.01, 0.3, log=True),
        "estimator__depth": Range(1, 8),
        "estimator__l2_leaf_reg": Range(0.5, 30.0, log=True),
        "estimator__random_strength": Range(0.0, 2.0),
    },
}

# The most rounds of the boosters that stop early. The other values are defaults that their
# `get_params` would not show. CatBoost chooses its own rate only while `l2_leaf_reg` is not set.
BOOSTERS: dict[str, dict[str, Any]] = {
    "lightgbm": {"n_estimators": 1000},
    "xgboost": {
        "n_estimators": 1000,
        "learning_rate": 0.3,
        "max_depth": 6,
        "min_child_weight": 1.0,
        "subsample": 1.0,
        "colsample_bytree": 1.0,
        "reg_lambda": 1.0,
    },
    "catboost": {"iterations": 1000, "depth": 6, "random_strength": 1.0},
}
