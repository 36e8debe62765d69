"""Makes a study's sources from its argument `data`, in each of the forms that it may take."""

import dataclasses
import os
import re
import warnings
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from ...data.arrays import from_arrays
from ...data.io import uci
from ...data.io.disk_tables import DiskTables, InMemoryTable
from ...data.io.files import DataFile, read_table
from ...data.io.openml import is_address
from ...data.io.suites import is_pattern, members
from ...data.simulations import SIMULATIONS
from ...data.table import Table
from ...data.user_data import Data, from_data
from ...errors import InputError, unknown
from ..imports import Importer
from .sources import Download, FixedSource, FunctionSource, Simulation, Source
from .suite import read_suite

FILE_OPTIONS = [field.name for field in dataclasses.fields(DataFile)]
_BUILT_IN_DATA = (*SIMULATIONS, *uci.FILES)
_FILE_TYPES = (str, os.PathLike, DataFile, Mapping)
_OPTIONS_THAT_MAY_BE_LABELS = ("text", "test", "groups")


def make_sources(
    data: Any, importer: Importer, cv: Any
) -> tuple[dict[str, Source], dict[str, str]]:
    """Give the sources, and the error of each file that a suite skips.

    Both are by label. A lone data set has the label "".
    """
    sources: dict[str, Source] = {}
    unread = {}
    if _is_labelled(data):
        _check_labels(data)
        disk = DiskTables()
        for label, value in data.items():
            sources[str(label)] = _make_source(value, importer, disk.put)
    elif files := _suite_files(data, importer.folder):
        folds = cv if isinstance(cv, int) else 0
        for label, member in read_suite(files, folds).items():
            if member.load and member.digest:
                source = _from_file(member.file, member.load)
                source.digest = member.digest
                sources[label] = source
            else:
                unread[label] = member.error
    else:
        sources[""] = _make_source(data, importer, InMemoryTable)
    _warn_of_train_and_test_files(list(sources))
    return sources, unread


def with_file_options(data: Any, options: Mapping[str, Any], folder: Path) -> Any:
    """Add the options to every file in `data`, which is as a study file gives it."""
    if _is_labelled(data):
        return {label: with_file_options(value, options, folder) for label, value in data.items()}
    if isinstance(data, list):
        return [with_file_options(file, options, folder) for file in data]
    if not _is_file_or_suite(data, folder):
        option = next(iter(options)).replace("_", "-")
        raise InputError(f"--{option} is only for a study of one data file, or of several.")
    if isinstance(data, Mapping):
        return {**data, **options}
    return {"path": data, **options}


def _is_labelled(data: Any) -> bool:
    return isinstance(data, Mapping) and "path" not in data and "function" not in data


def _check_labels(data: Mapping[Any, Any]) -> None:
    for label in data:
        if label in FILE_OPTIONS and label not in _OPTIONS_THAT_MAY_BE_LABELS:
            raise InputError(f"The data has {label!r} but no 'path' among: {', '.join(data)}.")
    if not data or "" in data:
        raise InputError("A study needs at least one data set, and each needs a label.")
    if len(set(map(str, data))) < len(data):
        raise InputError(f"Two data sets have one label, as text, among: {list(data)}.")


def _warn_of_train_and_test_files(labels: list[str]) -> None:
    by_spelling = {label.casefold(): label for label in labels}
    for spelling, label in by_spelling.items():
        test_spelling = re.sub("train(ing)?", "test", spelling)
        if test_spelling != spelling and test_spelling in by_spelling:
            warnings.warn(
                f"{label!r} and {by_spelling[test_spelling]!r} are two data sets here, each split "
                "by itself. To train on one and test on the other, give DataFile(train, "
                "test=test), Data(X, y, test=(X_test, y_test)), or --test.",
                stacklevel=5,
            )


def _is_file_or_suite(data: Any, folder: Path) -> bool:
    if isinstance(data, Mapping):
        return "function" not in data
    if not isinstance(data, str):
        return isinstance(data, os.PathLike | DataFile)
    if data.lower() in _BUILT_IN_DATA:
        return False
    if is_address(data) or is_pattern(data) or (folder / Path(data).expanduser()).exists():
        return True
    return not _names_a_function(data) and bool(Path(data).suffix)


