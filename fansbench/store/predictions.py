"""Kept predictions: a NumPy array for each cell, one after another in a file for each session."""

import io
import zlib
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..metrics.prediction import Prediction, Tested
from .record import Kept, Record

PREDICTIONS = "predictions"


def predictions_file(folder: Path, session: int) -> Path:
    return folder / PREDICTIONS / f"{session:04}.npys"


@lru_cache(256)
def _layout(rows: int, index: str, scores: tuple[int, int], grouped: bool) -> tuple[Any, bytes]:
    """The type of a row, and the array's header, which NumPy is slow to make."""
    fields: list[Any] = [("row", index), ("y_true", "u1"), ("y_pred", "u1")]
    fields += [("group", "<u4")] * grouped
    widths = zip(("probabilities", "decisions"), scores, strict=True)
    dtype = np.dtype(fields + [(name, "<f8", (width,)) for name, width in widths if width])
    description = {"descr": dtype.descr, "fortran_order": False, "shape": (rows,)}
    np.lib.format.write_array_header_1_0(header := io.BytesIO(), description)
    return dtype, header.getvalue()


def pack_prediction(tested: Tested) -> tuple[bytes, Kept]:
    """Where it is kept is for the driver to fill in."""
    (rows, classes, codes, probabilities, decisions), y, groups, seed = tested
    truth = np.searchsorted(classes, y)
    if decisions is not None and np.array_equal(decisions[:, :1], -decisions[:, 1:]):
        decisions = decisions[:, 1:]
    widths = tuple(0 if each is None else each.shape[1] for each in (probabilities, decisions))
    index = "<u2" if rows.max() < 2**16 else "<u4"
    dtype, header = _layout(len(rows), index, widths, groups is not None)
    array = np.empty(len(rows), dtype)
    columns = (rows, truth, codes, groups, probabilities, decisions)
    for name, column in zip(dtype.names, (c for c in columns if c is not None), strict=True):
        array[name] = column
    content = header + array.tobytes()
    return content, Kept(0, 0, len(content), zlib.crc32(content), tuple(classes.tolist()), seed)


@lru_cache(256)
def _row_type(header: bytes) -> Any:
    np.lib.format.read_magic(stream := io.BytesIO(header))
    return np.lib.format.read_array_header_1_0(stream)[2]


def _unpack(content: bytes, kept: Kept) -> Tested:
    start = 10 + int.from_bytes(content[8:10], "little")
    array = np.frombuffer(content, _row_type(content[:start]), offset=start)
    groups, probabilities, decisions = (
        array[name].copy() if name in (array.dtype.names or ()) else None
        for name in ("group", "probabilities", "decisions")
    )
    if decisions is not None and decisions.shape[1] < len(kept.classes):
        decisions = np.c_[-decisions, decisions]
    classes, (rows, codes) = (
        np.array(kept.classes),
        (array[k].astype(np.intp) for k in ("row", "y_pred")),
    )
    prediction = Prediction(rows, classes, codes, probabilities, decisions)
    return Tested(prediction, classes[array["y_true"]], groups, kept.seed)


class Predictions:
    """Those of a run folder, or without one, those that a run holds in memory."""

    def __init__(self, folder: Path | None) -> None:
        self.folder, self.memory = folder, bytearray()

    def read(self, kept: Kept) -> Tested:
        if self.folder is None:
            return _unpack(bytes(self.memory[kept.offset : kept.offset + kept.size]), kept)
        path = predictions_file(self.folder, kept.session)
        try:
            with open(path, "rb") as file:
                file.seek(kept.offset)
                content = file.read(kept.size)
        except FileNotFoundError:
            raise InputError(f"{path} is gone. If the folder was redone, read it again.") from None
        if zlib.crc32(content) != kept.crc:
            raise InputError(
                f"{path} is damaged. Delete it: the results stay, and its cells are fitted again "
                "if a further metric needs them."
            )
        return _unpack(content, kept)


def placed(records: list[Record], session: int, offset: int) -> tuple[list[Record], bytes]:
    """The records as they are once their predictions, also given, are appended at `offset`."""
    done, contents = [], []
    for record in records:
        if record.prediction and record.kept:
            contents.append(record.prediction)
            kept = Kept(session, offset, *record.kept[2:])
            record, offset = record._replace(kept=kept, prediction=None), offset + kept.size
        done.append(record)
    return done, b"".join(contents)
