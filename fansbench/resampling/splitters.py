"""The splits of a scikit-learn splitter, checked, and the scheme that they amount to."""

import copy
from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.model_selection import PredefinedSplit

from ..catch_warnings import caught_warnings
from ..data.splits import Rows, Splits, other_rows, shared_groups
from ..data.table import Table
from ..data.time_order import check_time_order
from ..errors import InputError, describe_error
from ..randomness import seeded_globally
from . import schemes


def from_splitter(given: Any, table: Table, seed: int) -> Splits:
    splitter, name, rows = copy.deepcopy(given), type(given).__name__, len(table.y)
    is_random = hasattr(splitter, "random_state") and getattr(splitter, "shuffle", True)
    if reshuffles := bool(is_random and splitter.random_state is None):
        # With one group to a fold, a new seed would only renumber the same folds.
        reshuffles = (
            table.groups is None
            or getattr(splitter, "n_splits", 0) != table.count_units()
            or hasattr(splitter, "test_size")
        )
        splitter.random_state = seed if reshuffles else 0
    splitter = _for_labelled_rows(splitter, table)
    X = table.values if table.origin == "array" else table.frame()
    X = copy.deepcopy(X if table.given is None else table.given)
    groups = copy.copy(table.groups)
    try:
        with seeded_globally(seed), caught_warnings():
            pairs = list(_checked(splitter.split(X, table.y.copy(), groups), table, name))
    except InputError:
        raise
    except Exception as error:  # from the splitter
        hint = " Give the data its groups." if groups is None and "groups" in str(error) else ""
        cause = describe_error(error).rstrip(".")
        raise InputError(f"{name} cannot split the data. {cause}.{hint}") from error
    if not pairs:
        raise InputError(f"{name} gives no split.")
    if _looks_forward(pairs, rows):
        check_time_order(table, name)
    return Splits(_scheme(splitter, pairs, rows, reshuffles), rows, pairs)


def _for_labelled_rows(splitter: Any, table: Table) -> Any:
    """Positions that the user wrote down would shift, since rows without a class are dropped."""
    rows, listed = len(table.y), getattr(splitter, "test_fold", table.y)
    if table.unlabelled and len(listed) == rows + table.unlabelled:
        return PredefinedSplit(listed[table.row_ids])
    if len(listed) != rows:
        raise InputError(f"PredefinedSplit lists {len(listed):,} rows, not the {rows:,} here.")
    if table.unlabelled and isinstance(getattr(splitter, "cv", None), list):
        raise InputError(
            f"cv lists positions, but {table.unlabelled:,} row(s) without a class are dropped, "
            "which moves the others. Remove those rows first, or give a PredefinedSplit."
        )
    return splitter


def _checked(pairs: Iterable[Any], table: Table, name: str) -> Iterable[tuple[Rows | None, Rows]]:
    rows = len(table.y)
    for fold, sides in enumerate(pairs):
        train, test = (np.arange(rows)[np.asarray(side)] if len(side) else side for side in sides)
        if not (len(train) and len(test)):
            raise InputError(f"In fold {fold}, {name} leaves no row to train on, or none to test.")
        if len(both := test[np.isin(test, train)]):
            raise InputError(
                f"In fold {fold}, the sides of {name} overlap: {len(both):,} row(s) are both "
                "trained on and tested."
            )
        if table.groups is not None and (split_up := shared_groups(table.groups, train, test)):
            raise InputError(
                f"In fold {fold}, {name} puts the group {split_up[0]!r} on both sides. Give cv a "
                "number, or a splitter that heeds groups, such as GroupKFold."
            )
        yield None if np.array_equal(train, other_rows(test, rows)) else train, test


def _looks_forward(pairs: list[tuple[Rows | None, Rows]], rows: int) -> bool:
    """Say whether each of several splits tests only rows that follow its training rows."""
    return len(pairs) > 1 and all(
        (other_rows(test, rows) if train is None else train).max() < test.min()
        for train, test in pairs
    )


def _scheme(splitter: Any, pairs: list[tuple[Rows | None, Rows]], rows: int, fresh: bool) -> str:
    """By what the splits are, since a user's splitter may be anything."""
    tested = np.concatenate([test for _, test in pairs])
    uses_all = all(train is None or len(train) + len(test) == rows for train, test in pairs)
    rounds = tested.reshape(-1, rows) if len(tested) % rows == 0 else None
    if uses_all and rounds is not None and (np.sort(rounds) == np.arange(rows)).all():
        if len(pairs) == len(tested) == rows:
            return schemes.LEAVE_ONE_OUT
        return schemes.K_FOLD if fresh else schemes.SAME_K_FOLD
    if len(pairs) == 1 and not fresh:
        return schemes.TEST_SET
    if any(kind.__name__ == "BaseShuffleSplit" for kind in type(splitter).__mro__):
        return schemes.HOLD_OUT if fresh else schemes.SAME_HOLD_OUTS
    return schemes.OTHER
