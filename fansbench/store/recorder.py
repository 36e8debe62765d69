"""Writes a run folder, so that whatever stops the driver, what was recorded stays."""

import contextlib
import io
import json
import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from xarray.backends import H5NetCDFStore

from ..errors import InputError, RunError
from .folder import JOURNALS, MANIFEST, RESULTS, SKETCHES, RunFolder, journal
from .lock import locked
from .manifest import Manifest
from .record import Record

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


@contextlib.contextmanager
def owning(path: Path) -> Iterator[None]:
    """Makes the folder, and keeps other drivers out of it."""
    with contextlib.ExitStack() as stack:
        try:
            path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot make the folder {path}: {error.strerror}.") from error
        with writing(path):
            stack.enter_context(locked(path))
        yield


@contextlib.contextmanager
def recording(
    path: Path, manifest: Manifest, sketches: list[dict[str, Any]], discards: bool
) -> Iterator[Callable[[list[Record]], None]]:
    """Begins the manifest's last session in an owned folder. Gives the function that records."""
    with contextlib.ExitStack() as stack:
        number = len(manifest.sessions) - 1
        replace_file(path / MANIFEST, json.dumps(manifest.to_json(), indent=1).encode())
        replace_file(path / SKETCHES, json.dumps(sketches).encode())
        folder = RunFolder(path)
        if discards:
            _write_results(folder)  # or a kill would leave the discarded numbers in it

        # A file for each session: nothing is ever appended after a torn line, or by two writers.
        with writing(path):
            (path / JOURNALS).mkdir(exist_ok=True)
            file = stack.enter_context(open(journal(path, number), "xb", buffering=0))
        synced = time.monotonic()

        def append(records: list[Record]) -> None:
            nonlocal synced
            content = memoryview("".join(each.to_line() for each in records).encode())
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
        yield append


def _write_results(folder: RunFolder) -> None:
    dataset = folder.dataset()
    encoding = {name: {"zlib": True} for name in dataset.data_vars}
    encoding["status"] |= {"dtype": "S1"}  # type: ignore[dict-item]
    # In memory first: HDF5 takes locks that Lustre may refuse, and handles a full disk badly.
    # Not by to_netcdf, which asks the scheduler of any default Dask client for a lock.
    with H5NetCDFStore.open(content := io.BytesIO(), mode="w", lock=False) as store:
        dataset.dump_to_store(store, encoding=encoding)
    replace_file(folder.path / RESULTS, content.getbuffer())
