"""Tells which of a search's choices lie at an edge of its space, beyond which it could not look."""

from collections.abc import Collection
from numbers import Real
from typing import Any

from .searches import Search

_OUTER_SHARE = 0.1  # of a range, at each end
_UNORDERED = ("random_state", "random_seed", "seed", "n_jobs")
# The boosters declare no bounds. Zero is one for every parameter.
_BOOSTERS_BOUNDS = {
    1: (
        *("subsample", "bagging_fraction", "feature_fraction", "rsm"),
        *("colsample_bytree", "colsample_bylevel", "colsample_bynode"),
        *("depth", "max_depth", "min_child_samples", "min_data_in_leaf"),
    ),
    2: ("num_leaves",),
}


def edges_of(search: Search) -> dict[str, str]:
    """Say "lower" or "upper" for each parameter that a fitted search chose at that edge."""
    edges = {}
    for name, value in search.chosen.items():
        if not _is_number(value) or name.rpartition("__")[2] in _UNORDERED:
            continue
        ends = _ends_near(value, [space[name] for space in search.spaces if name in space])
        for side, end in ends.items():
            if end not in _natural_bounds(search, name) and not _is_tied(search, name):
                edges[name] = side
    return edges


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _ends_near(value: float, choices: list[Any]) -> dict[str, float]:
    """Give the end at which a value lies in all of some lists or distributions, by its side."""
    sides = [_sides_near(value, values) for values in choices]
    if not sides:
        return {}
    return {side: end for side, end in sides[0].items() if all(side in other for other in sides)}


def _sides_near(value: float, choices: Any) -> dict[str, float]:
    if hasattr(choices, "support"):
        low, high = choices.support()
        if isinstance(value, int) and high - low < 2:
            return {}
        is_low = value <= low or choices.cdf(value) <= _OUTER_SHARE
        is_high = value >= high or choices.cdf(value) > 1 - _OUTER_SHARE
    elif not isinstance(choices, Collection):  # another distribution, whose ends are not known
        return {}
    else:
        numbers = set(filter(_is_number, choices))
        if len(numbers) < 3:
            return {}
        low = min(numbers)
        high = max(numbers)
        is_unlimited = low == -1 or any(choice is None for choice in choices)
        is_low = value <= low
        is_high = value >= high and not is_unlimited
    if is_low:
        return {"lower": low}
    return {"upper": high} if is_high else {}


def _natural_bounds(search: Search, name: str) -> set[float]:
    """Give the values beyond which a parameter cannot go."""
    path, _, short_name = name.rpartition("__")
    bounds = {0, -1, float("inf"), float("-inf")}  # -1 stands for no limit
    bounds |= {bound for bound, names in _BOOSTERS_BOUNDS.items() if short_name in names}
    model = search.estimator if search.best_model is None else search.best_model
    owner = model.get_params().get(path, model)
    owner = getattr(owner, "wrapped", owner)
    for constraint in getattr(owner, "_parameter_constraints", {}).get(short_name, ()):
        bounds |= {getattr(constraint, "left", 0), getattr(constraint, "right", 0)}
    return bounds


def _is_tied(search: Search, name: str) -> bool:
    """Say whether another value scored just as well, so that the order of the candidates chose."""
    trials = search.trials()
    best = {trial.score for trial in trials if trial.is_chosen}
    values = [trial.parameters.get(name) for trial in trials if trial.score in best]
    return any(value != search.chosen[name] for value in values)
