"""Takes the paths out of what a report shows, since reports are passed on and published."""

import re
from collections.abc import Sequence
from itertools import count
from pathlib import Path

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


def short_labels(labels: Sequence[str]) -> dict[str, str]:
    """Map each label with a path in it to the shortest form that still tells it from the others."""
    for n_names in count(1):
        short = {label: without_paths(label, n_names) for label in labels}
        is_whole = all(n_names > len(label) for label in labels)
        if len(set(short.values())) == len(short) or is_whole:
            break
    return {label: shortened for label, shortened in short.items() if shortened != label}