def _names_a_function(text: str) -> bool:
    return ":" in text[2:]  # an earlier colon belongs to a drive letter


def _suite_files(data: Any, folder: Path) -> list[DataFile]:
    """List the files, folders and globs of a suite, or nothing if `data` is no suite."""
    if isinstance(data, tuple | list) and data and isinstance(data[0], _FILE_TYPES):
        for entry in data:
            if not isinstance(entry, _FILE_TYPES):
                raise InputError(f"A list of data holds files, not {entry!r:.60}. Give a dict.")
        return [_data_file(entry, folder) for entry in data]
    if _is_file_or_suite(data, folder):
        file = _data_file(data, folder)
        if members(str(file.path)):
            return [file]
    return []


def _data_file(data: Any, folder: Path) -> DataFile:
    """Make a DataFile with absolute paths. Relative ones start at `folder`."""
    if isinstance(data, DataFile):
        data = dataclasses.asdict(data)
    options = dict(data) if isinstance(data, Mapping) else {"path": data}
    for key in options:
        if key not in FILE_OPTIONS:
            raise unknown("data option", key, [*FILE_OPTIONS, "function"])
    path = options.get("path")
    if not isinstance(path, str | os.PathLike):
        raise InputError("A data file needs a 'path'.")
    if not is_address(path):
        options["path"] = str(folder / Path(path).expanduser())
    test = options.get("test")
    if test is not None:
        if not isinstance(test, str | os.PathLike):
            raise InputError(f"A data file's test must be a path, not {test!r:.60}.")
        options["test"] = str(folder / Path(test).expanduser())
    return DataFile(**options)


def _from_file(file: DataFile, load: Callable[[], Table]) -> FixedSource:
    options = dataclasses.asdict(file)
    written = {name: value for name, value in options.items() if value is not None and value != ()}
    return FixedSource(Path(file.path).name, written, load)


def _make_source(data: Any, importer: Importer, store: Callable[[Table], Any]) -> Source:
    """Make one data set's source. `store` keeps a file's table, and returns its loader."""
    if _is_file_or_suite(data, importer.folder):
        file = _data_file(data, importer.folder)
        if members(str(file.path)):
            raise InputError(f"{file.path} is a suite, whose files label themselves. Give a list.")
        return _from_file(file, store(read_table(file)))
    if isinstance(data, str):
        name = data.lower()
        if name in SIMULATIONS:
            return Simulation(SIMULATIONS[name], name)
        if name in uci.FILES:
            return Download(name)
        if not _names_a_function(data):
            raise unknown("data set or file", data, _BUILT_IN_DATA)
        data = {"function": data}
    if isinstance(data, Mapping):
        return _from_import(dict(data), importer)
    if callable(data):
        return _from_function(data, None)
    if isinstance(data, Data):
        return FixedSource("data", None, InMemoryTable(from_data(data)))
    if isinstance(data, tuple | list) and len(data) == 2 and not isinstance(data[0], str):
        return FixedSource("data", None, InMemoryTable(from_arrays(*data)))
    raise InputError(
        "data must be a built-in name, a path, a DataFile, a list of files, (X, y), a Data, a "
        f"function, or a dict of these, not a {type(data).__name__}."
    )


def _from_function(function: Callable[..., Any], written: Any) -> Source:
    if function in SIMULATIONS.values():
        return Simulation(function, written)
    return FunctionSource(function, written)


def _from_import(table: dict[str, Any], importer: Importer) -> Source:
    """Import the table's `function`. Its other keys fix parameters of that function."""
    function = importer.resolve(table["function"])
    source = _from_function(function, table)
    fixed = {name: value for name, value in table.items() if name != "function"}
    if not fixed:
        return source
    for name in fixed:
        if name not in source.parameters and not source.takes_any:
            raise unknown(f"parameter of {source.name}", name, source.parameters)
    return FunctionSource(partial(function, **fixed), table)
