"""Writes a run folder, so that whatever stops the driver, what was recorded stays."""

import contextlib
import io
import json
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from xarray.backends import H5NetCDFStore

from ..errors import InputError
from ..labels import CHOSEN
from .compaction import free_predictions
from .files import AppendedFile, replace_file, writing
from .folder import MANIFEST, RESULTS, SKETCHES, RunFolder, journal
from .lock import locked
from .manifest import ByPart, Manifest
from .predictions import placed, predictions_file
from .record import Record
from .redo_marker import mark_redo

_SYNC_SECONDS = 2.0

Store = Callable[[list[Record]], list[Record]]  # gives them back, with where their predictions lie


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
    path: Path, manifest: Manifest, sketches: list[dict[str, Any]], redoing: ByPart
) -> Iterator[Store]:
    """Begins the manifest's last session in an owned folder. Gives the function that stores.

    `redoing` are the labels whose earlier results the manifest has discarded.
    """
    with contextlib.ExitStack() as stack:
        number = len(manifest.sessions) - 1
        replace_file(path / MANIFEST, json.dumps(manifest.to_json(), indent=1).encode())
        replace_file(path / SKETCHES, json.dumps(sketches).encode())
        folder = RunFolder(path)

        # Files of each session's own: nothing is ever appended after a torn end, or by two writers.
        closing = stack.enter_context(contextlib.ExitStack())
        files = [AppendedFile(each(path, number), closing) for each in (predictions_file, journal)]
        if any(redoing.values()):
            mark_redo(path, redoing)
            _write_results(folder)  # or a kill would leave the discarded numbers in it
            with writing(path):
                free_predictions(folder, files[0])
        synced = time.monotonic()

        def append(records: list[Record]) -> list[Record]:
            nonlocal synced
            records, predictions = placed(records, number, files[0].size)
            lines = "".join(each.to_line() for each in records).encode()
            with writing(path):
                for file, content in zip(files, (predictions, lines), strict=True):
                    file.append(content)  # in this order, so that no record points at nothing
                if time.monotonic() - synced > _SYNC_SECONDS:
                    sync()
                    synced = time.monotonic()
            return records

        def sync() -> None:
            with writing(path):
                for file in files:
                    file.sync()

        stack.callback(_write_results, folder)
        stack.callback(sync)
        yield append


def _write_results(folder: RunFolder) -> None:
    dataset = folder.dataset()
    encoding: dict[Any, Any] = {name: {"zlib": True} for name in dataset.data_vars}
    for name in {"status", CHOSEN} & {k for k, v in dataset.variables.items() if k not in v.dims}:
        if dataset[name].dtype == object:
            encoding[name] = {"zlib": True, "dtype": "S1"}
    # In memory first: HDF5 takes locks that Lustre may refuse, and handles a full disk badly.
    # Not by to_netcdf, which asks the scheduler of any default Dask client for a lock.
    with H5NetCDFStore.open(content := io.BytesIO(), mode="w", lock=False) as store:
        dataset.dump_to_store(store, encoding=encoding)
    replace_file(folder.path / RESULTS, content.getbuffer())
