"""Says where a data file lies as seen from a run folder, and finds it again.

A folder is published, so it holds no absolute path. Those are noted in the user's cache, by which
the author's own machine still finds the data once the folder alone has moved.
"""

import contextlib
import hashlib
import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import platformdirs

from .definition import DataEntry

FAR_DATA = "data"  # the subfolder in which a file is expected that lay far from the run folder


def relative_path(file: Path, folder: Path) -> str | None:
    """Give the way from a folder to a file, or None if it would show the machine's layout."""
    folder = folder.resolve()
    home = Path.home()
    ways = []
    # Either the links on the way are part of the project, or they lead to it.
    for place in (Path(os.path.abspath(file)), file.parent.resolve() / file.name):
        shared = next((part for part in place.parents if folder.is_relative_to(part)), None)
        if shared is None or shared == shared.parent:  # another drive, or only the root
            continue
        if home.name not in place.relative_to(shared).parts[:-1]:
            ways.append(Path(os.path.relpath(place, folder)))
    return min(ways, key=lambda way: way.parts.count("..")).as_posix() if ways else None


def files_of(entry: DataEntry) -> Iterator[tuple[str, str]]:
    """Yield each option of a data set that names a file on disk, with the path."""
    if not (entry.fixed and isinstance(entry.written, Mapping)):
        return
    for option in ("path", "test"):
        path = entry.written.get(option)
        if path and not path.lower().startswith("openml:"):
            yield option, path


def with_relative_paths(data: Mapping[str, DataEntry], folder: Path | None) -> dict[str, DataEntry]:
    """Turn the data sets' absolute paths into those that a run folder stores."""
    files = {path for entry in data.values() for _, path in files_of(entry)}
    near = {path: relative_path(Path(path), folder) for path in files if folder}
    stored = {path: way for path, way in near.items() if way}
    stored |= _places_inside(files - stored.keys())
    converted = dict(data)
    for label, entry in data.items():
        if paths := {option: stored[path] for option, path in files_of(entry)}:
            converted[label] = replace(entry, written=entry.written | paths)
    return converted


def _places_inside(files: set[str]) -> dict[str, str]:
    """Give each file a place under FAR_DATA, with as many of its folders as tell it apart."""
    parts = {file: Path(os.path.abspath(file)).parts[1:] for file in files}
    depth = 1
    while len({names[-depth:] for names in parts.values()}) < len(set(parts.values())):
        depth += 1
    return {file: "/".join([FAR_DATA, *names[-depth:]]) for file, names in parts.items()}


def with_absolute_paths(entry: DataEntry, folder: Path) -> DataEntry:
    """Give a stored data set the paths where its files are, or else where they are expected."""
    paths = {}
    for option, stored in files_of(entry):
        paths[option] = os.path.normpath(folder.resolve() / stored)
        if not os.path.exists(paths[option]):
            with contextlib.suppress(OSError):
                last_seen = os.fsdecode(_note(entry, stored).read_bytes())
                if os.path.exists(last_seen):
                    paths[option] = last_seen
    return replace(entry, written=entry.written | paths) if paths else entry


def note_places(absolute: Mapping[str, DataEntry], relative: Mapping[str, DataEntry]) -> None:
    """Note in the user's cache which file each stored path stands for."""
    for label, entry in relative.items():
        for option, stored in files_of(entry):
            path = absolute[label].written[option]
            note = _note(entry, stored)
            if os.path.exists(path):
                with contextlib.suppress(OSError):  # the cache may be read-only
                    note.parent.mkdir(parents=True, exist_ok=True)
                    note.write_bytes(os.fsencode(path))


def _note(entry: DataEntry, stored: str) -> Path:
    name = hashlib.sha256(os.fsencode(f"{entry.digest} {stored}")).hexdigest()[:16]
    return platformdirs.user_cache_path("fansbench") / "places" / name
