"""Chooses a method's input: the least changed form of a table that it can take."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector
from sklearn.frozen import FrozenEstimator
from sklearn.utils import get_tags

from ...catch_warnings import caught_warnings
from ...column_types import as_pandas
from ...data.encoding import (
    FORMS_WITH_MISSING,
    FORMS_WITH_TEXT,
    Input,
    Sample,
    check_can_be_dense,
    sample,
)
from ...data.splits import Split
from ...data.table import Table
from ...errors import InputError
from ..structure import column_choices, components, has_own_code, is_foreign, parameters_of
from .abilities import is_unknown_step, refusal
from .columns import (
    MISSING,
    SPARSE,
    TEXT,
    Column,
    columns_in_form,
    contents_of,
    is_all_numbers,
    raw_columns,
)


class InputChoice(NamedTuple):
    """The input that a method gets from a table."""

    input: Input
    reason: str = ""  # why the form is not raw


class InputRule:
    """The rule for one method. `requested` is "auto", or the form that the user named."""

    def __init__(self, estimator: Any, requested: str) -> None:
        self._estimator = estimator
        self._requested = requested
        parts = list(components(estimator))
        choices = column_choices(estimator)
        declared = _declared_columns(parts)
        self._picks_positions = any(map(_is_positional, choices))
        self._picks_columns = bool(choices or declared)
        self._picks_names = not all(map(_is_positional, choices + declared))
        self._picks_names |= any(map(_was_fitted_to_names, parts))
        self._wants_strings = any(map(is_unknown_step, parts)) or any(map(_picks_strings, choices))
        self.is_pairwise = _is_pairwise(estimator)
        self._has_own_code = has_own_code(estimator)
        self._needs_pandas = any(isinstance(choice, make_column_selector) for choice in choices)
        self._needs_pandas |= any(hasattr(part, "fit_resample") for part in parts)

    def choose(self, table: Table) -> InputChoice:
        """Choose the form of a table, and whether it comes as a DataFrame."""
        is_file = table.origin == "file"
        strings = is_file and self._wants_strings and bool(table.categories or table.dates)
        form, reason = self._choose_form(table, strings)
        self._check(table, form)
        strings = strings and form in FORMS_WITH_TEXT
        if self._picks_names:
            frame = True
        elif is_file:
            has_types = strings or (form in FORMS_WITH_TEXT and bool(table.categories))
            frame = has_types or self._picks_columns or self._requested == "raw"
        else:
            frame = table.origin == "frame"
        return InputChoice(Input(form, frame, strings), reason)

    def sample(self, features: Any, table: Table, split: Split, input: Input) -> Sample:
        """Cut the method's rows from the table, which `features` holds in the chosen form."""
        rows = sample(features, table, split, self.is_pairwise)
        if self._needs_pandas and not self._has_own_code:
            rows = rows._replace(X_train=as_pandas(rows.X_train), X_test=as_pandas(rows.X_test))
        if not isinstance(rows.X_train, pd.DataFrame):
            return rows
        if table.origin != "frame" or input.form != "raw":
            # We made this frame, so its rows count from 0, as those of an array do.
            rows.X_train.index = pd.RangeIndex(len(split.train))
            rows.X_test.index = pd.RangeIndex(len(split.test))
        elif self._has_own_code and table.y_index is not None:
            # pandas aligns y with X by the index, so y must be the Series that it was.
            y = pd.Series(table.y, table.y_index, name=table.target)
            rows = rows._replace(y_train=y.iloc[split.train], y_test=y.iloc[split.test])
        return rows

    def columns_to_fill(self, table: Table, input: Input) -> list[int]:
        """List the columns in which the method could not take a missing value of further rows."""
        positions = list(range(len(table.names)))
        if input.form not in FORMS_WITH_MISSING:
            return positions
        if self._requested != "auto" or not positions:
            return []
        raw = raw_columns(table, input.strings)

        def refuses_missing(which: list[int]) -> bool:
            columns = list(raw)
            for j in which:
                columns[j] = raw[j]._replace(holds=raw[j].holds | {MISSING})
            return bool(refusal(self._estimator, columns_in_form(columns, table, input.form)))

        if refuses_missing([]) or not refuses_missing(positions):
            return []
        return [j for j in positions if not self._picks_columns or refuses_missing([j])]

    def _choose_form(self, table: Table, strings: bool) -> tuple[str, str]:
        """Give the first form that no step refuses, and the reason why raw is refused."""
        if self._requested != "auto":
            return self._requested, ""
        if is_all_numbers(table):
            return "raw", ""
        raw = raw_columns(table, strings)
        reason = refusal(self._estimator, raw)
        if not reason:
            return "raw", ""
        for form in _other_forms(raw):
            if not refusal(self._estimator, columns_in_form(raw, table, form)):
                return form, reason
        return "raw", ""  # no form helps, so the cell shows the error that scikit-learn would

    def _check(self, table: Table, form: str) -> None:
        if form == "raw":
            return
        if table.origin == "objects":
            raise InputError("Only a table can be encoded, and X is none.")
        if table.origin == "sparse":
            check_can_be_dense(table)
        if table.categories and form not in FORMS_WITH_TEXT and self._picks_positions:
            raise InputError(
                "The method picks columns by position, but its text columns are encoded as "
                "indicators, which moves the positions. Pick columns by name, or give it "
                'input="raw".'
            )


def _other_forms(raw: list[Column]) -> list[str]:
    """List the forms after raw that make sense for these columns."""
    forms = [] if SPARSE in contents_of(raw) else ["undated", "filled"]
    if any(MISSING in column.holds and TEXT not in column.holds for column in raw):
        forms.append("gaps")
    return [*forms, "encoded"]


def _declared_columns(parts: list[Any]) -> list[Any]:
    """Give the lists of columns that boosters or samplers are told to take as categories."""
    declared = []
    for parameters in map(parameters_of, parts):
        declared += [parameters.get("cat_features"), parameters.get("categorical_features")]
    return [columns for columns in declared if isinstance(columns, list | tuple)]


def _is_positional(choice: Any) -> bool:
    if isinstance(choice, slice):
        choice = [choice.start or 0, choice.stop or 0]
    return np.asarray(choice).dtype.kind in "ib"


def _was_fitted_to_names(estimator: Any) -> bool:
    return isinstance(estimator, FrozenEstimator) and hasattr(estimator, "feature_names_in_")


def _is_pairwise(estimator: Any) -> bool:
    try:
        return bool(get_tags(estimator).input_tags.pairwise)
    except (AttributeError, TypeError):  # it, or a part of it, does not derive from BaseEstimator
        return False


def _picks_strings(choice: Any) -> bool:
    """Say whether a selector may look for strings or datetimes, and so miss a file's columns."""
    if not isinstance(choice, make_column_selector):
        return callable(choice) and is_foreign(choice)
    text = pd.Series(["a"], dtype=object)
    examples = {
        "object": text,
        "str": text.astype(str),
        "date": pd.Timestamp(0),
        "category": text.astype("category"),
        "number": 1.0,
    }
    by_type = make_column_selector(
        dtype_include=choice.dtype_include, dtype_exclude=choice.dtype_exclude
    )
    with caught_warnings():
        picked = by_type(pd.DataFrame(examples))
    # A selector that tells some type from numbers, and yet not categories, wants other types.
    like_numbers = {name for name in examples if (name in picked) == ("number" in picked)}
    return "category" in like_numbers and len(like_numbers) < len(examples)
