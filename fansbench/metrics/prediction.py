"""What a fitted method says about the test rows, checked before any metric sees it."""

import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

_ROUNDING = 1e-3  # how far probabilities may be from adding up to 1


class Prediction(NamedTuple):
    rows: NDArray[np.intp]  # positions in the table
    classes: NDArray[Any]  # sorted; for metrics, also those that training lacked
    codes: NDArray[np.intp]  # each row's predicted class, as its position in `classes`
    probabilities: NDArray[np.float64] | None = None  # a column for each class
    decisions: NDArray[np.float64] | None = None  # likewise; the larger, the likelier

    @property
    def labels(self) -> NDArray[Any]:
        return self.classes[self.codes]

    @property
    def scores(self) -> NDArray[np.float64] | None:
        return self.decisions if self.probabilities is None else self.probabilities

    def among(self, classes: NDArray[Any], positions: Any) -> "Prediction":
        """Its own classes become these `positions` of `classes`. The others get no chance."""

        def widened(scores: Any, lowest: Any) -> NDArray[np.float64] | None:
            if scores is None:
                return None
            columns = np.full((len(scores), len(classes)), lowest(scores), float)
            columns[:, positions] = scores
            return columns

        return Prediction(
            self.rows,
            classes,
            np.asarray(positions, np.intp)[self.codes],
            widened(self.probabilities, lambda scores: 0),
            widened(self.decisions, lambda scores: scores.min() - 1),
        )

    def checksum(self) -> int:
        return zlib.crc32(self.codes.astype("<i8").tobytes())


class Tested(NamedTuple):
    """A prediction beside the true classes: all that a metric needs, so it is what a run keeps."""

    prediction: Prediction  # its rows are positions in the data as read
    y: NDArray[Any]
    groups: NDArray[Any] | None = None  # numbered
    seed: int = 0  # for a random metric

    def take(self, rows: NDArray[np.intp]) -> "Tested":
        ids, classes, codes, probabilities, decisions = self.prediction
        scores = (None if each is None else each[rows] for each in (probabilities, decisions))
        groups = None if self.groups is None else self.groups[rows]
        return Tested(
            Prediction(ids[rows], classes, codes[rows], *scores), self.y[rows], groups, self.seed
        )


def pooled(folds: Sequence[Tested]) -> Tested:
    """Several folds of one table as one test set."""

    def stacked(arrays: list[Any]) -> Any:
        return None if any(each is None for each in arrays) else np.concatenate(arrays)

    ids, classes, *answers = map(list, zip(*(each.prediction for each in folds), strict=True))
    prediction = Prediction(stacked(ids), classes[0], *map(stacked, answers))
    return Tested(prediction, stacked([each.y for each in folds]), None, folds[0].seed)


def checked_prediction(
    rows: NDArray[np.intp],
    known: NDArray[Any],
    classes: Any,
    labels: Any,
    probabilities: Any,
    decisions: Any,
) -> Prediction:
    """From an estimator's answers, whose columns follow `classes`. It was trained on `known`."""
    classes, labels = np.asarray(classes).tolist(), np.asarray(labels)
    position = {label: j for j, label in enumerate(known.tolist())}
    if not set(classes) <= set(position):
        raise ValueError(f"classes_ is {classes}, but the data has {known.tolist()}.")
    if labels.shape not in (rows.shape, (len(rows), 1)):
        raise ValueError(f"predict gave the shape {labels.shape}, not {rows.shape}.")
    distinct, inverse = np.unique(labels.ravel(), return_inverse=True)
    if strange := [each for each in distinct.tolist() if each not in classes]:
        raise ValueError(f"predict gave {strange[0]!r}, which is no class of the data.")
    codes = np.array([classes.index(each) for each in distinct.tolist()], np.intp)[inverse]
    shape = len(rows), len(classes)
    if probabilities is not None:
        probabilities = _checked(np.asarray(probabilities, float), shape)
    if decisions is not None:
        decisions = np.asarray(decisions, float).reshape(len(rows), -1)
        decisions = np.c_[-decisions, decisions] if decisions.shape[1] == 1 else decisions
        usable = decisions.shape == shape  # and not, for one, a column for each pair of classes
        decisions = decisions if usable else None
    own = Prediction(rows, np.asarray(classes), codes, probabilities, decisions)
    return own.among(known, [position[each] for each in classes])


def _checked(probabilities: NDArray[np.float64], shape: tuple[int, int]) -> NDArray[np.float64]:
    if probabilities.shape != shape:
        raise ValueError(f"predict_proba gave the shape {probabilities.shape}, not {shape}.")
    valid = (abs(probabilities.sum(axis=1) - 1) <= _ROUNDING) & (probabilities >= -1e-9).all(axis=1)
    if not valid.all():
        raise ValueError(
            "predict_proba must give numbers from 0 to 1 that add up to 1 in each row, but it "
            f"gave {probabilities[~valid][0][:10].tolist()}."
        )
    return probabilities
