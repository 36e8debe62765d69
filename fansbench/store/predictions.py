"""Stores predictions: a NumPy array for each cell, one after another in a session's file."""

import io
import zlib
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..metrics.prediction import LabelledPrediction, Prediction
from .record import Record, StoredPrediction

PREDICTIONS = "predictions"


def predictions_file(folder: Path, session: int) -> Path:
    return folder / PREDICTIONS / f"{session:04}.npys"


def pack_prediction(tested: LabelledPrediction) -> tuple[bytes, StoredPrediction]:
    """Write a prediction as a .npy array. The driver fills in where it is stored."""
    prediction = tested.prediction
    columns = {
        "row": prediction.rows.astype("<u2" if prediction.rows.max() < 2**16 else "<u4"),
        "y_true": np.searchsorted(prediction.classes, tested.y).astype("u1"),
        "y_pred": prediction.codes.astype("u1"),
    }
    if tested.groups is not None:
        columns["group"] = tested.groups.astype("<u4")
    if prediction.probabilities is not None:
        columns["probabilities"] = np.asarray(prediction.probabilities, "<f8")
    if prediction.decisions is not None:
        decisions = np.asarray(prediction.decisions, "<f8")
        is_mirrored = np.array_equal(decisions[:, :1], -decisions[:, 1:])  # as with two classes
        columns["decisions"] = decisions[:, 1:] if is_mirrored else decisions
    if prediction.true_probabilities is not None:
        columns["true_probabilities"] = np.asarray(prediction.true_probabilities, "<f8")

    fields = [(name, column.dtype, column.shape[1:]) for name, column in columns.items()]
    array = np.empty(len(prediction.rows), fields)
    for name, column in columns.items():
        array[name] = column
    content = _header(array.dtype, len(array)) + array.tobytes()
    classes = tuple(prediction.classes.tolist())
    return content, StoredPrediction(0, 0, len(content), zlib.crc32(content), classes, tested.seed)


# NumPy is slow to write and to read a header, and most cells of a run have the same one.
@lru_cache(256)
def _header(row_type: np.dtype[Any], n_rows: int) -> bytes:
    stream = io.BytesIO()
    description = {"descr": row_type.descr, "fortran_order": False, "shape": (n_rows,)}
    np.lib.format.write_array_header_1_0(stream, description)
    return stream.getvalue()


@lru_cache(256)
def _row_type(header: bytes) -> Any:
    stream = io.BytesIO(header)
    np.lib.format.read_magic(stream)
    return np.lib.format.read_array_header_1_0(stream)[2]


def _unpack(content: bytes, kept: StoredPrediction) -> LabelledPrediction:
    header_size = 10 + int.from_bytes(content[8:10], "little")
    array = np.frombuffer(content, _row_type(content[:header_size]), offset=header_size)
    columns = {name: array[name].copy() for name in array.dtype.names or ()}
    decisions = columns.get("decisions")
    if decisions is not None and decisions.shape[1] < len(kept.classes):
        decisions = np.c_[-decisions, decisions]
    classes = np.array(kept.classes)
    rows = columns["row"].astype(np.intp)
    codes = columns["y_pred"].astype(np.intp)
    true = columns.get("true_probabilities")
    prediction = Prediction(rows, classes, codes, columns.get("probabilities"), decisions, true)
    return LabelledPrediction(
        prediction, classes[columns["y_true"]], columns.get("group"), kept.seed
    )


class Predictions:
    """The predictions in a run folder or, without one, those that a run holds in memory."""

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder
        self.memory = bytearray()

    def read(self, kept: StoredPrediction) -> LabelledPrediction:
        return _unpack(self.read_bytes(kept), kept)

    def read_bytes(self, kept: StoredPrediction) -> bytes:
        """Read a prediction as it is stored. Raise InputError if it is gone or damaged."""
        if self.folder is None:
            return bytes(self.memory[kept.offset : kept.offset + kept.size])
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
        return content


def placed(records: list[Record], session: int, offset: int) -> tuple[list[Record], bytes]:
    """Give the records as they will be once their predictions are appended, and those bytes."""
    placed_records = []
    contents = []
    for record in records:
        if record.prediction_bytes and record.prediction_place:
            contents.append(record.prediction_bytes)
            place = record.prediction_place._replace(session=session, offset=offset)
            record = record._replace(prediction_place=place, prediction_bytes=None)
            offset += place.size
        placed_records.append(record)
    return placed_records, b"".join(contents)
