"""Takes the paths out of messages, since run folders and reports are passed on and published."""

import re
from pathlib import Path

from .record import Record

_NAME = r"""[^\s\\/'"`:;,<>|()\[\]{}]+"""
_NAME_WITH_SPACES = r"[\w-]+(?: [\w()&-]+){1,4}"
_PATH = re.compile(
    rf"""
    (?: ^ | (?<=[\s'"`(\[{{=:,;]) | (?<=\\n) )
    (?: / | /{{3,}} | [A-Za-z]:\\+ | [A-Za-z]:/ | ~\w+/ | (?:\.\./)+ )
    (?P<names> (?: (?:{_NAME} | (?-x:{_NAME_WITH_SPACES})) [\\/]+ )* {_NAME} )
    """,
    re.VERBOSE,
)
_FOLDERS_OF_HOMES = ("home", "Users")
_FOLDERS_OF_PACKAGES = ("site-packages", "dist-packages")


def without_paths(text: str, n_names: int = 1) -> str:
    """Cut each path in a text to its last names, or to its place in an installed package."""
    return _PATH.sub(lambda path: _shorten(re.split(r"[\\/]+", path["names"]), n_names), text)


def _shorten(names: list[str], n_names: int) -> str:
    for folder in _FOLDERS_OF_PACKAGES:
        if folder in names[:-1]:
            return "/".join(["…", *names[names.index(folder) + 1 :]])
    is_in_homes = len(names) > 1 and names[-2] in _FOLDERS_OF_HOMES
    if n_names == 1 and (is_in_homes or names[-1].rstrip(".") == Path.home().name):
        return "~"
    return "/".join(["…", *names[-n_names:]])


def record_without_paths(record: Record) -> Record:
    """Cut the paths in a record's traceback and warnings."""
    if record.error is not None:
        return record._replace(error=without_paths(record.error))
    if record.warnings:
        return record._replace(warnings=tuple(map(without_paths, record.warnings)))
    return record
