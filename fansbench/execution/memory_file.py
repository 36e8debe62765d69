"""Holds a pickle in a file without a name, which all of a user's processes on a machine can map.

The system frees such a file once no process has it open or mapped, so even `kill -9` leaves nothing
behind. On Linux it lies in memory, not in /dev/shm or TMPDIR, and others open it through /proc.
"""

import contextlib
import mmap
import os
import pickle
import stat
import tempfile
from collections.abc import Iterator
from typing import Any, BinaryIO, NamedTuple

from ..errors import RunError
from .provenance import origin

_ALIGNMENT = 64
_MARK_BYTES = 16


class Layout(NamedTuple):
    """What a file holds: a random mark, a pickle, and the pickle's out-of-band buffers."""

    mark: bytes
    extents: list[tuple[int, int]]  # where the pickle and each buffer start and end

    @property
    def size(self) -> int:
        return self.extents[-1][1]


class MemoryFile:
    """An open file without a name. It is closed when nothing refers to it any more."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file

    def __del__(self) -> None:
        self._file.close()

    @classmethod
    def create(cls, mark: bytes) -> "MemoryFile":
        """Start a file that only this user can open."""
        with _reporting_lack_of_room():
            if hasattr(os, "memfd_create"):
                descriptor = os.memfd_create("fansbench-table")
                os.fchmod(descriptor, 0o600)
                created = cls(open(descriptor, "r+b", buffering=0))  # noqa: SIM115
            else:
                created = cls(tempfile.TemporaryFile(buffering=0))  # noqa: SIM115
        created.append(mark)
        return created

    @classmethod
    def open(cls, path: str, mark: bytes) -> "MemoryFile | None":
        """Open another process's file. Give None if it is gone, or out of reach from here."""
        with contextlib.suppress(OSError):
            # By now the path may stand for anything else, even a pipe.
            if stat.S_ISREG(os.stat(path).st_mode):
                opened = cls(open(path, "rb", buffering=0))  # noqa: SIM115
                if opened._file.read(len(mark)) == mark:
                    return opened
        return None

    @property
    def path(self) -> str:
        """Where other processes can open it, for as long as this one has it open."""
        return f"/proc/{os.getpid()}/fd/{self._file.fileno()}"

    @property
    def size(self) -> int:
        return os.fstat(self._file.fileno()).st_size

    def append(self, content: bytes | memoryview) -> None:
        unwritten = memoryview(content)
        with _reporting_lack_of_room():
            while unwritten:
                unwritten = unwritten[self._file.write(unwritten) :]

    def map(self) -> memoryview:
        """Map the file. A page that this process writes to becomes its own, so no other sees it."""
        return memoryview(mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_COPY))

    def unpickle(self, layout: Layout) -> Any:
        """Load the pickle. Its arrays are views of the file."""
        mapped = self.map()
        pickled, *buffers = (mapped[start:end] for start, end in layout.extents)
        return pickle.loads(pickled, buffers=buffers)


def write_pickle(pickled: bytes, buffers: list[memoryview]) -> tuple[MemoryFile, Layout]:
    """Put a pickle and its out-of-band buffers into a new file."""
    mark = os.urandom(_MARK_BYTES)
    file = MemoryFile.create(mark)
    extents = []
    for content in [memoryview(pickled), *buffers]:
        file.append(bytes(-file.size % _ALIGNMENT))
        start = file.size
        file.append(content)
        extents.append((start, file.size))
    return file, Layout(mark, extents)


@contextlib.contextmanager
def _reporting_lack_of_room() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        message = f"Cannot hold the data for the workers on {origin().host}: {error.strerror}."
        if not hasattr(os, "memfd_create"):
            message += f" Name a folder with more room than {tempfile.gettempdir()} in TMPDIR."
        raise RunError(message) from error
