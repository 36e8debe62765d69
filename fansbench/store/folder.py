"""Reads a run folder. docs/run-folder.md describes the format."""

import contextlib
import os
import warnings
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import xarray as xr

from ..documents import parse_json, read_json
from ..errors import InputError, describe_error
from . import migrate
from .definition import Definition
from .manifest import FORMAT_VERSION, Manifest, check_checksum
from .predictions import PREDICTIONS, Predictions, predictions_file
from .record import JOURNALS, Record, StoredPrediction, journal
from .results.cells import Cells
from .results.quickest import QuickestRecords
from .results.results import Results
from .results.split_ids import DataPointsById, with_split_ids
from .results.stopping import needless_in_folder
from .sketches import Sketch, sketches_from_json
from .snapshot import SNAPSHOT, Part, read_part
from .snapshot_key import snapshot_key

MANIFEST = "run.json"
SKETCHES = "sketches.json"
RESULTS = "results.nc"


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

    def from_snapshot(self, part: Part, manifest: Manifest) -> Any:
        """Read a part of the snapshot, or give None unless the records would give the same."""
        if not (self.path / SNAPSHOT).exists():
            return None
        key = snapshot_key(self.path, manifest, self.sketches())
        return read_part(self.path / SNAPSHOT, key, part, manifest)

    def quickest_records(self, manifest: Manifest) -> QuickestRecords:
        """Give a few records that stand for all that count by `manifest`."""
        stored: QuickestRecords | None = self.from_snapshot(Part.QUICKEST, manifest)
        return stored or QuickestRecords(self.records(manifest))

    def collect(self, manifest: Manifest) -> Results:
        """Collect the records that count by `manifest`, as they are."""
        stored: Results | None = self.from_snapshot(Part.RESULTS, manifest)
        if stored:
            return stored
        self._damaged_records = 0
        results = Results(manifest)
        for session in range(len(self.manifest.sessions)):
            results.add_session(session, self.records_of(session, manifest))
        results.damaged_records = self._damaged_records
        return results

    def complete(self, results: Results) -> None:
        """Apply `until_se`, derive what older records lack, and warn of damaged ones."""
        _skip_needless(results)
        if results.majority.uncounted:
            from .migrate_majority import derive_majority  # only now, as it imports scikit-learn

            derive_majority(results, Predictions(self.path))
        if results.lacks_damaged_cells():
            warnings.warn(
                f"{self.path} has {results.damaged_records:,} damaged record(s). Their cells are "
                "missing until a run computes them again.",
                stacklevel=1,
            )

    def results(self, manifest: Manifest | None = None) -> Results:
        """Give the results as users see them, by the folder's manifest or by a later one."""
        results = self.collect(manifest or self.manifest)
        self.complete(results)
        return results

    def cells(self) -> Cells:
        """Give just the cells of `results`. It is for a reader that has had the warnings."""
        results = self.collect(self.manifest)
        _skip_needless(results)
        return results.cells

    def dataset(self) -> xr.Dataset:
        dataset = self.from_snapshot(Part.DATASET, self.manifest)
        if dataset is None:
            dataset = self.results().dataset(self.sketches())
        return with_source(dataset, self.path)


def _skip_needless(results: Results) -> None:
    sessions = results.manifest.sessions
    if any(start.until_se is not None for start in sessions):
        results.skip(needless_in_folder(results.cells, sessions, results.finished_in))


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
    return _parse_definition(dataset.attrs["study"], _version_of(dataset))


def data_points_by_id(dataset: xr.Dataset) -> DataPointsById:
    """Index the data points of a Dataset's `study` attribute. Callers share the result."""
    return _index_data_points(dataset.attrs["study"], _version_of(dataset))


def _version_of(dataset: xr.Dataset) -> int:
    return int(dataset.attrs.get("format_version", FORMAT_VERSION))


@lru_cache(4)
def _index_data_points(text: str, version: int) -> DataPointsById:
    return DataPointsById(_parse_definition(text, version))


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
