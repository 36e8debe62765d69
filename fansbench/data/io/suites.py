"""Lists the data sets of a folder, a glob or a suite on OpenML, and gives them labels."""

import glob
import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from ...errors import InputError
from . import openml
from .formats.parquet import is_parquet_folder

# What lies beside data files, and is never one.
_NOT_DATA = re.compile(
    r"(?i)[.~].*|(readme|licen[cs]e|copying|index)(\.(txt|gz))?|thumbs\.db|desktop\.ini"
    r"|.*\.(md|rst|names|info|doc|docx|pdf|html?|png|jpe?g|svg|py|r|sh|ipynb|toml|ya?ml|tex|bib|log)"
)


def members(path: str) -> list[str] | None:
    """List the data sets of a suite, or return None if `path` is a single data set."""
    if openml.is_address(path):
        return openml.members(path)
    root = existing_part(path)
    pattern = os.path.relpath(path, root)
    if Path(path).is_dir() and not is_parquet_folder(Path(path)):
        found = list(Path(path).iterdir())
        hint = f" For those in its folders, give '{path}/*/*'."
    elif is_pattern(pattern):
        found = [root / name for name in glob.glob(pattern, root_dir=root, recursive=True)]
        hint = ""
    else:
        return None
    files = [str(file) for file in found if _may_be_data(file)]
    if not files:
        raise InputError(f"{path} has no data file.{hint}")
    return sorted(files, key=str.casefold)


def existing_part(path: str | Path) -> Path:
    """Find the longest start of a path that exists. That is no pattern, whatever its names hold."""
    return next(part for part in (Path(path), *Path(path).parents) if os.path.exists(part))


def is_pattern(path: str) -> bool:
    return bool(re.search(r"[*?]|\[.+\]", path))


def _may_be_data(path: Path) -> bool:
    return not _NOT_DATA.fullmatch(path.name) and (not path.is_dir() or is_parquet_folder(path))


def stem_of(name: str) -> str:
    """Remove a file name's extension, and that of its compression."""
    return re.sub(r"(?i)(\.\w+)?(\.(gz|bz2|xz|zip|zst))?$", "", name, count=1).strip(". ")


def labels_of(paths: Sequence[str], names: Sequence[str | None]) -> list[str]:
    """Label each data set with its name, and as much of its path as tells it from the others."""
    folders = [os.path.dirname(path) for path in paths if not openml.is_address(path)]
    root = os.path.commonpath(folders) if folders else ""
    choices = [_label_choices(path, name, root) for path, name in zip(paths, names, strict=True)]
    longest = [choice[-1] for choice in choices]
    labels = list(longest)
    for level in (1, 0):  # a shorter label replaces a longer one, if no other data set has it
        counts = Counter(choice[level] for choice in choices)
        for i, choice in enumerate(choices):
            if counts[choice[level]] == 1:
                labels[i] = choice[level]
    # They may still clash: the stem of a.csv.txt is the whole name of a.csv.
    return labels if len(set(labels)) == len(labels) else longest


def _label_choices(path: str, name: str | None, root: str) -> list[str]:
    """List three labels for a data set, from the shortest to the longest."""
    if openml.is_address(path):
        full = f"{name} ({path})" if name else path
        return [name or path, full, full]
    relative = Path(path).relative_to(root)
    stem = stem_of(relative.name) or relative.name
    return [stem, relative.with_name(stem).as_posix(), relative.as_posix()]
