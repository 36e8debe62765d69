"""Chooses a method's input: the least changed form of a data set that it can take."""

from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import Any, NamedTuple

import joblib
import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector

from ..data.encoding import FORMS, KEEPS_GAPS, KEEPS_TEXT, Input, features_of, sample
from ..data.splits import Rows, Split
from ..data.table import Table
from ..errors import InputError, describe_error
from ..randomness import seeded_globally
from ..supervision import supervised
from ..warning_net import caught_warnings
from .abilities import DATES, GAPS, TEXT, Trial, claims, has_own_code, is_foreign, try_out
from .boosters import Adapter, unfitted_copy
from .seeding import SEEDING_REVISION, seed_parameters
from .structure import column_choices, components

_TRIAL_ROWS, _TRIAL_ROWS_A_CLASS = 300, 10
_TYPES = "types other than float64"


class Choice(NamedTuple):
    input: Input
    obstacle: str = ""  # why a method that claims to take the raw table does not get it


def choose_input(
    requested: str, variants: Sequence[Any], tables: Sequence[Table], drawn: bool
) -> Choice:
    """For a method's unlike variants and a data set's unlike tables. `drawn` ones may gain gaps."""
    claimed = set().union(*map(claims, variants))
    if drawn and GAPS in claimed:
        tables = [_with_a_gap(table) for table in tables]
    contents = set().union(*map(contents_of, tables))
    by_name = tables[0].origin == "frame" or any(map(_names_columns, variants))
    strings = any(_picks_strings(each) for variant in variants for each in column_choices(variant))

    def input_in(form: str) -> Input:
        typed = form in KEEPS_TEXT and bool(contents & {TEXT, DATES})
        named = requested == "raw" and tables[0].origin == "file"
        input = Input(form, by_name or typed or named, strings and typed)
        if typed and TEXT in contents and not strings:
            cases = product(filter(has_own_code, variants), tables)
            return input._replace(strings=any(_needs_strings(v, t, input) for v, t in cases))
        return input

    if requested != "auto":
        return Choice(input_in(requested))
    candidates = [input_in(form) for form in _forms_to_try(claimed, contents)]
    if drawn and by_name and any(is_foreign(each) for v in variants for each in components(v)):
        # Code written for arrays keeps working on a data function's DataFrames.
        candidates += [
            each._replace(frame=False) for each in candidates if each.form not in KEEPS_TEXT
        ]
    if len(candidates) == 1 or not (contents or candidates[0].frame != candidates[-1].frame):
        return Choice(candidates[0])
    return _by_trial(candidates, variants, tables)


def contents_of(table: Table) -> set[str]:
    has = {GAPS: np.isnan(table.values).any(), TEXT: table.categories, DATES: table.dates}
    return {kind for kind, found in (has | {_TYPES: table.given is not None}).items() if found}


def _forms_to_try(claimed: set[str], contents: set[str]) -> Iterator[str]:
    for form in FORMS if claimed else ["encoded"]:
        kept = {TEXT} if form in KEEPS_TEXT else set()
        kept |= {GAPS} if form in KEEPS_GAPS else set()
        kept |= {DATES} if form in ("raw", "filled") else set()
        distinct = {
            "undated": DATES in contents,
            "filled": contents > {GAPS},
            "gaps": contents > {GAPS},
        }
        if kept & contents <= claimed and distinct.get(form, True):
            yield form


def _by_trial(candidates: list[Input], variants: Sequence[Any], tables: Sequence[Table]) -> Choice:
    """The first that the most variants take. If none takes any, the cells show the user why."""
    choosers: list[Callable[[Table], Rows]] = [_some_rows, lambda table: np.arange(len(table.y))]
    for choose_rows in choosers:  # a few rows are quick, but too few for some methods
        errors: dict[Input, list[str]] = {}
        for input in candidates:
            trials = (_trial(v, t, choose_rows(t), input) for v in variants for t in tables)
            errors[input] = [each for each in trials if isinstance(each, str)]
            if not errors[input]:
                break
        best = min(errors, key=lambda input: len(errors[input]))
        if len(errors[best]) < len(variants) * len(tables):
            first = candidates[0]
            return Choice(best, errors[first][0] if best.form != first.form else "")
    return Choice(candidates[0])


