"""A user's data file, and the way from it to a table."""

import contextlib
import os
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from ...errors import InputError, unknown, whole_number
from ..classes import MAX_CLASSES, check_target, unlabelled_notes
from ..subsets import sampled, without_rare_classes
from ..table import Table, make_table
from ..test_sets import Side, check_same_columns, checked_groups, joined, with_sides
from ..time_order import ascends
from . import formats, openml
from .columns.conversion import Converted, as_groups, check_same_spelling, check_same_units, convert
from .columns.date_spellings import ORDERS
from .columns.dates import Dates, find_dates, read_like
from .columns.numerals import split_unit, tidy
from .raw import Options, Raw
from .roles import Column, Roles, Wanted, find_roles, key_of, names_of


@dataclass(frozen=True)
class DataFile:
    """A table on disk, with how to read it. docs/data.md says what is detected or refused.

    Parameters
    ----------
    path : str or path
        A text table, ARFF, KEEL, libsvm, a workbook, Parquet, Stata, .mat or .npz, compressed or
        not; or ``"openml:ID"``. In a `Study` it may be a suite, whose files all get the options.
    target : str or int, optional
        The classes' column, by name in any letter case or by position from 1. By default the last.
    drop : str, int or list of these, optional
        Columns to leave out.
    keep : str, int or list of these, optional
        Columns that are features, though they look like ids.
    text : str, int or list of these, optional
        Columns whose cells are categories exactly as written.
    groups : str, int or list of these, optional
        The column of patients, sites or the like. It is no feature, and no group is ever both
        trained on and tested. Of a list, each file of a suite takes the one that it has.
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
    date_order : {"dmy", "mdy", "ymd"}, optional
        The order of day, month and year in 01/02/24, where the dates themselves do not tell.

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
    groups: Column | Sequence[Column] | None = None
    test: str | os.PathLike[str] | None = None
    min_class_rows: int | None = None
    max_rows: int | None = None
    keep: Column | Sequence[Column] = ()
    date_order: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"decimal must be '.' or ',', not {self.decimal!r}.")
        if self.file_format not in (None, *formats.FORMATS):
            raise unknown("file format", self.file_format, formats.FORMATS)
        if not isinstance(self.header, int | None) or (self.header or 0) < 0:
            raise InputError(f"header must be a row number, true or false, not {self.header!r}.")
        if self.date_order not in (None, *ORDERS):
            raise InputError(f"date_order must be dmy, mdy or ymd, not {self.date_order!r}.")
        if not isinstance(self.groups, Column | Iterable | None):
            raise InputError(f"groups must be a column or a list of them, not {self.groups!r}.")
        for name in ("drop", "keep", "text"):
            columns = getattr(self, name)
            if not isinstance(columns, Column | Iterable):
                raise InputError(f"{name} must be a column or a list of them, not {columns!r}.")
        for name, least in (("min_class_rows", 1), ("max_rows", 2)):
            if getattr(self, name) is not None:
                whole_number(name, getattr(self, name), least)

    def read(self) -> tuple[pd.DataFrame, pd.Series]:
        """Read the file at `path`, without its column of groups.

        Returns
        -------
        X : DataFrame
            The features, as float64 or ``category``, with NaN for missing cells. A date is its
            days since 1970.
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
    except MemoryError as error:
        raise InputError(f"{path}: There is not enough memory to read it.") from error


def read_table(file: DataFile) -> Table:
    return as_table(file, read_raw(file, file.path))


def read_raw(file: DataFile, path: str | os.PathLike[str]) -> Raw:
    """Read the columns of a file or of its test file, before any has a role."""
    header = -1 if file.header is True else file.header
    options = Options(file.sep, file.decimal, header, file.encoding, file.file_format, file.sheet)
    with _naming(path):
        if openml.is_address(path):
            raw = openml.read(str(path))
        else:
            raw = formats.read(Path(path).expanduser(), options)
    if raw.guessed_encoding:
        note = f"Decoded as {raw.guessed_encoding}; if names look wrong, give --encoding."
        raw.notes.append(note)
        warnings.warn(f"{path}: {note}", stacklevel=1)
    return raw


