"""Reads a run folder. docs/run-folder.md describes the format."""

import contextlib
import os
import warnings
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from ..documents import parse_json, read_json
from ..errors import InputError, describe_error
from . import migrate
from .definition import Definition
from .manifest import FORMAT_VERSION, Manifest, check_checksum
from .predictions import PREDICTIONS, Predictions, predictions_file
from .record import Record, StoredPrediction
from .results.cells import OK, PENDING
from .results.results import Results
from .results.split_ids import with_split_ids
from .results.stopping import needless_in_folder
from .sketches import Sketch, sketches_from_json

MANIFEST = "run.json"
SKETCHES = "sketches.json"
RESULTS = "results.nc"
JOURNALS = "cells"


class RunFolder:
    """A run folder as it was when opened. A driver may still be adding to it."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser()
        self._damaged_records = 0
        self._prediction_bytes: Counter[int] = Counter()  # by session
        self.manifest = self._read_manifest()

    def _read_manifest(self) -> Manifest:
        file = self.path / MANIFEST
        if not file.is_file():
            inner = sorted(str(manifest.parent) for manifest in self.path.glob(f"*/{MANIFEST}"))
            hint = f" It holds these: {', '.join(inner)}." if inner else ""
            raise InputError(f"{self.path} is not a run folder: it has no {MANIFEST}.{hint}")
        with _reading(file):
            stored = read_json(file)
        version = stored.get("format_version") if isinstance(stored, dict) else None
        _check_version(self.path, version)
        with _reading(file):
            check_checksum(stored)
            if int(stored["format_version"]) < FORMAT_VERSION:
                journals = _journals_in(self.path)
                stored = migrate.migrate_manifest(stored, journals, self._read_sketches())
            return Manifest.from_json(stored)

    def sketches(self) -> list[Sketch]:
        """Read the sketches of the data sets."""
        return migrate.migrate_sketches(
            self._read_sketches(), self.manifest.definition, self.manifest.new_names
        )

    def _read_sketches(self) -> list[Sketch]:
        try:
            return sketches_from_json((self.path / SKETCHES).read_bytes())
        except OSError:
            return []

    def records(self, manifest: Manifest | None = None) -> Iterator[Record]:
        """Yield the records that count, by the folder's manifest or by one that discards more."""
        for session in range(len(self.manifest.sessions)):
            yield from self.records_of(session, manifest or self.manifest)

    def records_of(self, session: int, manifest: Manifest) -> Iterator[Record]:
        """Yield the records of one session that count by `manifest`."""
        for stored in self._read_journal(session):
            record = manifest.current_record(stored, session)
            if record is None:
                continue
            if record.prediction_place and not self._is_whole(record.prediction_place):
                record = record.without_prediction()
            yield record

    def _read_journal(self, session: int) -> Iterator[Record]:
        path = journal(self.path, session)
        with contextlib.suppress(FileNotFoundError), open(path, "rb") as lines:
            for line in lines:
                try:
                    record = Record.from_line(line)
                except ValueError:  # its cell is computed again
                    if line.endswith(b"\n"):  # a last line may still be growing
                        self._damaged_records += 1
                    continue
                yield migrate.migrate_record(record, self.manifest.new_names)

    def _is_whole(self, kept: StoredPrediction) -> bool:
        """Say whether the file of predictions reaches to the end of this one."""
        end = kept.offset + kept.size
        if end > self._prediction_bytes[kept.session]:  # the file may have grown since
            with contextlib.suppress(FileNotFoundError):
                path = predictions_file(self.path, kept.session)
                self._prediction_bytes[kept.session] = path.stat().st_size
        return end <= self._prediction_bytes[kept.session]

    def results(self, manifest: Manifest | None = None) -> Results:
        """Collect the records that count, and warn if damaged ones leave cells missing."""
        manifest = manifest or self.manifest
        self._damaged_records = 0
        if any(start.until_se is not None for start in manifest.sessions):
            results = self._results_until_se(manifest)
        else:
            results = Results(manifest, self.records(manifest))
        if results.majority.uncounted:
            from .migrate_majority import derive_majority  # only now, as it imports scikit-learn

            derive_majority(results, Predictions(self.path))
        if self._damaged_records and (results.cells.status == PENDING).any():
            warnings.warn(
                f"{self.path} has {self._damaged_records:,} damaged record(s). Their cells are "
                "missing until a run computes them again.",
                stacklevel=1,
            )
        return results

    def _results_until_se(self, manifest: Manifest) -> Results:
        """Collect the records, and skip the repetitions that `until_se` made needless."""
        results = Results(manifest)
        cells = results.cells
        finished_in = np.full(cells.status.shape, np.inf)  # the session of each cell
        for session in range(len(self.manifest.sessions)):
            for record in self.records_of(session, manifest):
                results.add(record)
            finished_in[(cells.status == OK) & (finished_in > session)] = session
        results.skip(needless_in_folder(cells, manifest.sessions, finished_in))
        return results

    def dataset(self) -> xr.Dataset:
        return with_source(self.results().dataset(self.sketches()), self.path)


