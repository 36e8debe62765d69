"""Writes files so that a kill at any moment leaves them readable."""

import contextlib
import io
import os
from collections.abc import Iterator
from pathlib import Path

from ...errors import RunError


@contextlib.contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a failure to write into a RunError that names the path."""
    try:
        yield
    except OSError as error:
        raise RunError(
            f"Cannot write to {path}: {error.strerror}. What was recorded is kept; mend this "
            "and run the same command again."
        ) from error


def replace_file(path: Path, content: bytes | memoryview) -> None:
    """Write a file so that a reader sees the old content or the new, never a part."""
    draft = path.with_name(f".{path.name}.draft")
    with writing(path), contextlib.ExitStack() as stack:
        stack.callback(draft.unlink, missing_ok=True)
        with open(draft, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, path)


class AppendedFile:
    """A file that is made when it first gets something."""

    def __init__(self, path: Path, stack: contextlib.ExitStack) -> None:
        self.size = 0
        self._path = path
        self._stack = stack
        self._file: io.FileIO | None = None

    def append(self, content: bytes) -> None:
        rest = memoryview(content)
        while rest:
            if not self._file:
                self._path.parent.mkdir(exist_ok=True)
                self._file = self._stack.enter_context(io.FileIO(self._path, "x"))
            rest = rest[self._file.write(rest) :]
        self.size += len(content)

    def sync(self) -> None:
        if self._file:
            os.fsync(self._file.fileno())
