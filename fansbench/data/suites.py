"""From a folder, a glob or a suite on OpenML to its members, and from those to labels."""

import glob
import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from ..errors import InputError
from .io import openml
from .io.formats import is_parquet_folder

# What lies beside data files, and is never one.
_NO_DATA = re.compile(
    r"(?i)[.~].*|(readme|licen[cs]e|copying|index)(\.(txt|gz))?|thumbs\.db|desktop\.ini"
    r"|.*\.(md|rst|names|info|doc|docx|pdf|html?|png|jpe?g|svg|py|r|sh|ipynb|toml|ya?ml|tex|bib|log)"
)


def members(path: str) -> list[str] | None:
    """The data sets of a suite, or None for a single one."""
    if openml.is_address(path):
        return openml.members(path)
    if Path(path).is_dir() and not is_parquet_folder(Path(path)):
        found, hint = list(Path(path).iterdir()), f" For those in its folders, give '{path}/*/*'."
    elif is_pattern(rest := os.path.relpath(path, root := existing_part(path))):
        found, hint = [root / each for each in glob.glob(rest, root_dir=root, recursive=True)], ""
    else:
        return None
    if not (files := sorted(filter(_may_be_data, found), key=lambda each: str(each).casefold())):
        raise InputError(f"{path} has no data file.{hint}")
    return list(map(str, files))


def existing_part(path: str | Path) -> Path:
    """It is no pattern, whatever its names hold."""
    return next(each for each in (Path(path), *Path(path).parents) if os.path.exists(each))


def is_pattern(path: str) -> bool:
    return bool(re.search(r"[*?]|\[.+\]", path))


def _may_be_data(path: Path) -> bool:
    return not _NO_DATA.fullmatch(path.name) and (not path.is_dir() or is_parquet_folder(path))


def stem_of(name: str) -> str:
    return re.sub(r"(?i)(\.\w+)?(\.(gz|bz2|xz|zip|zst))?$", "", name, count=1).strip(". ")


def labels_of(paths: Sequence[str], names: Sequence[str | None]) -> list[str]:
    """Each its name, and as much more of its path as tells it from the others."""
    folders = [os.path.dirname(each) for each in paths if not openml.is_address(each)]
    root = os.path.commonpath(folders) if folders else ""

    def spellings(path: str, name: str | None) -> list[str]:
        if openml.is_address(path):
            return [name or path, *[f"{name} ({path})" if name else path] * 2]
        within = Path(path).relative_to(root)
        stem = stem_of(within.name) or within.name
        return [stem, within.with_name(stem).as_posix(), within.as_posix()]

    choices = list(map(spellings, paths, names))
    counts = [Counter(each) for each in zip(*choices, strict=True)]
    labels = [
        next((label for label, n in zip(each, counts, strict=True) if n[label] == 1), each[-1])
        for each in choices
    ]
    # The stem of a.csv.txt is the whole name of a.csv.
    return labels if len(set(labels)) == len(labels) else [spelt[-1] for spelt in choices]
