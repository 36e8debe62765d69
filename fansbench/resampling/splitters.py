"""Gets the splits of a scikit-learn splitter, checks them, and recognises their scheme."""

import copy
from typing import Any

import numpy as np
from sklearn.model_selection import PredefinedSplit

from ..catch_warnings import caught_warnings
from ..data.splits import Rows, Splits, other_rows, shared_groups
from ..data.table import Table
from ..data.time_order import check_time_order
from ..errors import InputError, describe_error
from ..randomness import seeded_globally
from .schemes import recognise_scheme
from .schemes.base import SplitPattern

# Training rows and test rows. None stands for all other rows in their order, to save memory.
Pair = tuple[Rows | None, Rows]


def is_users_splitter(cv: Any) -> bool:
    return not (isinstance(cv, int | None) or type(cv).__module__.startswith("sklearn."))


def from_splitter(cv: Any, table: Table, seed: int) -> Splits:
    """Make the splits that `cross_validate` would get, with `seed` if `cv` has none."""
    name = type(cv).__name__
    n_rows = len(table.y)
    splitter = copy.deepcopy(cv)
    reshuffles = _seed_splitter(splitter, table, seed)
    splitter = _for_labelled_rows(splitter, table)
    pairs = _checked_pairs(splitter, name, table, seed)
    if _trains_on_earlier_rows(pairs, n_rows):
        check_time_order(table, name)
    pattern = SplitPattern(
        splitter,
        n_splits=len(pairs),
        is_partition=_is_partition(pairs, n_rows),
        tests_single_rows=len(pairs) == n_rows and all(len(test) == 1 for _, test in pairs),
        reshuffles=reshuffles,
    )
    return Splits(recognise_scheme(pattern).name, n_rows, pairs)


def _seed_splitter(splitter: Any, table: Table, seed: int) -> bool:
    """Seed a splitter that shuffles without a seed. Say whether repetitions then differ."""
    shuffles = hasattr(splitter, "random_state") and getattr(splitter, "shuffle", True)
    if not shuffles or splitter.random_state is not None:
        return False
    has_one_group_to_a_fold = (
        table.groups is not None
        and getattr(splitter, "n_splits", 0) == table.count_units()
        and not hasattr(splitter, "test_size")
    )
    # A new seed would only renumber such folds.
    splitter.random_state = 0 if has_one_group_to_a_fold else seed
    return not has_one_group_to_a_fold


def _for_labelled_rows(splitter: Any, table: Table) -> Any:
    """Shift the positions that the user wrote down, since rows without a class are dropped."""
    n_rows = len(table.y)
    listed = getattr(splitter, "test_fold", table.y)
    if table.unlabelled and len(listed) == n_rows + table.unlabelled:
        return PredefinedSplit(listed[table.row_ids])
    if len(listed) != n_rows:
        raise InputError(f"PredefinedSplit lists {len(listed):,} rows, not the {n_rows:,} here.")
    if table.unlabelled and isinstance(getattr(splitter, "cv", None), list):
        raise InputError(
            f"cv lists positions, but {table.unlabelled:,} row(s) without a class are dropped, "
            "which moves the others. Remove those rows first, or give a PredefinedSplit."
        )
    return splitter


def _checked_pairs(splitter: Any, name: str, table: Table, seed: int) -> list[Pair]:
    X = table.values  # scikit-learn's splitters only count its rows
    if is_users_splitter(splitter):
        X = _as_given(table)
    pairs = []
    try:
        with seeded_globally(seed), caught_warnings():
            splits = splitter.split(X, table.y.copy(), copy.copy(table.groups))
            for fold, (train, test) in enumerate(splits):
                pairs.append(_checked_pair(train, test, table, name, fold))
    except InputError:
        raise
    except Exception as error:  # from the splitter
        message = f"{name} cannot split the data. {describe_error(error).rstrip('.')}."
        if table.groups is None and _asks_for_groups(splitter):
            message += " Give the data its groups."
        raise InputError(message) from error
    if not pairs:
        raise InputError(f"{name} gives no split.")
    return pairs


def _as_given(table: Table) -> Any:
    """Copy the features, in the container that the user has them in."""
    if table.original is not None:
        return copy.deepcopy(table.original)
    return copy.deepcopy(table.values if table.origin == "array" else table.frame())


def _asks_for_groups(splitter: Any) -> bool:
    if not hasattr(splitter, "get_metadata_routing"):
        return False
    return bool(splitter.get_metadata_routing().consumes("split", ["groups"]))


def _checked_pair(train: Any, test: Any, table: Table, name: str, fold: int) -> Pair:
    all_rows = np.arange(len(table.y))
    # Indexing turns masks and negative positions into plain positions.
    train = all_rows[np.asarray(train)] if len(train) else train
    test = all_rows[np.asarray(test)] if len(test) else test
    if not (len(train) and len(test)):
        raise InputError(f"In fold {fold}, {name} leaves no row to train on, or none to test.")
    n_shared = np.isin(test, train).sum()
    if n_shared:
        raise InputError(
            f"In fold {fold}, the training and test rows of {name} overlap: {n_shared:,} row(s) "
            "are both trained on and tested."
        )
    divided = [] if table.groups is None else shared_groups(table.groups, train, test)
    if divided:
        raise InputError(
            f"In fold {fold}, {name} puts the group {divided[0]!r} on both sides. Give cv a "
            "number, or a splitter that heeds groups, such as GroupKFold."
        )
    if np.array_equal(train, other_rows(test, len(all_rows))):
        return None, test
    return train, test


def _trains_on_earlier_rows(pairs: list[Pair], n_rows: int) -> bool:
    """Say whether each of several splits tests only rows that follow its training rows."""
    for train, test in pairs:
        training_rows = other_rows(test, n_rows) if train is None else train
        if training_rows.max() >= test.min():
            return False
    return len(pairs) > 1


def _is_partition(pairs: list[Pair], n_rows: int) -> bool:
    uses_all_rows = all(train is None or len(train) + len(test) == n_rows for train, test in pairs)
    tested = np.concatenate([test for _, test in pairs])
    if not uses_all_rows or len(tested) % n_rows:
        return False
    by_pass = tested.reshape(-1, n_rows)
    return bool((np.sort(by_pass) == np.arange(n_rows)).all())
