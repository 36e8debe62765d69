"""Defines `DataFile`, and makes a table of the file that it names."""

import contextlib
import os
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from ...errors import InputError, unknown, whole_number
from ..classes import check_target, drop_rare_classes, stratified_sample, unlabelled_notes
from ..schema import DATES, Schema
from ..table import Table, make_table
from ..test_sets import LabelledRows, checked_groups, join_rows, mark_rows
from . import formats, openml
from .columns.conversion import as_groups
from .columns.date_spellings import ORDERS
from .columns.roles import Column, ColumnOptions, find_roles, unique_names
from .parsing import TrainingFile, order_of_dropped_dates, parse_test_file, parse_training_file
from .raw import FIRST_ROW, RawTable, ReadOptions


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
        if self.date_order is not None and not set(str(self.date_order).split(",")) <= {*ORDERS}:
            raise InputError(f"date_order must be dmy, mdy or ymd, not {self.date_order!r}.")
        column_lists = {"drop": self.drop, "keep": self.keep, "text": self.text}
        if self.groups is not None:
            column_lists["groups"] = self.groups
        for name, columns in column_lists.items():
            if not isinstance(columns, Column | Iterable):
                raise InputError(f"{name} must be a column or a list of them, not {columns!r}.")
        if self.min_class_rows is not None:
            whole_number("min_class_rows", self.min_class_rows, 1)
        if self.max_rows is not None:
            whole_number("max_rows", self.max_rows, 2)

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


def read_table(file: DataFile) -> Table:
    return table_from_raw(file, read_raw(file, file.path))


def _read_options(file: DataFile) -> ReadOptions:
    header = FIRST_ROW if file.header is True else file.header
    return ReadOptions(file.sep, file.decimal, header, file.encoding, file.file_format, file.sheet)


def read_raw(file: DataFile, path: str | os.PathLike[str]) -> RawTable:
    """Read the columns of a file or of its test file, before any has a role."""
    with naming_in_errors(path):
        if openml.is_address(path):
            raw = openml.read(str(path))
        else:
            raw = formats.read(Path(path).expanduser(), _read_options(file))
    if raw.guessed_encoding:
        note = f"Decoded as {raw.guessed_encoding}; if names look wrong, give --encoding."
        raw.notes.append(note)
        warnings.warn(f"{path}: {note}", stacklevel=1)
    return raw


def table_from_raw(file: DataFile, raw: RawTable) -> Table:
    """Make the table of a file's columns, with the rows of its test file."""
    raw_test = None if file.test is None else read_raw(file, file.test)
    with naming_in_errors(file.path):
        options = ColumnOptions(file.target, file.groups, file.drop, file.keep, file.text)
        roles = find_roles(options, raw, raw_test)
        for warning in roles.warnings:
            warnings.warn(f"{file.path}: {warning}", stacklevel=1)
        training = parse_training_file(raw, roles, file.decimal, file.date_order)
        rows, rare_classes = _select_rows(file, training)
        table = make_table(rows.X, rows.y, raw.notes)._replace(name=raw.name)
        if raw_test is None:
            table = mark_rows(table, *_parse_groups(rows))
    if raw_test is not None:
        table = _join_test_file(file, training._replace(rows=rows), raw_test, rare_classes)

    date_names = {column.name for column in training.columns if column.kind == DATES}
    return table._replace(
        dates=tuple(j for j, name in enumerate(table.names) if name in date_names),
        dropped_dates=order_of_dropped_dates(raw, roles, file.date_order),
        file_schema=_schema(file, training),
    )


def _schema(file: DataFile, training: TrainingFile) -> Schema:
    """Fix what was detected, since a few further rows may not show it."""
    raw = training.raw
    options = _read_options(file)._replace(decimal=training.decimal)
    if options.header is None:
        options = options._replace(header=FIRST_ROW if raw.has_header else 0)
    names = unique_names(raw)
    return Schema(
        "file",
        training.columns,
        layouts=[names, [name for name in names if name != training.roles.target]],
        read_options=options._asdict(),
        has_plain_cells="category" not in set(map(str, raw.frame.dtypes)),
        guessed_encoding=raw.guessed_encoding,
        first_index=raw.first_index,
    )


def _select_rows(file: DataFile, training: TrainingFile) -> tuple[LabelledRows, set[Any]]:
    """Take the class from the unwanted rows. Return all rows, and the classes that were dropped."""
    y = training.rows.y
    notes = training.raw.notes
    notes += unlabelled_notes(y)
    if training.roles.target_is_default and y.dtype != "category":
        check_target(y)  # a wrong column could pass once its rare values are dropped
    common = drop_rare_classes(y, file.min_class_rows, notes)
    check_target(common)
    rare_classes = set(y[common.isna()].dropna())
    sample = stratified_sample(common, file.max_rows, file.min_class_rows, notes)
    # As categories, so that a target which has passed is not judged again by a sample of it.
    return training.rows._replace(y=sample.astype("category")), rare_classes


def _join_test_file(
    file: DataFile, training: TrainingFile, raw_test: RawTable, rare_classes: set[Any]
) -> Table:
    """Make one table of the training rows and the test file's rows."""
    if not file.decimal and training.decimal == ",":
        file = replace(file, decimal=",")  # so that 1.300 is the same in both
        raw_test = read_raw(file, str(file.test))
    with naming_in_errors(str(file.test)):
        test = parse_test_file(raw_test, training, file.decimal)
        train, test = _parse_groups(training.rows, test)
        notes = [f"In the test set: {note}" for note in unlabelled_notes(test.y)]
        test = test._replace(y=test.y.mask(test.y.isin(rare_classes)))
        # A libsvm file ends at its last feature that is not all zeros.
        columns = max(train.X.columns, test.X.columns, key=len)
        train = train._replace(X=train.X.reindex(columns=columns, fill_value=0.0))
        test = test._replace(X=test.X.reindex(columns=columns, fill_value=0.0))
        X, y = join_rows(train, test)
        table = make_table(X.set_axis(y.index), y.astype("category"), training.raw.notes + notes)
        return mark_rows(table, train, test)


def _parse_groups(*parts: LabelledRows) -> list[LabelledRows]:
    """Give the groups, which come as text, one type in the training and the test rows."""
    if parts[0].groups is None:
        return list(parts)
    columns = [pd.Series(part.groups, dtype=object) for part in parts]
    groups = as_groups(pd.concat(columns, keys=range(len(parts))))
    return [part._replace(groups=checked_groups(groups[i])) for i, part in enumerate(parts)]


@contextlib.contextmanager
def naming_in_errors(path: str | os.PathLike[str]) -> Iterator[None]:
    """Put a file's path before the message of an error."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{path}: {error}") from error
    except MemoryError as error:
        raise InputError(f"{path}: There is not enough memory to read it.") from error
