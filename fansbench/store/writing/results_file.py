"""Ends a session: writes results.nc for users, and the snapshot for later reads of the folder."""

import io
from pathlib import Path
from typing import Any

import xarray as xr
from xarray.backends import H5NetCDFStore

from ...labels import CHOSEN, TIMED_ON
from ..folder import RESULTS, RunFolder
from ..packing import pack
from ..snapshot import SNAPSHOT, Part, pack_snapshot
from ..snapshot_key import checksum_of, snapshot_key
from .files import replace_file


def write_results(path: Path) -> None:
    """Bring results.nc and the snapshot of an owned folder up to date, unless they are."""
    folder = RunFolder(path)
    manifest = folder.manifest
    written = folder.from_snapshot(Part.RESULTS_FILE, manifest)
    if written and written == checksum_of(path / RESULTS):
        return

    sketches = folder.sketches()
    key = snapshot_key(path, manifest, sketches)  # first, so that it covers no unread record
    results = folder.collect(manifest)
    parts = {
        Part.RESULTS: pack(results, manifest),
        Part.QUICKEST: pack(results.quickest, manifest),
    }
    folder.complete(results)
    dataset = results.dataset(sketches)
    replace_file(path / RESULTS, _as_netcdf(dataset))
    if results.lacks_damaged_cells():  # each read must warn of those
        return
    parts[Part.DATASET] = pack(dataset, manifest)
    parts[Part.RESULTS_FILE] = pack(checksum_of(path / RESULTS), manifest)
    replace_file(path / SNAPSHOT, pack_snapshot(key, parts))


def _as_netcdf(dataset: xr.Dataset) -> memoryview:
    encoding: dict[Any, Any] = {name: {"zlib": True} for name in dataset.data_vars}
    for name in {"status", CHOSEN, TIMED_ON} & dataset.variables.keys():
        encoding[name] = {"zlib": True, "dtype": "S1"}  # HDF5 compresses only text of fixed width
    # Coordinates first, or h5netcdf makes each dimension twice, and takes a third longer.
    ordered = dataset.coords.to_dataset().assign(dataset.data_vars).assign_attrs(dataset.attrs)
    # In memory first: HDF5 takes locks that Lustre may refuse, and handles a full disk badly.
    # Not by to_netcdf, which asks the scheduler of any default Dask client for a lock.
    content = io.BytesIO()
    with H5NetCDFStore.open(content, mode="w", lock=False) as store:
        ordered.dump_to_store(store, encoding=encoding)
    return content.getbuffer()
