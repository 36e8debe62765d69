"""Holds what a fitted method says about the test rows, and checks it before any metric sees it."""

import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

_ROUNDING = 1e-3  # how far probabilities may be from adding up to 1
_LEAST_PROBABILITY = 1e-15


class Prediction(NamedTuple):
    """The predicted class of each test row, and its scores if the method gives any."""

    rows: NDArray[np.intp]  # positions in the table
    classes: NDArray[Any]  # sorted; for metrics, also those that training lacked
    codes: NDArray[np.intp]  # each row's predicted class, as its position in `classes`
    probabilities: NDArray[np.float64] | None = None  # a column for each class
    decisions: NDArray[np.float64] | None = None  # likewise; the larger, the likelier
    true_probabilities: NDArray[np.float64] | None = None  # likewise, where the data has them

    @property
    def labels(self) -> NDArray[Any]:
        return self.classes[self.codes]

    @property
    def scores(self) -> NDArray[np.float64] | None:
        return self.decisions if self.probabilities is None else self.probabilities

    def with_classes(self, classes: NDArray[Any], positions: Any) -> "Prediction":
        """Restate it for all of `classes`, in which its own have these `positions`.

        The other classes get a probability of 0, and the lowest decision value.
        """
        shape = (len(self.rows), len(classes))
        probabilities = None
        if self.probabilities is not None:
            probabilities = np.zeros(shape)
            probabilities[:, positions] = self.probabilities
        decisions = None
        if self.decisions is not None:
            decisions = np.full(shape, self.decisions.min() - 1, float)
            decisions[:, positions] = self.decisions
        codes = np.asarray(positions, np.intp)[self.codes]
        return Prediction(self.rows, classes, codes, probabilities, decisions)

    def checksum(self) -> int:
        return zlib.crc32(self.codes.astype("<i8").tobytes())


class LabelledPrediction(NamedTuple):
    """A prediction beside the true classes: all that a metric needs, so it is what a run keeps."""

    prediction: Prediction  # its rows are positions in the data as read
    y: NDArray[Any]
    groups: NDArray[Any] | None = None  # numbered
    seed: int = 0  # for a random metric

    def take(self, rows: NDArray[np.intp]) -> "LabelledPrediction":
        """Select some of the test rows, by their positions here."""
        prediction = self.prediction._replace(
            rows=self.prediction.rows[rows],
            codes=self.prediction.codes[rows],
            probabilities=_take(self.prediction.probabilities, rows),
            decisions=_take(self.prediction.decisions, rows),
            true_probabilities=_take(self.prediction.true_probabilities, rows),
        )
        return LabelledPrediction(prediction, self.y[rows], _take(self.groups, rows), self.seed)


def hits(y: NDArray[Any], prediction: Prediction) -> NDArray[Any]:
    return np.asarray(prediction.labels == y)


def log_losses(y: NDArray[Any], prediction: Prediction) -> NDArray[Any]:
    if prediction.probabilities is None:
        return np.full(len(y), np.nan)
    is_true_class = y[:, None] == prediction.classes
    of_true_class = (prediction.probabilities * is_true_class).sum(axis=1)
    return np.asarray(-np.log(np.clip(of_true_class, _LEAST_PROBABILITY, 1)))


def pooled(folds: Sequence[LabelledPrediction]) -> LabelledPrediction:
    """Join several folds of one table into one test set."""
    prediction = Prediction(
        rows=_join([fold.prediction.rows for fold in folds]),
        classes=folds[0].prediction.classes,
        codes=_join([fold.prediction.codes for fold in folds]),
        probabilities=_join([fold.prediction.probabilities for fold in folds]),
        decisions=_join([fold.prediction.decisions for fold in folds]),
        true_probabilities=_join([fold.prediction.true_probabilities for fold in folds]),
    )
    y = _join([fold.y for fold in folds])
    groups = _join([fold.groups for fold in folds])
    return LabelledPrediction(prediction, y, groups, folds[0].seed)


def checked_prediction(
    rows: NDArray[np.intp],
    data_classes: NDArray[Any],
    model_classes: Any,
    labels: Any,
    probabilities: Any,
    decisions: Any,
) -> Prediction:
    """Check a model's answers, and reorder their columns from `model_classes` to `data_classes`."""
    classes = np.asarray(model_classes).tolist()
    position_in_data = {label: j for j, label in enumerate(data_classes.tolist())}
    if not set(classes) <= set(position_in_data):
        raise ValueError(f"classes_ is {classes}, but the data has {data_classes.tolist()}.")
    codes = _checked_codes(np.asarray(labels), classes, len(rows))
    shape = (len(rows), len(classes))
    if probabilities is not None:
        probabilities = _checked_probabilities(np.asarray(probabilities, float), shape)
    if decisions is not None:
        decisions = _decisions_by_class(np.asarray(decisions, float), shape)
    prediction = Prediction(rows, np.asarray(classes), codes, probabilities, decisions)
    return prediction.with_classes(data_classes, [position_in_data[label] for label in classes])


def _checked_codes(labels: NDArray[Any], classes: list[Any], rows: int) -> NDArray[np.intp]:
    if labels.shape not in ((rows,), (rows, 1)):
        raise ValueError(f"predict gave the shape {labels.shape}, not {(rows,)}.")
    distinct, inverse = np.unique(labels.ravel(), return_inverse=True)
    codes = []
    for label in distinct.tolist():
        if label not in classes:
            raise ValueError(f"predict gave {label!r}, which is no class of the data.")
        codes.append(classes.index(label))
    return np.array(codes, np.intp)[inverse]


def _checked_probabilities(probabilities: NDArray[Any], shape: tuple[int, int]) -> NDArray[Any]:
    if probabilities.shape != shape:
        raise ValueError(f"predict_proba gave the shape {probabilities.shape}, not {shape}.")
    adds_up = abs(probabilities.sum(axis=1) - 1) <= _ROUNDING
    is_valid = adds_up & (probabilities >= -1e-9).all(axis=1)
    if not is_valid.all():
        raise ValueError(
            "predict_proba must give numbers from 0 to 1 that add up to 1 in each row, but it "
            f"gave {probabilities[~is_valid][0][:10].tolist()}."
        )
    return probabilities


def _decisions_by_class(decisions: NDArray[Any], shape: tuple[int, int]) -> NDArray[Any] | None:
    """Give a column for each class, or None for other columns, such as one for each class pair."""
    decisions = decisions.reshape(shape[0], -1)
    if decisions.shape[1] == 1:
        decisions = np.c_[-decisions, decisions]
    return decisions if decisions.shape == shape else None


def _take(array: NDArray[Any] | None, rows: NDArray[np.intp]) -> NDArray[Any] | None:
    return None if array is None else array[rows]


def _join(arrays: list[Any]) -> Any:
    return None if any(array is None for array in arrays) else np.concatenate(arrays)
