"""Reads a run folder. docs/run-folder.md describes the format."""

import contextlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import xarray as xr

from ..errors import InputError
from .merging import Definition
from .tally import FORMAT_VERSION, Record, Tally

MANIFEST, SKETCHES, RESULTS, JOURNALS = "run.json", "sketches.json", "results.nc", "cells"


def _check_version(path: Path, version: Any) -> None:
    if not str(version).isdigit():
        raise InputError(f"{path} was not written by fansbench: it has no format version.")
    if int(version) > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, and this fansbench reads up to version "
            f"{FORMAT_VERSION}. Upgrade fansbench."
        )


def _read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path}: {error}") from error


class RunFolder:
    """The folder as it was when opened; a driver may still be adding to it."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser()
        if not (self.path / MANIFEST).is_file():
            inner = sorted(str(each.parent) for each in self.path.glob(f"*/{MANIFEST}"))
            hint = f" It holds these: {', '.join(inner)}." if inner else ""
            raise InputError(f"{self.path} is not a run folder: it has no {MANIFEST}.{hint}")
        manifest = _read_json(self.path / MANIFEST)
        _check_version(self.path, isinstance(manifest, dict) and manifest.get("format_version"))
        self.definition: Definition = manifest["study"]
        self.sessions: list[dict[str, Any]] = manifest["sessions"]
        self.valid_from: dict[str, int] = manifest["valid_from"]

    def versions(self) -> dict[str, str]:
        """Of each package; several, with commas between, if they changed between sessions."""
        each = [session["versions"] for session in self.sessions]
        return {
            name: ", ".join(dict.fromkeys(v[name] for v in each if name in v)) for name in each[-1]
        }

    def sketches(self) -> list[dict[str, Any]]:
        return list(_read_json(self.path / SKETCHES)) if (self.path / SKETCHES).exists() else []

    def records(self) -> Iterator[Record]:
        for session in range(len(self.sessions)):
            with (
                contextlib.suppress(FileNotFoundError),
                open(journal(self.path, session), "rb") as lines,
            ):
                for line in lines:
                    try:
                        record = json.loads(line)
                    except ValueError:  # torn by a crash or a full disk: it is computed again
                        continue
                    if session >= self.valid_from.get(record["at"]["classifier"], session + 1):
                        yield record

    def tally(self, definition: Definition | None = None) -> Tally:
        tally = Tally(definition or self.definition, for_run=definition is not None)
        for record in self.records():
            tally.add(record)
        return tally

    def dataset(self, tally: Tally | None = None) -> xr.Dataset:
        return (tally or self.tally()).dataset(self.versions(), self.sketches())


def journal(folder: Path, session: int) -> Path:
    return folder / JOURNALS / f"{session:04}.jsonl"


def load(path: str | os.PathLike[str]) -> xr.Dataset:
    """All that a run folder holds, whether finished, running or interrupted; or a results.nc."""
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
    return dataset.drop_encoding()