def with_source(dataset: xr.Dataset, source: Any) -> xr.Dataset:
    """Note where a Dataset's predictions are. The note survives `.sel`, and reaches no file."""
    dataset.encoding[PREDICTIONS] = str(source.resolve()) if isinstance(source, Path) else source
    return dataset


def existing_folder(path: Path | None) -> RunFolder | None:
    """Open the folder that a run into `path` would add to, if there is one."""
    if path is None:
        return None
    if (path / MANIFEST).exists():
        return RunFolder(path)
    if (path / RESULTS).exists() or (path / JOURNALS).exists():
        raise InputError(f"{path} holds results but no {MANIFEST}. Give another folder with --out.")
    return None


def journal(folder: Path, session: int) -> Path:
    """Give the path of the file that holds a session's records."""
    return folder / JOURNALS / f"{session:04}.jsonl"


def _journals_in(folder: Path) -> list[Path]:
    return [path for path in (folder / JOURNALS).glob("*.jsonl") if path.stem.isdecimal()]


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

    Warns
    -----
    UserWarning
        Of each kind of result that an earlier release may have got wrong.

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
        folder = RunFolder(path)
        _warn_of_faults(folder.manifest.definition)
        return folder.dataset()

    is_in_folder = path.name == RESULTS and path.with_name(MANIFEST).exists()
    dataset = _read_netcdf(path)
    with _reading(path):
        journals = _journals_in(path.parent) if is_in_folder else []
        dataset = migrate.migrate_dataset(dataset, journals)
        study = definition_of(dataset)
        if study:
            dataset = with_split_ids(dataset, study)
            _warn_of_faults(study)
    return with_source(dataset, path.parent) if is_in_folder else dataset


def _warn_of_faults(study: Definition) -> None:
    for text in study.describe_faults():
        warnings.warn(text, stacklevel=3)


def _read_netcdf(path: Path) -> xr.Dataset:
    try:
        dataset = xr.load_dataset(path, engine="h5netcdf")
    except (OSError, ValueError) as error:
        raise InputError(f"{path} is neither a run folder nor a readable {RESULTS}.") from error
    _check_version(path, dataset.attrs.get("format_version"))
    return dataset.drop_encoding()


def definition_of(dataset: xr.Dataset) -> Definition | None:
    """Parse a Dataset's `study` attribute, of any format. Callers share the result."""
    if "study" not in dataset.attrs:
        return None
    version = int(dataset.attrs.get("format_version", FORMAT_VERSION))
    return _parse_definition(dataset.attrs["study"], version)


@lru_cache(4)  # a report asks hundreds of times
def _parse_definition(text: str, version: int) -> Definition:
    stored = parse_json(text)
    if version < FORMAT_VERSION:
        stored = migrate.migrate_study(stored, sketches=[])
    return Definition.from_json(stored)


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
    """Turn whatever a damaged file causes into an InputError that names it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"Cannot read {path}. {error}") from error
    except (OSError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"Cannot read {path}. {describe_error(error)}") from error
