"""True and false positives of variable selection."""

from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline


def selection(estimator: Any, X: Any, y: Any, truth: Any) -> dict[str, float]:
    """`truth` is the relevant features, as positions, names or a mask."""
    names = np.array(list(getattr(X, "columns", [f"x{j}" for j in range(X.shape[1])])), str)
    relevant = _relevant_features(truth, names)
    if strange := relevant - set(names):
        raise ValueError(f"truth has {min(strange)}, which is no feature of the method's input.")
    used = _used_features(estimator, names)
    if used is None or not used <= set(names):  # as after PCA
        return {"true_positives": np.nan, "false_positives": np.nan}
    return {"true_positives": len(used & relevant), "false_positives": len(used - relevant)}


def _relevant_features(truth: Any, names: Any) -> set[str]:
    if isinstance(truth, set | frozenset):
        truth = np.array(sorted(truth))
    elif is_mask(truth := np.asarray(truth), len(names)):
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
    """Zeros and ones are positions only if none repeats, and the features are more."""
    if truth.dtype.kind not in "iufb" or not np.isin(truth, (0, 1)).all():
        return False
    return bool(truth.dtype == bool or len(truth) == features or len(set(truth)) < len(truth))


def _used_features(model: Any, names: Any) -> set[str] | None:
    """Those with a weight other than zero, or None if the model shows no weights."""
    model = getattr(model, "best_estimator_", model)
    if isinstance(model, Pipeline):
        for _, step in model.steps[:-1]:
            if hasattr(step, "get_feature_names_out"):
                names = step.get_feature_names_out(names)
            elif step not in (None, "passthrough"):
                return None
        return _used_features(model[-1], names)
    if hasattr(model, "selected_terms"):
        own = getattr(model, "feature_names_in_", [f"x{j}" for j in range(len(names))])
        return set(names[np.isin(own, model.selected_terms()["feature"].tolist())])
    weights = getattr(model, "coef_", getattr(model, "feature_importances_", None))
    return None if weights is None else set(names[np.atleast_2d(weights).any(axis=0)])
