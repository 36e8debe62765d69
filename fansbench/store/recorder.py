"""Writes a run folder, so that whatever stops the driver, what was recorded stays."""

import contextlib
import io
import json
import os
import time
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

from xarray.backends import H5NetCDFStore

from ..errors import InputError, RunError
from .folder import JOURNALS, MANIFEST, RESULTS, SKETCHES, RunFolder, journal
from .lock import claim
from .merging import Definition, changed_methods, merge
from .tally import FORMAT_VERSION, Record, Tally

_SYNC_SECONDS = 2.0


@contextlib.contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise RunError(
            f"Cannot write to {path}: {error.strerror}. What was recorded is kept; mend this "
            "and run the same command again."
        ) from error


def replace_file(path: Path, content: bytes | memoryview) -> None:
    """A reader sees the old file or the new one, never a part."""
    draft = path.with_name(f".{path.name}.draft")
    with writing(path), contextlib.ExitStack() as stack:
        stack.callback(draft.unlink, missing_ok=True)
        with open(draft, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, path)


def next_manifest(
    path: Path, definition: Definition, redo: Collection[str], session: dict[str, Any]
) -> dict[str, Any]:
    """The manifest of a new session, or an error if the study does not fit the folder."""
    sessions, valid_from = [], {}
    if (path / MANIFEST).exists():
        old = RunFolder(path)
        sessions = old.sessions
        if (held := old.tally().held)["methods"]:
            discarded = {*redo, *changed_methods(old.definition, definition)}
            valid_from = {k: since for k, since in old.valid_from.items() if k not in discarded}
            try:
                definition = merge(
                    old.definition, definition, held | {"methods": held["methods"] - set(redo)}
                )
            except InputError as error:
                raise InputError(f"Cannot add to {path}: {error}") from None
    elif (path / RESULTS).exists() or (path / JOURNALS).exists():
        raise InputError(f"{path} holds results but no {MANIFEST}. Give another folder with --out.")
    return {
        "format_version": FORMAT_VERSION,
        "study": definition,
        "valid_from": dict.fromkeys(definition["methods"], len(sessions)) | valid_from,
        "sessions": [*sessions, session],
    }


@contextlib.contextmanager
def recording(
    path: Path,
    definition: Definition,
    redo: Collection[str],
    session: dict[str, Any],
    sketches: list[dict[str, Any]],
) -> Iterator[tuple[Tally, Callable[[list[Record]], None]]]:
    """Gives the cells of `definition` that the folder holds, and the function that adds more."""
    with contextlib.ExitStack() as stack:
        try:
            path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot make the folder {path}: {error.strerror}.") from error
        with writing(path):
            stack.enter_context(claim(path))
        manifest = next_manifest(path, definition, redo, session)
        number = len(manifest["sessions"]) - 1
        if min(manifest["valid_from"].values()) < number:  # earlier cells stay, so their data does
            drawn = [each["at"] for each in sketches]
            sketches = [e for e in RunFolder(path).sketches() if e["at"] not in drawn] + sketches
        replace_file(path / MANIFEST, json.dumps(manifest, indent=1).encode())
        replace_file(path / SKETCHES, json.dumps(sketches).encode())
        folder = RunFolder(path)
        if redo:
            _write_results(folder)  # or a kill would leave the discarded numbers in it

        # A file for each session: nothing is ever appended after a torn line, or by two writers.
        with writing(path):
            (path / JOURNALS).mkdir(exist_ok=True)
            file = stack.enter_context(open(journal(path, number), "xb", buffering=0))
        synced = time.monotonic()

        def append(records: list[Record]) -> None:
            nonlocal synced
            lines = "".join(json.dumps(each, separators=(",", ":")) + "\n" for each in records)
            content = memoryview(lines.encode())
            with writing(path):
                while content:
                    content = content[file.write(content) :]
                if time.monotonic() - synced > _SYNC_SECONDS:
                    os.fsync(file.fileno())
                    synced = time.monotonic()

        def finish() -> None:
            with writing(path):
                os.fsync(file.fileno())
            _write_results(folder)

        stack.callback(finish)
        yield folder.tally(definition), append


def _write_results(folder: RunFolder) -> None:
    dataset = folder.dataset()
    encoding = {name: {"zlib": True} for name in dataset.data_vars}
    encoding["status"] |= {"dtype": "S1"}  # type: ignore[dict-item]
    # In memory first: HDF5 takes locks that Lustre may refuse, and handles a full disk badly.
    # Not by to_netcdf, which asks the scheduler of any default Dask client for a lock.
    with H5NetCDFStore.open(content := io.BytesIO(), mode="w", lock=False) as store:
        dataset.dump_to_store(store, encoding=encoding)
    replace_file(folder.path / RESULTS, content.getbuffer())
