"""Reads a run folder. docs/run-folder.md describes the format."""

import contextlib
import json
import os
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from ..documents import parse_json, read_json
from ..errors import InputError, describe_error
from .cells import OK, PENDING
from .definition import Definition
from .manifest import FORMAT_VERSION, Manifest
from .predictions import PREDICTIONS, predictions_file
from .record import Kept, Record
from .results import Results
from .split_ids import with_split_ids
from .stopping import needless_in_folder

MANIFEST, SKETCHES, RESULTS, JOURNALS = "run.json", "sketches.json", "results.nc", "cells"


def _check_version(path: Path, version: Any) -> None:
    if not str(version).isdigit():
        raise InputError(f"{path} was not written by fansbench: it has no format version.")
    if int(version) > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, and this fansbench reads up to version "
            f"{FORMAT_VERSION}. Upgrade fansbench."
        )


@contextlib.contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"Cannot read {path}. {error}") from error
    except (OSError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"Cannot read {path}. {describe_error(error)}") from error


class RunFolder:
    """The folder as it was when opened; a driver may still be adding to it."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path, self._damaged = Path(path).expanduser(), 0
        self._prediction_bytes: Counter[int] = Counter()  # by session
        if not (self.path / MANIFEST).is_file():
            inner = sorted(str(each.parent) for each in self.path.glob(f"*/{MANIFEST}"))
            hint = f" It holds these: {', '.join(inner)}." if inner else ""
            raise InputError(f"{self.path} is not a run folder: it has no {MANIFEST}.{hint}")
        with _reading(self.path / MANIFEST):
            stored = read_json(self.path / MANIFEST)
        _check_version(self.path, isinstance(stored, dict) and stored.get("format_version"))
        with _reading(self.path / MANIFEST):
            self.manifest = Manifest.from_json(stored)

    def sketches(self) -> list[dict[str, Any]]:
        """None if their file is damaged: they only illustrate, and each run makes them anew."""
        try:
            stored = json.loads((self.path / SKETCHES).read_bytes())
            return [each for each in stored if isinstance(each["at"], dict)]
        except (OSError, LookupError, RecursionError, TypeError, ValueError):
            return []

    def records(self, manifest: Manifest | None = None) -> Iterator[Record]:
        """Those that count, by the folder's own manifest or by one that discards more."""
        for session in range(len(self.manifest.sessions)):
            yield from self.records_of(session, manifest or self.manifest)

    def records_of(self, session: int, manifest: Manifest) -> Iterator[Record]:
        with (
            contextlib.suppress(FileNotFoundError),
            open(journal(self.path, session), "rb") as lines,
        ):
            for line in lines:
                try:
                    record = manifest.what_counts(Record.from_line(line), session)
                except ValueError:  # its cell is computed again
                    self._damaged += line.endswith(b"\n")  # a last line may still be growing
                    continue
                if record and record.kept and not self._is_whole(record.kept):
                    record = record._replace(kept=None)
                if record:
                    yield record

    def _is_whole(self, kept: Kept) -> bool:
        end = kept.offset + kept.size
        if end > self._prediction_bytes[kept.session]:  # the file may have grown since
            with contextlib.suppress(FileNotFoundError):
                path = predictions_file(self.path, kept.session)
                self._prediction_bytes[kept.session] = path.stat().st_size
        return end <= self._prediction_bytes[kept.session]

    def results(self, manifest: Manifest | None = None) -> Results:
        self._damaged = 0
        results = self._results(manifest or self.manifest)
        if self._damaged and (results.cells.status == PENDING).any():
            warnings.warn(
                f"{self.path} has {self._damaged:,} damaged record(s). Their cells are missing "
                "until a run computes them again.",
                stacklevel=1,
            )
        return results

    def _results(self, manifest: Manifest) -> Results:
        if all(each.until_se is None for each in manifest.sessions):
            return Results(manifest, self.records(manifest))
        cells = (results := Results(manifest)).cells
        finished_in = np.full(cells.status.shape, np.inf)
        for session in range(len(self.manifest.sessions)):
            for record in self.records_of(session, manifest):
                results.add(record)
            finished_in[(cells.status == OK) & (finished_in > session)] = session
        results.skip(needless_in_folder(cells, manifest.sessions, finished_in))
        return results

    def dataset(self) -> xr.Dataset:
        return with_source(self.results().dataset(self.sketches()), self.path)


def with_source(dataset: xr.Dataset, source: Any) -> xr.Dataset:
    """Notes where its predictions are. The note survives `.sel`, and is written to no file."""
    dataset.encoding[PREDICTIONS] = str(source.resolve()) if isinstance(source, Path) else source
    return dataset


def existing_folder(path: Path | None) -> RunFolder | None:
    """What a run into `path` would add to."""
    if path and (path / MANIFEST).exists():
        return RunFolder(path)
    if path and ((path / RESULTS).exists() or (path / JOURNALS).exists()):
        raise InputError(f"{path} holds results but no {MANIFEST}. Give another folder with --out.")
    return None


def journal(folder: Path, session: int) -> Path:
    return folder / JOURNALS / f"{session:04}.jsonl"


def load(path: str | os.PathLike[str]) -> xr.Dataset:
    """Load all that a run folder holds, whether it is finished, running or interrupted.

    Parameters
    ----------
    path : str or path
        A run folder, or a ``.nc`` file of results.

    Returns
    -------
    xarray.Dataset
        As `run` returns it. Cells that are still to compute have the status "pending".

    Examples
    --------
    >>> import fansbench
    >>> for method in ("knn", "svm"):
    ...     study = fansbench.Study("binary", methods=[method], repetitions=2)
    ...     _ = fansbench.run(study, out="both", progress=False)
    >>> fansbench.load("both").classifier.values.tolist()
    ['knn', 'svm']
    """
    path = Path(path).expanduser()
    if not (path / MANIFEST).exists() and (path / RESULTS).exists():
        path = path / RESULTS
    if not path.is_file():
        return RunFolder(path).dataset()
    try:
        dataset = xr.load_dataset(path, engine="h5netcdf")
    except (OSError, ValueError) as error:
        raise InputError(f"{path} is neither a run folder nor a readable {RESULTS}.") from error
    _check_version(path, dataset.attrs.get("format_version"))
    dataset = dataset.drop_encoding()
    if "study" in dataset.attrs:
        with _reading(path):
            study = Definition.from_json(parse_json(dataset.attrs["study"]))
            dataset = with_split_ids(dataset, study)
    if path.name == RESULTS and path.with_name(MANIFEST).exists():
        return with_source(dataset, path.parent)
    return dataset
