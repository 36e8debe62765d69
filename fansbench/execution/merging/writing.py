"""Writes the merged folder, which appears whole or not at all."""

import contextlib
import os
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from ...errors import InputError
from ...store.predictions import Predictions
from ...store.record import Record
from ...store.writing.files import writing
from ...store.writing.recorder import SessionWriter, owning

_BATCH_BYTES = 2**20
_RECORD_BYTES = 500  # roughly


def check_is_free(out: Path, inputs: list[Path]) -> None:
    """Refuse a place that holds anything, or at which an input would change."""
    for path in inputs:
        if out.resolve().is_relative_to(path.resolve()):
            raise InputError(
                f"{out} is {path} or lies in it, and merging leaves its inputs alone. "
                "Give another folder with --out."
            )
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} exists already. Delete it, or give another folder with --out.")
    if out.resolve() == Path.cwd():
        raise InputError("A merge makes a new folder, which cannot be the current one.")


@contextlib.contextmanager
def drafting(out: Path) -> Iterator[Path]:
    """Give a hidden folder beside `out`, and rename it to that if the block succeeds."""
    out = out.resolve()
    hidden = out.with_name(f".{out.name}.merging")
    draft = hidden / "draft"
    with contextlib.ExitStack() as cleaning, owning(hidden):
        cleaning.callback(shutil.rmtree, hidden, ignore_errors=True)  # once it is ours to delete
        with writing(out):
            if draft.exists():  # from a merge that was killed
                shutil.rmtree(draft)
            draft.mkdir()
        yield draft
        with writing(out):
            if out.exists():
                out.rmdir()  # which fails unless it is still empty
            os.rename(draft, out)


def copy_session(records: Iterable[Record], source: Path, draft: Path, session: int) -> None:
    """Write records as one session of the draft, with their predictions from `source`."""
    predictions = Predictions(source)
    with contextlib.ExitStack() as stack:
        writer = SessionWriter(draft, session, stack)
        batch = []
        size = 0
        for record in records:
            if kept := record.prediction_place:
                record = record._replace(prediction_bytes=predictions.read_bytes(kept))
                size += kept.size
            batch.append(record)
            size += _RECORD_BYTES
            if size > _BATCH_BYTES:
                writer.append(batch)
                batch = []
                size = 0
        writer.append(batch)
        writer.sync()
