"""Makes a study's sources from its argument `data`, in each of the forms that it may take."""

import dataclasses
import os
import re
import warnings
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from ..data import uci
from ..data.arrays import from_arrays
from ..data.disk_tables import Held, Shelf
from ..data.io.files import DataFile, read_table
from ..data.io.openml import is_address
from ..data.simulations import SIMULATIONS
from ..data.suites import is_pattern, members
from ..data.table import Table
from ..data.user_data import Data, from_data
from ..errors import InputError, unknown
from .imports import Importer
from .sources import Download, FixedSource, FunctionSource, Simulation, Source
from .suite import read_suite

BUILT_IN_DATA = (*SIMULATIONS, *uci.FILES)
FILE_OPTIONS = [field.name for field in dataclasses.fields(DataFile)]
_PATH_LIKE = (str, os.PathLike, DataFile, Mapping)


def make_sources(
    data: Any, importer: Importer, cv: Any
) -> tuple[dict[str, Source], dict[str, str]]:
    """By label, which is "" for a lone data set; and why each skipped file of a suite was."""
    sources: dict[str, Source]
    unread = {}
    if _is_labelled(data):
        sources = _from_labelled(data, importer)
    elif files := _suite(data, importer.folder):
        read = read_suite(files, Shelf(), cv if isinstance(cv, int) else 0)
        sources = {k: _from_file(each.file, each.load) for k, each in read.items() if each.load}
        unread = {label: each.error for label, each in read.items() if each.error}
    else:
        return {"": _make_source(data, importer, Held)}, {}
    _warn_of_a_split(list(sources))
    return sources, unread


def with_file_options(data: Any, options: Mapping[str, Any], folder: Path) -> Any:
    """`data` as a study file gives it, with these options for every one of its files."""
    if _is_labelled(data):
        return {label: with_file_options(each, options, folder) for label, each in data.items()}
    if isinstance(data, list):
        return [with_file_options(each, options, folder) for each in data]
    if not _is_file(data, folder):
        option = next(iter(options)).replace("_", "-")
        raise InputError(f"--{option} is only for a study of one data file, or of several.")
    return {**(data if isinstance(data, Mapping) else {"path": data}), **options}


def _is_labelled(data: Any) -> bool:
    return isinstance(data, Mapping) and not {"path", "function"} & set(data)


def _from_labelled(data: Mapping[Any, Any], importer: Importer) -> dict[str, Source]:
    if options := set(data) & set(FILE_OPTIONS) - {"text", "test", "groups"}:
        raise InputError(f"The data has {options.pop()!r} but no 'path' among: {', '.join(data)}.")
    if not data or "" in data:
        raise InputError("Each data set needs a label, and there must be one at least.")
    if len(set(map(str, data))) < len(data):
        raise InputError(f"Two data sets have one label, as text, among: {list(data)}.")
    keep = Shelf().put
    return {str(label): _make_source(each, importer, keep) for label, each in data.items()}


def _warn_of_a_split(labels: list[str]) -> None:
    folded = {label.casefold(): label for label in labels}
    for key, label in folded.items():
        if (other := folded.get(re.sub("train(ing)?", "test", key), label)) != label:
            warnings.warn(
                f"{label!r} and {other!r} are two data sets here, each split by itself. To train "
                "on one and test on the other, give DataFile(train, test=test), Data(X, y, "
                "test=(X_test, y_test)), or --test.",
                stacklevel=5,
            )


def _is_file(data: Any, folder: Path) -> bool:
    """Or a suite of them."""
    if not isinstance(data, str):
        has_path = isinstance(data, Mapping) and "function" not in data
        return has_path or isinstance(data, os.PathLike | DataFile)
    if data.lower() in BUILT_IN_DATA:
        return False
    if is_address(data) or is_pattern(data) or (folder / Path(data).expanduser()).exists():
        return True
    return ":" not in data[2:] and bool(Path(data).suffix)


def _suite(data: Any, folder: Path) -> list[DataFile] | None:
    if isinstance(data, tuple | list) and data and isinstance(data[0], _PATH_LIKE):
        if strange := [each for each in data if not isinstance(each, _PATH_LIKE)]:
            raise InputError(f"A list of data holds files, not {strange[0]!r:.60}. Give a dict.")
        return [_data_file(each, folder) for each in data]
    if _is_file(data, folder) and members(str((file := _data_file(data, folder)).path)):
        return [file]
    return None


def _data_file(data: Any, folder: Path) -> DataFile:
    """With whole paths."""
    if isinstance(data, DataFile):
        data = dataclasses.asdict(data)
    options = dict(data) if isinstance(data, Mapping) else {"path": data}
    for key in options:
        if key not in FILE_OPTIONS:
            raise unknown("data option", key, [*FILE_OPTIONS, "function"])
    if not isinstance(path := options.get("path"), str | os.PathLike):
        raise InputError("A data file needs a 'path'.")
    if not is_address(path):
        options["path"] = str(folder / Path(path).expanduser())
    if (test := options.get("test")) is not None:
        if not isinstance(test, str | os.PathLike):
            raise InputError(f"A data file's test must be a path, not {test!r:.60}.")
        options["test"] = str(folder / Path(test).expanduser())
    return DataFile(**options)


def _from_file(file: DataFile, load: Callable[[], Table]) -> Source:
    written = {k: v for k, v in dataclasses.asdict(file).items() if v is not None and v != ()}
    return FixedSource(Path(file.path).name, written, load)


def _make_source(data: Any, importer: Importer, keep: Callable[[Table], Any]) -> Source:
    if _is_file(data, importer.folder):
        if members(str((file := _data_file(data, importer.folder)).path)):
            raise InputError(f"{file.path} is a suite, whose files label themselves. Give a list.")
        return _from_file(file, keep(read_table(file)))
    if isinstance(data, str) and (name := data.lower()) in BUILT_IN_DATA:
        return Simulation(SIMULATIONS[name], name) if name in SIMULATIONS else Download(name)
    if isinstance(data, str):
        if ":" not in data[2:]:
            raise unknown("data set or file", data, BUILT_IN_DATA)
        data = {"function": data}
    if isinstance(data, Mapping):
        return _from_import(dict(data), importer)
    if callable(data):
        return _from_function(data, None)
    if isinstance(data, Data):
        return FixedSource("data", None, Held(from_data(data)))
    if isinstance(data, tuple | list) and len(data) == 2 and not isinstance(data[0], str):
        return FixedSource("data", None, Held(from_arrays(*data)))
    raise InputError(
        "data must be a built-in name, a path, a DataFile, a list of files, (X, y), a Data, a "
        f"function, or a dict of these, not a {type(data).__name__}."
    )


def _from_function(function: Callable[..., Any], written: Any) -> Source:
    return (Simulation if function in SIMULATIONS.values() else FunctionSource)(function, written)


def _from_import(table: dict[str, Any], importer: Importer) -> Source:
    fixed = {key: value for key, value in table.items() if key != "function"}
    function = importer.resolve(table["function"])
    plain = _from_function(function, table)
    for key in fixed:
        if key not in plain.parameters and not plain.takes_any:
            raise unknown(f"parameter of {plain.name}", key, plain.parameters)
    return FunctionSource(partial(function, **fixed), table) if fixed else plain
