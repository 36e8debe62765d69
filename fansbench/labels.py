"""Names methods, grid values and coordinates, in studies and in results alike."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from numbers import Integral, Real
from pathlib import PurePath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import InputError, unknown

# A grid value as a run folder stores it.
Label = bool | int | float | str

FANS_FAMILY = ("FANS", "FANS2", "AODE-FANS", "AODE-FANS2")
PAPER_METHODS = ("PLR", *FANS_FAMILY)
VARIABLES = ("accuracy", "balanced_accuracy", "log_loss", "seconds", "n_selected")
TIMES = ("fit_seconds", "predict_seconds", "wall_seconds")
FOLD = "fold"
SCENARIO = "scenario"  # the dimension of named scenarios, and else an ordinary grid name
SCHEME = "split_scheme"
CHOSEN = "chosen_parameters"
TIMED_ON = "timed_on"  # each cell's CPU type, where they are not all the same
SPLIT_ID = "split_id"  # equal where methods had the same rows
RESAMPLED = "from_one_table"  # true where each repetition draws its rows from one table
COPIED = "from_copied_rows"  # true where test rows are copies of other rows
MAJORITY = "majority"  # the method that predicts the training shares, and its scores' attribute
NEEDS = "tests_need"  # an attribute that names coordinates, so that a dropped one is missed
DICT_KEYS = "dict_keys"  # an attribute: for each variable from a metric's dict, that metric
# Not for grid names or metrics: they are xarray's keywords for `.sel`, or already in the Dataset.
RESERVED = (
    *("method", "tolerance", "drop", "indexers"),
    *("classifier", "dataset", "repetition", "status", "fixed_data", "test_share"),
    *(FOLD, SCHEME, CHOSEN, TIMED_ON, SPLIT_ID, RESAMPLED, COPIED),
    *VARIABLES,
    *TIMES,
)
_MOST_LISTED = 12
_BOUNDED_BY_ONE = re.compile(
    r"((balanced_|top_k_)?accuracy|f1|fbeta|precision|recall|jaccard|(roc_)?auc|average_precision"
    r"|matthews_corrcoef|cohen_kappa|d2_\w+)(_(score|macro|micro|weighted|ovr|ovo))*",
    re.IGNORECASE,
)


def dimensions(
    methods: Iterable[str],
    data: Iterable[str],
    grid: Mapping[str, list[Label]],
    repetitions: int,
    folds: int,
) -> dict[str, list[Any]]:
    """Give the labels along each dimension of the results. A lone data set has the label ""."""
    found: dict[str, list[Any]] = {"classifier": list(methods)}
    datasets = list(data)
    if "" not in datasets:
        found["dataset"] = datasets
    found.update(grid)
    found["repetition"] = list(range(repetitions))
    if folds:
        found[FOLD] = list(range(folds))
    return found


def is_storable(text: str) -> bool:
    """Say whether netCDF can hold a label. A file name that is no UTF-8 has surrogates."""
    return not re.search(r"[\x00\ud800-\udfff]", text)


def is_storable_name(name: str) -> bool:
    """Say whether netCDF can hold a variable or a dimension of this name."""
    return is_storable(name) and bool(re.fullmatch(r"(?!\.$|_nc4_)[^/\x00-\x1f]+", name))


def to_label(value: Any) -> Label:
    """Turn a grid value into a number, a truth value or text, the same in every process."""
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, Real) and math.isfinite(value):
        return float(value)
    if isinstance(value, str | PurePath):
        return str(value)
    return getattr(value, "__name__", None) or re.sub(r" at 0x\w+|\n *", "", _sorted_repr(value))


def _sorted_repr(value: Any) -> str:
    """Give a repr with sorted sets. Only numbers have the same order in every process."""
    text = repr(value)
    if "{" not in text:
        return text
    for members in _sets_in(value, set()):
        if not all(isinstance(member, Real) for member in members):
            as_found = ", ".join(map(repr, members))
            in_order = ", ".join(sorted(map(_sorted_repr, members)))
            text = text.replace(f"{{{as_found}}}", f"{{{in_order}}}")
    return text


def _sets_in(value: Any, seen: set[int]) -> Iterator[set[Any] | frozenset[Any]]:
    if isinstance(value, set | frozenset):
        yield value
    elif id(value) not in seen:
        seen.add(id(value))
        for part in _parts_of(value):
            yield from _sets_in(part, seen)


def _parts_of(value: Any) -> Iterable[Any]:
    if isinstance(value, list | tuple):
        return value
    members = value if isinstance(value, dict) else getattr(value, "__dict__", {})
    slots = [getattr(value, name, None) for name in getattr(type(value), "__slots__", ())]
    return [*members, *members.values(), *slots]


def direction_of(metric: str) -> bool | None:
    """Tell from the name of one of our variables or scikit-learn's metrics if higher is better."""
    is_loss = re.fullmatch(r"(?!neg_|d2_|signed_)(\w+_)?(loss|error)|brier_score", metric)
    if is_loss or is_time(metric) or metric in ("excess_risk", "false_positives"):
        return False
    is_score = re.fullmatch(
        r"(balanced_|top_k_)?accuracy|(f1|precision|recall|jaccard|roc_auc)(_\w+)?|neg_\w+|\w+_score"
        r"|average_precision|matthews_corrcoef|positive_likelihood_ratio|true_positives",
        metric,
    )
    return True if is_score else None