class _Training(NamedTuple):
    """The training file as it was read. Its test file is read in the same way."""

    raw: Raw
    roles: Roles
    side: Side
    dates: dict[str, Dates]  # those that were text
    converted: Converted
    rare_classes: set[Any]


def as_table(file: DataFile, raw: Raw) -> Table:
    """Make the table of a file's columns, with the rows of its test file."""
    tested = None if file.test is None else read_raw(file, file.test)
    with _naming(file.path):
        roles = _roles(file, raw, tested)
        frame = _wanted_columns(raw, names_of(raw), roles)
        features = set(frame) - {roles.target, roles.groups, *roles.text}
        dates = {} if raw.declares_features else find_dates(frame, features, file.date_order)
        raw.notes.extend(found.note for found in dates.values() if found.note)
        words = [roles.target] if _has_units(frame[roles.target]) else []
        converted = _typed(raw, frame, roles, dates, file.decimal, words)
        side, rare_classes = _training_side(file, _side(converted.frame, roles), roles, raw.notes)
        table = make_table(side.X, side.y, raw.notes)._replace(name=raw.name)
        if tested is None:
            table = with_sides(table, _with_groups([side])[0], None)
    if tested is not None:
        if "," in (raw.decimal, converted.decimal) and not file.decimal:
            file = replace(file, decimal=",")  # so that 1.300 is the same in both
            tested = read_raw(file, str(file.test))
        with _naming(str(file.test)):
            training = _Training(raw, roles, side, dates, converted, rare_classes)
            table = _with_test_set(file, training, tested)
    names = names_of(raw)
    dated = {*dates, *(names[j] for j in raw.dates)} - set(roles.text)
    return table._replace(
        dates=tuple(j for j, name in enumerate(table.names) if name in dated),
        dropped_dates=_order_of_dropped_dates(raw, roles, file.date_order),
    )


def _order_of_dropped_dates(raw: Raw, roles: Roles, date_order: str | None) -> dict[str, bool]:
    """Say whether the rows are sorted by each column of dates that is no feature.

    Such a column is never refused, so one that can be read in several ways needs to ascend in one.
    """
    in_order: dict[str, bool] = {}
    for j, name in enumerate(names_of(raw)):
        if name not in (*roles.dropped, *roles.text, roles.groups):
            continue
        column = raw.frame.iloc[:, j]
        readings = [column.to_numpy(float)] if j in raw.dates else []
        for order in [date_order] if date_order else ORDERS:
            with contextlib.suppress(InputError):
                found = find_dates(column.to_frame(name), [name], order)
                readings += [dates.days for dates in found.values()]
        if readings:
            in_order[name] = any(map(ascends, readings))
    return in_order


def _roles(file: DataFile, raw: Raw, tested: Raw | None) -> Roles:
    wanted = Wanted(file.target, file.groups, file.drop, file.keep, file.text)
    roles = find_roles(wanted, raw, tested)
    for warning in roles.warnings:
        warnings.warn(f"{file.path}: {warning}", stacklevel=1)
    return roles


def _wanted_columns(
    raw: Raw, names: list[str], roles: Roles, words: Sequence[str] = ()
) -> pd.DataFrame:
    """Leave out the dropped columns, and give as written those that are to be categories."""
    for j, fault in raw.faults.items():
        if names[j] not in roles.dropped:
            raise InputError(f"{fault} To leave the column out, name it in --drop.")
    frame = raw.frame.set_axis(names, axis=1)
    as_text = set(names).intersection([*roles.text, *words, roles.groups]) - set(roles.dropped)
    changed = [name for name in as_text if frame[name].dtype.kind != "O" or frame[name].hasnans]
    if changed and raw.as_written:
        positions = [names.index(name) for name in changed]
        frame.isetitem(positions, raw.as_written(positions))
    if roles.dropped:
        frame = frame.drop(columns=roles.dropped, errors="ignore")
    return frame


def _has_units(target: pd.Series) -> bool:
    """Tell whether classes are such as 5% and 10%, which would be no classes as numbers."""
    return any(split_unit(tidy(str(label).strip()))[1] for label in target.unique()[:MAX_CLASSES])


