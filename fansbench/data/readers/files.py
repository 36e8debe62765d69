"""A user's data file: which columns are the features, and which the target."""

import contextlib
import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from ...errors import InputError, describe_error, unknown
from ..sides import Side, check_same_columns, checked_groups, joined, with_sides
from ..table import Table, make_table
from . import formats
from .columns import as_groups, check_same_spelling, convert
from .layout import has_class_first, has_fractions

Column = str | int


@dataclass(frozen=True)
class DataFile:
    """A table on disk, with how to read it. docs/data.md says what is detected or refused.

    Parameters
    ----------
    path : str or path
        CSV, TSV, whitespace-separated text, ARFF, libsvm, xlsx or Parquet, compressed or not.
    target : str or int, optional
        The classes' column, by name in any letter case or by position from 1. By default the last.
    drop : str, int or list of these, optional
        Columns to leave out.
    text : str, int or list of these, optional
        Columns whose cells are categories exactly as written.
    groups : str or int, optional
        The column of patients, sites or the like. It is no feature, and no group is ever both
        trained on and tested.
    test : str or path, optional
        A second file to test on, while all of the first is trained on. It is read with the same
        options, and its columns are matched by name.
    sep, decimal, encoding, file_format, sheet : str, optional
        Override what is detected.
    header : int or bool, optional
        The header's row number, True for the table's first row, or False or 0 for none.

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

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"decimal must be '.' or ',', not {self.decimal!r}.")
        if self.file_format not in (None, *formats.FORMATS):
            raise unknown("file format", self.file_format, formats.FORMATS)
        if not isinstance(self.header, int | None) or (self.header or 0) < 0:
            raise InputError(f"header must be a row number, true or false, not {self.header!r}.")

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


class _Roles(NamedTuple):
    """Columns, by name."""

    target: str
    groups: str | None
    dropped: list[str]
    text: list[str]


@contextlib.contextmanager
def _naming(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def read_table(file: DataFile) -> Table:
    with _naming(file.path):
        frame, notes = _read_frame(file)
        unnamed_first = bool(re.fullmatch(r"(Unnamed: 0)?", frame.columns[0]))
        frame = _named(frame)
        if file.test is None:
            train = _side(file, frame, _find_roles(file, frame, unnamed_first, notes))
            return with_sides(make_table(train.X, train.y, notes), train, None)
    with _naming(file.test):
        other = _named(_read_frame(replace(file, path=file.test))[0])
    with _naming(file.path):
        further = [name for name in other if _key(name) not in map(_key, frame)]
        roles = _find_roles(file, frame, unnamed_first, notes, further)
    with _naming(file.test):
        frame, other = _matched(frame, other, roles)
    with _naming(file.path):
        train = _side(file, frame, roles)
        make_table(train.X, train.y, [])  # so that its own faults name this file
    with _naming(file.test):
        test = _side(file, other, roles, like=train)
        X, y, _ = joined(train, test)
        return with_sides(make_table(X.set_axis(y.index), y, notes), train, test)


def _read_frame(file: DataFile) -> tuple[pd.DataFrame, list[str]]:
    header = -1 if file.header is True else file.header
    options = formats.Options(file.sep, header, file.encoding, file.file_format, file.sheet)
    try:
        return formats.read(Path(file.path).expanduser(), options)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{error.strerror or error}.") from error
    except (UnicodeError, LookupError) as error:
        raise InputError(f"{error}. Give the right --encoding.") from error
    except ImportError as error:
        package = "openpyxl" if "openpyxl" in str(error) else "pyarrow"
        raise InputError(f"This format needs a package: pip install {package}") from error
    except Exception as error:  # each format's library has its own errors
        raise InputError(f"The file cannot be read. {describe_error(error)}") from error


def _named(frame: pd.DataFrame) -> pd.DataFrame:
    names = [unicodedata.normalize("NFC", name) or f"column {j}" for j, name in enumerate(frame, 1)]
    names = [f"{name} ({j})" if names.count(name) > 1 else name for j, name in enumerate(names, 1)]
    return frame.set_axis(names, axis=1)


def _find_roles(
    file: DataFile,
    frame: pd.DataFrame,
    unnamed_first: bool,
    notes: list[str],
    further: Sequence[str] = (),
) -> _Roles:
    """`further` are the columns that only the test set has, which may be dropped too."""
    names = list(frame)
    dropped, text = (
        [
            _find(each, [*names, *further])
            for each in ([given] if isinstance(given, Column) else given)
        ]
        for given in (file.drop, file.text)
    )
    target, groups = (
        None if each is None else _find(each, names) for each in (file.target, file.groups)
    )
    if target is not None and target in (*dropped, groups):
        other = "the groups" if target == groups else "dropped"
        raise InputError(f"{target!r} is both the target and {other}.")
    dropped = [name for name in dropped if name != groups]
    if unnamed_first and names[0] not in (target, groups, *dropped, *text):
        first, last = (frame.iloc[:, j].astype(str).tolist() for j in (0, -1))
        if target is None and has_class_first(first, last):
            target = names[0]
        elif not has_fractions(first):
            dropped.append(names[0])
            notes.append("The unnamed first column is an index.")
    if dropped:
        notes.append(f"Dropped: {', '.join(dropped)}.")
    if len(left := [name for name in names if name not in (*dropped, groups)]) < 2:
        raise InputError("No feature is left beside the target.")
    return _Roles(left[-1] if target is None else target, groups, dropped, text)


def _matched(
    train: pd.DataFrame, test: pd.DataFrame, roles: _Roles
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """With the same columns in the same order."""
    if len(firsts := {each.attrs.get(formats.FIRST_INDEX) for each in (train, test)}) == 1:
        if firsts != {None}:  # a libsvm file ends at its last feature that is not all zeros
            widest = max(train.columns, test.columns, key=len)
            train, test = (each.reindex(columns=widest, fill_value=0.0) for each in (train, test))
    elif None not in firsts:
        raise InputError("Only one of the two libsvm files has a feature 0.")
    spelling = {_key(name): name for name in train if name not in test}
    test = test.rename(columns=lambda name: spelling.pop(_key(name), name))
    names, others = ([name for name in each if name not in roles.dropped] for each in (train, test))
    check_same_columns(names, others)
    return train[names], test[names]


def _side(file: DataFile, frame: pd.DataFrame, roles: _Roles, like: Side | None = None) -> Side:
    """A test set takes as categories those columns that the training data has as such."""
    known = {} if like is None else {**like.X, roles.target: like.y}
    words = [name for name, each in known.items() if each.dtype == "category"]
    text = roles.text if roles.groups is None else [*roles.text, roles.groups]
    frame = convert(frame.drop(columns=roles.dropped, errors="ignore"), file.decimal, text, words)
    for name in set(words) - set(text):
        check_same_spelling(known[name], frame[name])
    groups = None if roles.groups is None else checked_groups(as_groups(frame.pop(roles.groups)))
    return Side(frame.drop(columns=roles.target), frame[roles.target], groups)


def _key(name: str) -> str:
    return re.sub(r"[\s_-]+", " ", unicodedata.normalize("NFKC", name).casefold()).strip()


def _find(wanted: Column, names: list[str]) -> str:
    """A column by name, or by position as 3, "3" or "#3"."""
    text = str(wanted).strip()
    named = [name for name in names if name == text] or [
        name for name in names if _key(name) == _key(text)
    ]
    position = int(text.lstrip("#")) if re.fullmatch(r"#?-?\d+", text) else None
    placed = names[position - 1 : position] if position and position > 0 else []
    found = list(dict.fromkeys(placed if isinstance(wanted, int) else named + placed))
    if len(found) > 1:
        choices = " or ".join(f"'#{names.index(name) + 1}'" for name in found)
        raise InputError(f"{text!r} fits more than one column. Give its position, as {choices}.")
    if not found and position is not None:
        raise InputError(f"There is no column {position}: positions run from 1 to {len(names)}.")
    if not found:
        raise unknown("column", text, names)
    return found[0]
