"""A user's data file, and the way from it to a table."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from ...errors import InputError, unknown, whole_number
from ..classes import check_target, unlabelled_notes
from ..sides import Side, check_same_columns, checked_groups, joined, with_sides
from ..subsets import sampled, without_rare_classes
from ..table import Table, make_table
from . import formats, openml
from .columns import DECIMAL, as_groups, check_same_spelling, convert
from .raw import Options, Raw
from .roles import Column, Roles, Wanted, find_roles, key_of, names_of, with_usable_target


@dataclass(frozen=True)
class DataFile:
    """A table on disk, with how to read it. docs/data.md says what is detected or refused.

    Parameters
    ----------
    path : str or path
        CSV, TSV, whitespace-separated text, ARFF, KEEL, libsvm, xlsx or Parquet, compressed or
        not; or ``"openml:ID"``. In a `Study` it may be a suite, whose files all get the options.
    target : str or int, optional
        The classes' column, by name in any letter case or by position from 1. By default the last.
    drop : str, int or list of these, optional
        Columns to leave out.
    keep : str, int or list of these, optional
        Columns that are features, though they look like ids.
    text : str, int or list of these, optional
        Columns whose cells are categories exactly as written.
    groups : str or int, optional
        The column of patients, sites or the like. It is no feature, and no group is ever both
        trained on and tested.
    test : str or path, optional
        A second file to test on, while all of the first is trained on. It is read with the same
        options, and its columns are matched by name.
    min_class_rows : int, optional
        Drop the classes with fewer rows.
    max_rows : int, optional
        Take a stratified sample of a larger file, the same in every study. A test file stays whole.
    sep, decimal, encoding, file_format, sheet : str, optional
        Override what is detected.
    header : int or bool, optional
        The header's row number, True for the table's first row, or False or 0 for none.
    day_first : bool, optional
        Whether 01/02/2024 is the first of February, where the dates themselves do not tell.

    Examples
    --------
    >>> from pathlib import Path
    >>> from fansbench import DataFile, Study
    >>> _ = Path("pets.csv").write_text("kind;kg\\n" + "cat;4,5\\ndog;20,5\\n" * 9)
    >>> Study(DataFile("pets.csv", target="kind"), methods=["knn"])
    <Study of pets.csv (classifier: 1, repetition: 100)>
    """

    path: str | os.PathLike[str]
    _: KW_ONLY
    target: Column | None = None
    drop: Column | Sequence[Column] = ()
    text: Column | Sequence[Column] = ()
    sep: str | None = None
    decimal: str | None = None
    header: bool | int | None = None
    encoding: str | None = None
    file_format: str | None = None
    sheet: str | None = None
    groups: Column | None = None
    test: str | os.PathLike[str] | None = None
    min_class_rows: int | None = None
    max_rows: int | None = None
    keep: Column | Sequence[Column] = ()
    day_first: bool | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"decimal must be '.' or ',', not {self.decimal!r}.")
        if self.file_format not in (None, *formats.FORMATS):
            raise unknown("file format", self.file_format, formats.FORMATS)
        if not isinstance(self.header, int | None) or (self.header or 0) < 0:
            raise InputError(f"header must be a row number, true or false, not {self.header!r}.")
        for name, least in (("min_class_rows", 1), ("max_rows", 2)):
            if getattr(self, name) is not None:
                whole_number(name, getattr(self, name), least)

    def read(self) -> tuple[pd.DataFrame, pd.Series]:
        """Read the file at `path`, without its column of groups.

        Returns
        -------
        X : DataFrame
            The features, as float64 or ``category``, with NaN for missing cells.
        y : Series
            The classes.

        Raises
        ------
        InputError
            If the file is wrong or ambiguous. The message names the row and the way out.

        Examples
        --------
        >>> from pathlib import Path
        >>> from fansbench import DataFile
        >>> _ = Path("pets.csv").write_text("kg,kind\\n" + "4.5,cat\\n?,dog\\n" * 9)
        >>> X, y = DataFile("pets.csv").read()
        >>> X["kg"].tolist()[:2], y.tolist()[:2]
        ([4.5, nan], ['cat', 'dog'])
        """
        table = read_table(replace(self, test=None))
        return table.frame(), pd.Series(table.y, name=table.target)


@contextlib.contextmanager
def _naming(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise type(error)(f"{path}: {error}") from error


def read_table(file: DataFile) -> Table:
    raw, other = _read(file, file.path), None if file.test is None else _read(file, file.test)
    with _naming(file.path):
        known = set(map(key_of, names_of(raw))) if other else set()
        further = [name for name in (names_of(other) if other else ()) if key_of(name) not in known]
        roles = find_roles(Wanted(file.target, file.groups, file.drop, file.text), raw, further)
        frame = _typed(raw, names_of(raw), roles, file.decimal)
        roles = with_usable_target(roles, frame, raw.notes, str(file.path))
        train, rare = _training_side(file, _side(frame, roles), roles, raw.notes)
        table = make_table(train.X, train.y, raw.notes)._replace(name=raw.name)
        if other is None:
            return with_sides(table, _with_groups([train])[0], None)
    has_commas = "," in (raw.decimal, frame.attrs[DECIMAL])
    if has_commas and not file.decimal:  # so that 1.300 is the same in both
        other = _read(file := replace(file, decimal=","), str(file.test))
    with _naming(str(file.test)):
        train, test = _with_groups(_test_side(raw, other, train, roles, file.decimal))
        notes = raw.notes + [f"In the test set: {each}" for each in unlabelled_notes(test.y)]
        test = test._replace(y=test.y.mask(test.y.isin(rare)))
        X, y, _ = joined(train, test)
        return with_sides(make_table(X.set_axis(y.index), y.astype("category"), notes), train, test)


def _training_side(
    file: DataFile, whole: Side, roles: Roles, notes: list[str]
) -> tuple[Side, set[Any]]:
    """With only the wanted rows labelled, and the classes that were dropped."""
    notes += unlabelled_notes(whole.y)
    if roles.by_position and whole.y.dtype != "category":
        check_target(whole.y)  # a wrong column could pass once its rare values are dropped
    check_target(kept := without_rare_classes(whole.y, file.min_class_rows, notes))
    y = sampled(kept, file.max_rows, file.min_class_rows or 1, notes)
    # As categories, so that what has passed is not judged again by a sample of it.
    return whole._replace(y=y.astype("category")), set(whole.y[kept.isna()].dropna())


def _with_groups(sides: Sequence[Side]) -> list[Side]:
    """They come as text, and get one type on all sides."""
    if sides[0].groups is None:
        return list(sides)
    by_side = {i: pd.Series(side.groups, dtype=object) for i, side in enumerate(sides)}
    groups = as_groups(pd.concat(by_side))
    return [side._replace(groups=checked_groups(groups[i])) for i, side in enumerate(sides)]


def _read(file: DataFile, path: str | os.PathLike[str]) -> Raw:
    header = -1 if file.header is True else file.header
    options = Options(file.sep, file.decimal, header, file.encoding, file.file_format, file.sheet)
    with _naming(path):
        if openml.is_address(path):
            return openml.read(str(path))
        return formats.read(Path(path).expanduser(), options)


def _typed(
    raw: Raw, names: list[str], roles: Roles, decimal: str | None, words: Sequence[str] = ()
) -> pd.DataFrame:
    """Without the dropped columns, and with each of the others as numbers or categories."""
    for j, fault in raw.faults.items():
        if names[j] not in roles.dropped:
            raise InputError(f"{fault} To leave the column out, name it in --drop.")
    frame, text = raw.frame.set_axis(names, axis=1), {*roles.text, roles.groups or ""}
    as_text = (text | set(words)) - set(roles.dropped)
    changed = (k for k in as_text & set(names) if frame[k].dtype.kind != "O" or frame[k].hasnans)
    parsed = [names.index(name) for name in changed]
    if parsed and raw.as_written:
        frame.isetitem(parsed, raw.as_written(parsed))
    if roles.dropped:
        frame = frame.drop(columns=roles.dropped, errors="ignore")
    return convert(frame, decimal, text, words)


def _side(frame: pd.DataFrame, roles: Roles) -> Side:
    groups = None if roles.groups is None else frame.pop(roles.groups)
    y = frame.pop(roles.target)
    return Side(frame, y if y.dtype == "category" else y.astype(float), groups)


def _test_side(
    raw: Raw, other: Raw, train: Side, roles: Roles, decimal: str | None
) -> tuple[Side, Side]:
    """Both sides with the same columns. Those that are categories in training are so in both."""
    own, names = names_of(raw), names_of(other)
    spelling = {key_of(name): name for name in set(own) - set(names)}
    names = [spelling.pop(key_of(name), name) for name in names]
    sparse = None not in (raw.first_index, other.first_index)
    if not sparse:
        check_same_columns(*([k for k in each if k not in roles.dropped] for each in (own, names)))
    elif raw.first_index != other.first_index:
        raise InputError("Only one of the two libsvm files has a feature 0.")
    known = {**train.X, roles.target: train.y}
    worded = (
        k for k, v in known.items() if v.dtype == "category" and v.cat.categories.dtype.kind == "O"
    )
    words = [name for name in worded if name in names]
    frame = _typed(other, names, roles, decimal, words)
    for name in set(words) - set(roles.text):
        check_same_spelling(known[name], frame[name])
    test = _side(frame, roles)
    # A libsvm file ends at its last feature that is not all zeros.
    columns = max(train.X.columns, test.X.columns, key=len)
    train, test = (
        s._replace(X=s.X.reindex(columns=columns, fill_value=0.0)) for s in (train, test)
    )
    return train, test