def _typed(
    raw: Raw,
    frame: pd.DataFrame,
    roles: Roles,
    dates: Mapping[str, Dates],
    decimal: str | None,
    words: Sequence[str],
) -> Converted:
    """Make each column numbers or categories."""
    for name, found in dates.items():
        frame[name] = found.days
    return convert(frame, decimal, {*roles.text, roles.groups or ""}, words, raw.declares_features)


def _side(frame: pd.DataFrame, roles: Roles) -> Side:
    groups = None if roles.groups is None else frame.pop(roles.groups)
    y = frame.pop(roles.target)
    return Side(frame, y if y.dtype == "category" else y.astype(float), groups)


def _training_side(
    file: DataFile, whole: Side, roles: Roles, notes: list[str]
) -> tuple[Side, set[Any]]:
    """Leave only the wanted rows labelled, and give the classes that were dropped."""
    notes += unlabelled_notes(whole.y)
    if roles.by_position and whole.y.dtype != "category":
        check_target(whole.y)  # a wrong column could pass once its rare values are dropped
    check_target(kept := without_rare_classes(whole.y, file.min_class_rows, notes))
    y = sampled(kept, file.max_rows, file.min_class_rows or 1, notes)
    # As categories, so that what has passed is not judged again by a sample of it.
    return whole._replace(y=y.astype("category")), set(whole.y[kept.isna()].dropna())


def _with_groups(sides: Sequence[Side]) -> list[Side]:
    """Give the groups, which come as text, one type on all sides."""
    if sides[0].groups is None:
        return list(sides)
    by_side = {i: pd.Series(side.groups, dtype=object) for i, side in enumerate(sides)}
    groups = as_groups(pd.concat(by_side))
    return [side._replace(groups=checked_groups(groups[i])) for i, side in enumerate(sides)]


def _with_test_set(file: DataFile, training: _Training, tested: Raw) -> Table:
    train = training.side
    test = _test_side(file, training, tested)
    # A libsvm file ends at its last feature that is not all zeros.
    columns = max(train.X.columns, test.X.columns, key=len)
    sides = [s._replace(X=s.X.reindex(columns=columns, fill_value=0.0)) for s in (train, test)]
    train, test = _with_groups(sides)
    notes = training.raw.notes + [f"In the test set: {note}" for note in unlabelled_notes(test.y)]
    test = test._replace(y=test.y.mask(test.y.isin(training.rare_classes)))
    X, y, _ = joined(train, test)
    return with_sides(make_table(X.set_axis(y.index), y.astype("category"), notes), train, test)


def _test_side(file: DataFile, training: _Training, tested: Raw) -> Side:
    """Read the test file's columns as the categories and dates that they are in training."""
    roles = training.roles
    names = _names_as_in_training(training, tested)
    known = {**training.side.X, roles.target: training.side.y}
    words = [name for name, column in known.items() if name in names and _holds_words(column)]
    frame = _wanted_columns(tested, names, roles, words)
    declared = {names[j] for j in tested.dates}
    trained = {name: dates for name, dates in training.dates.items() if name not in declared}
    converted = _typed(tested, frame, roles, read_like(frame, trained), file.decimal, words)
    check_same_units(training.converted, converted)
    for name in set(words) - set(roles.text):
        check_same_spelling(known[name], converted.frame[name])
    return _side(converted.frame, roles)


def _holds_words(column: pd.Series) -> bool:
    return bool(column.dtype == "category" and column.cat.categories.dtype.kind == "O")


def _names_as_in_training(training: _Training, tested: Raw) -> list[str]:
    """Spell the test file's columns as the training file does, and check that they are the same."""
    trained = names_of(training.raw)
    names = names_of(tested)
    spelling = {key_of(name): name for name in set(trained) - set(names)}
    names = [spelling.pop(key_of(name), name) for name in names]
    if None in (training.raw.first_index, tested.first_index):
        dropped = training.roles.dropped
        check_same_columns(
            [name for name in trained if name not in dropped],
            [name for name in names if name not in dropped],
        )
    elif training.raw.first_index != tested.first_index:
        raise InputError("Only one of the two libsvm files has a feature 0.")
    return names