def is_bounded_by_one(metric: str) -> bool:
    """Tell from a metric's name whether its perfect score is 1."""
    return bool(_BOUNDED_BY_ONE.fullmatch(metric))


def is_mean_loss(metric: str) -> bool:
    """Tell from a metric's name whether it is a mean of the rows' losses in probability."""
    return bool(re.fullmatch(r"(neg_)?(log_loss|brier_score\w*)|tabarena_error", metric))


def is_in_percent(values: Any, metric: str) -> Any:
    """Find the values that are too large for a score whose perfect value is 1."""
    return (values > 1.001) & is_bounded_by_one(metric)


def plain_spelling(name: str) -> str:
    """Give one key for a name in any letter case, with or without the O of One-vs-One."""
    key = name.strip().upper()
    return key[1:] if key.startswith("O") and key[1:] in FANS_FAMILY else key


def find_method(name: str, labels: Iterable[str]) -> str:
    """Find the label of a method, which may be typed in another letter case."""
    labels = [str(label) for label in labels]
    if name in labels:
        return name
    matches = [label for label in labels if plain_spelling(label) == plain_spelling(str(name))]
    if len(matches) != 1:
        raise unknown("method", name, labels)
    return matches[0]


def find_value(dimension: str, wanted: Any, labels: Sequence[Any]) -> int:
    """Find the position of a value, which may be typed as text, along a dimension."""
    if dimension == "classifier":
        return list(labels).index(find_method(wanted, labels))
    for key in (str, _number_or_text):  # the exact spelling first
        keys = [key(str(label)) for label in labels]
        if key(str(wanted)) in keys:
            return keys.index(key(str(wanted)))
    raise unknown(f"value of {dimension}", wanted, labels)


def with_scenario_named(
    point: Mapping[str, Any], scenarios: Mapping[str, Mapping[str, Label]]
) -> dict[str, Any]:
    """Replace a point's values of scenarios' parameters by the one scenario that has them."""
    parameters = {name for values in scenarios.values() for name in values}
    wanted = {name: value for name, value in point.items() if name in parameters}
    if not wanted:
        return dict(point)
    matches = list(scenarios)
    if SCENARIO in point:
        matches = [matches[find_value(SCENARIO, point[SCENARIO], matches)]]
    for name, value in wanted.items():
        labels = list(dict.fromkeys(known[name] for known in scenarios.values() if name in known))
        label = labels[find_value(name, value, labels)]
        matches = [match for match in matches if scenarios[match].get(name) == label]
    if not matches:
        given = {name: value for name, value in point.items() if name in (SCENARIO, *wanted)}
        raise InputError(f"No scenario has {describe_point(given)}.")
    if len(matches) > 1:
        raise InputError(
            f"Several scenarios have {describe_point(wanted)}, so also give: {SCENARIO}. "
            f"It is one of {joined(matches, 'or')}."
        )
    others = {name: value for name, value in point.items() if name not in wanted}
    return others | {SCENARIO: matches[0]}


def find_class(classes: NDArray[Any], wanted: Any) -> Any:
    """Find a class, which may be typed as text. The default is the second."""
    labels = classes.tolist()
    if wanted is None:
        return labels[1]
    if wanted in labels:
        return labels[labels.index(wanted)]
    return labels[find_value("the target", wanted, labels)]


def _number_or_text(text: str) -> float | str:
    try:
        return float(text) if math.isfinite(float(text)) else text.casefold()
    except ValueError:
        return text.casefold()


def is_time(variable: str) -> bool:
    """Say whether a variable of the results is a duration."""
    return variable == "seconds" or variable in TIMES


def describe_point(at: dict[str, Any]) -> str:
    return ", ".join(f"{name}={value}" for name, value in at.items())


def list_some(names: Sequence[Any]) -> str:
    """List the first few names, and count the others."""
    listed = ", ".join(map(str, names[:_MOST_LISTED]))
    if len(names) > _MOST_LISTED:
        return f"{listed} and {len(names) - _MOST_LISTED} more"
    return listed


def joined(names: Sequence[Any], conjunction: str = "and") -> str:
    """Join names as in "a, b and c"."""
    *others, last = map(str, names)
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def counted(count: int, noun: str, plural: str = "") -> str:
    """Write a number with its noun, as in "1 win" and "2 wins"."""
    if count != 1:
        noun = plural or f"{noun}s"
    return f"{count:,} {noun}"


def list_counts(labels: Iterable[Any], counts: Iterable[Any]) -> str:
    return list_some([f"{label} ({count:,})" for label, count in zip(labels, counts, strict=True)])