def _needs_strings(variant: Any, table: Table, input: Input) -> bool:
    """Code that finds text by the type of strings would skip categories without a word."""
    inputs = input, input._replace(strings=True)
    categories, strings = (_trial(variant, table, _some_rows(table), each) for each in inputs)
    if isinstance(categories, str) or isinstance(strings, str):
        return isinstance(strings, Trial)
    as_given = table.origin == "frame" and strings.answers != categories.answers
    return as_given or strings.columns > categories.columns


def _trial(variant: Any, table: Table, rows: Rows, input: Input) -> Trial | str:
    """Gives the error, if there is one."""
    try:
        if has_own_code(variant):
            what = f"a trial of {type(variant).__name__} on a few rows"
            return supervised(what, _try, variant, table, rows, input)
        return _try(variant, table, rows, input)
    except (Exception, SystemExit) as error:  # from the user's code
        return " ".join(describe_error(error).split())[:150]


def _try(variant: Any, table: Table, rows: Rows, input: Input) -> Trial:
    with caught_warnings(), seeded_globally(0), joblib.parallel_config(backend="sequential"):
        seeds = dict.fromkeys(seed_parameters(variant, (), SEEDING_REVISION), 0)
        estimator = unfitted_copy(variant).set_params(**seeds)
        check_positions(column_choices(estimator), table, input)
        some = sample(features_of(table, rows, input), table.y, Split(rows, rows[:1]))
        return try_out(estimator, *Adapter(estimator)(estimator, some)[:2])


def check_positions(choices: list[Any], table: Table, input: Input) -> None:
    def is_positional(columns: Any) -> bool:
        ends = [columns.start or 0, columns.stop or 0] if isinstance(columns, slice) else columns
        return np.asarray(ends).dtype.kind in "ib"

    if table.categories and input.form not in KEEPS_TEXT and any(map(is_positional, choices)):
        raise InputError(
            "The method picks columns by position, but its text columns are encoded as "
            'indicators, which moves the positions. Pick columns by name, or give it input="raw".'
        )


def _some_rows(table: Table) -> Rows:
    """With every class, and a gap and a value of each column that has them."""
    order, gaps = np.random.default_rng(0).permutation(len(table.y)), np.isnan(table.values)
    by_class = (order[table.y[order] == each][:_TRIAL_ROWS_A_CLASS] for each in np.unique(table.y))
    chosen = [order[:_TRIAL_ROWS], gaps.argmax(axis=0), gaps.argmin(axis=0), *by_class]
    return np.asarray(order[np.isin(order, np.concatenate(chosen))])


def _with_a_gap(table: Table) -> Table:
    """A gap in the first row of each column of floats, as a later repetition may have one."""
    if np.isnan(table.values).any():
        return table
    values, given = table.values.copy(), None if table.given is None else table.given.copy()
    kinds = "f" * values.shape[1] if given is None else [d.kind for d in pd.DataFrame(given).dtypes]
    floats = [j for j, kind in enumerate(kinds) if kind == "f" and j not in table.categories]
    values[0, floats] = np.nan
    if given is not None and floats:
        getattr(given, "iloc", given)[0, floats] = np.nan
    return table._replace(values=values, given=given)


def _names_columns(estimator: Any) -> bool:
    parameters = (each.get_params(deep=False) for each in components(estimator))
    lists = (each.get("cat_features", each.get("categorical_features")) for each in parameters)
    return bool(column_choices(estimator)) or any(isinstance(each, list | tuple) for each in lists)


def _picks_strings(choice: Any) -> bool:
    """Whether a selector finds text by the type of strings, and so would miss categories."""
    if not isinstance(choice, make_column_selector):
        return False
    text = pd.Series(["a"], dtype=object)
    examples = {
        "object": text,
        "str": text.astype(str),
        "category": text.astype("category"),
        "number": 1.0,
    }
    by_type = make_column_selector(
        dtype_include=choice.dtype_include, dtype_exclude=choice.dtype_exclude
    )
    with caught_warnings():
        picked = by_type(pd.DataFrame(examples))
    like_numbers = {name for name in examples if (name in picked) == ("number" in picked)}
    return "category" in like_numbers and len(like_numbers) < len(examples)
