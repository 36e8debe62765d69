"""A user's code and studies, as they were when the folders beside this file were made.

The folders hold digests of this code, so it must stay as it is.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier, VotingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, f1_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

POWER = 2


class Medians(ClassifierMixin, BaseEstimator):
    def __init__(self, jitter=0.2, random_state=None):
        self.jitter = jitter
        self.random_state = random_state

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        noise = np.random.default_rng(self.random_state).normal(0, self.jitter, X.shape[1])
        self.centres_ = np.array([np.median(X[y == c], axis=0) for c in self.classes_]) + noise
        return self

    def predict_proba(self, X):
        nearness = 1 / (1 + (abs(np.asarray(X)[:, None] - self.centres_) ** POWER).sum(axis=2))
        return nearness / nearness.sum(axis=1, keepdims=True)

    def predict(self, X):
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


def passing_text_through():
    columns = make_column_transformer((StandardScaler(), ["size"]), remainder="passthrough")
    return make_pipeline(columns, LogisticRegression())


def two_forests():
    forests = [(name, RandomForestClassifier(3)) for name in "ab"]
    return VotingClassifier(forests, voting="soft")


def draw(rng, shift=1.0):
    y = 1 + np.arange(80) % 2
    X = pd.DataFrame({"size": rng.normal(shift * y), "zip": rng.choice(["01", "02", "03"], 80)})
    return X.mask(rng.random(X.shape) < 0.1), y


def brier(y_true, y_prob):
    return np.mean((y_prob - (y_true == y_true.max())) ** 2)


def frame():
    X, y = draw(np.random.default_rng(0))
    return X.assign(day=pd.to_datetime("2024-01-01") + pd.to_timedelta(np.arange(80) % 3, "D")), y


def numbers(code=None):
    y = 1 + np.arange(120) % 2
    X = np.random.default_rng(0).normal(size=(120, 2)) + 2 * y[:, None]
    if code:
        X[:8, 0] = code
    return X, y


def arguments(name):
    """Those of Study, for each folder that was run from Python."""
    return {
        "objects": {
            "data": {
                "frame": frame(),
                "drawn": draw,
                "file": Path(__file__).with_name("table.csv"),
            },
            "methods": {"medians": Medians(), "vote": two_forests(), "PLR": "PLR"},
            "grid": {"medians__jitter": [0.1, 0.5]},
            "metrics": [brier, f1_score],
        },
        "wrong-metric": {
            "data": numbers(),
            "methods": ["naive-bayes"],
            "metrics": [average_precision_score, brier],
        },
        "codes": {
            "data": {"coded": numbers(-9999), "clean": numbers()},
            "methods": ["PLR", "FANS"],
            "grid": {"L": [1]},
        },
    }[name]
