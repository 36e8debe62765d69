"""Counts the true and false positives of variable selection."""

from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline


def selection(estimator: Any, X: Any, y: Any, truth: Any) -> dict[str, float]:
    """Compare the features that a model uses with `truth`: positions, names or a mask."""
    columns = getattr(X, "columns", _default_names(X.shape[1]))
    names = np.array(list(columns), str)
    relevant = _relevant_features(truth, names)
    absent = relevant - set(names)
    if absent:
        raise ValueError(f"truth has {min(absent)}, which is no feature of the method's input.")
    used = _used_features(estimator, names)
    if used is None or not used <= set(names):  # as after PCA
        return {"true_positives": np.nan, "false_positives": np.nan}
    return {"true_positives": len(used & relevant), "false_positives": len(used - relevant)}


def _relevant_features(truth: Any, names: Any) -> set[str]:
    is_set = isinstance(truth, set | frozenset)
    truth = np.asarray(sorted(truth) if is_set else truth)
    if not is_set and is_mask(truth, len(names)):
        if len(truth) != len(names):
            raise ValueError(
                f"truth is a mask of {len(truth)} features, but the method's input has "
                f"{len(names)}. Give the features by name."
            )
        return set(names[truth.astype(bool)])
    if truth.dtype.kind not in "iu":
        return set(truth.astype(str))
    if len(set(truth)) < len(truth):
        raise ValueError("truth repeats a position. A mask has only zeros and ones.")
    return set(names[truth])


def is_mask(truth: Any, features: int) -> bool:
    """Tell a mask from positions, which never repeat and are fewer than the features."""
    if truth.dtype.kind not in "iufb" or not np.isin(truth, (0, 1)).all():
        return False
    return bool(truth.dtype == bool or len(truth) == features or len(set(truth)) < len(truth))


def _used_features(model: Any, names: Any) -> set[str] | None:
    """Name the features whose weight is not zero. Give None if the model shows no weights."""
    if isinstance(model, Pipeline):
        for _, step in model.steps[:-1]:
            if hasattr(step, "get_feature_names_out"):
                names = step.get_feature_names_out(names)
            elif step not in (None, "passthrough"):
                return None
        return _used_features(model[-1], names)
    if hasattr(model, "selected_terms"):
        names_in_model = getattr(model, "feature_names_in_", _default_names(len(names)))
        selected = model.selected_terms()["feature"].tolist()
        return set(names[np.isin(names_in_model, selected)])
    weights = getattr(model, "coef_", getattr(model, "feature_importances_", None))
    if weights is None:
        return None
    return set(names[np.atleast_2d(weights).any(axis=0)])


def _default_names(count: int) -> list[str]:
    return [f"x{j}" for j in range(count)]
