"""Derives the score of `majority` for records of format 2, which have no training counts.

Where a split trains on all the rows that it does not test, and the kept predictions show the
class of every row of the table, the counts follow.
"""

import contextlib
from collections import Counter, defaultdict
from dataclasses import replace
from typing import Any

from ..errors import InputError
from ..metrics.built_in import STANDARD
from ..metrics.lookup import interpret
from ..metrics.majority import MajorityScorer, counts_of_table
from ..metrics.metric import Metric
from ..resampling.schemes import scheme_named
from ..resampling.schemes.hold_out import HoldOut
from .definition import Definition
from .predictions import Predictions
from .record import Record
from .results.results import Results


def derive_majority(results: Results, predictions: Predictions) -> None:
    """Enter the scores that can be derived into the results. Nothing is stored."""
    study = results.cells.definition
    records_by_dataset = defaultdict(list)
    for record in results.majority.uncounted.values():
        entry = study.data[record.dataset]
        is_own_hold_out = record.scheme == HoldOut.name and entry.cv is None
        if entry.shape and (is_own_hold_out or scheme_named(record.scheme).is_partition):
            records_by_dataset[record.dataset].append(record)
    results.majority.uncounted.clear()
    for records in records_by_dataset.values():
        with contextlib.suppress(InputError):  # damaged predictions leave the results readable
            _derive_on_table(results, records, predictions)


def _derive_on_table(results: Results, records: list[Record], predictions: Predictions) -> None:
    study = results.cells.definition
    entry = study.data[records[0].dataset]
    places = [record.prediction_place for record in records if record.prediction_place]
    class_of_row: dict[int, Any] = {}
    for tested in map(predictions.read, places):
        class_of_row.update(zip(tested.prediction.rows.tolist(), tested.y.tolist(), strict=True))
    if not entry.shape or len(class_of_row) != entry.shape[0]:
        return
    class_sizes = Counter(class_of_row.values())

    pools_folds = scheme_named(records[0].scheme).pools_folds
    scorer = MajorityScorer({} if pools_folds else _named_metrics(study, records[0].dataset))
    for record, tested in zip(records, map(predictions.read, places), strict=True):
        classes = tested.prediction.classes
        in_training = class_sizes - Counter(tested.y.tolist())
        counts = tuple(in_training[label] for label in classes.tolist())
        predicted = counts_of_table(counts, tested.y, classes) if pools_folds else counts
        scores = scorer.score(tested.y, classes, predicted, tested.seed, entry.positive)
        results.majority.add(Record(record.at, scores, majority=scores, training_counts=counts))


def _named_metrics(study: Definition, dataset: str) -> dict[str, Metric]:
    """Make the metrics that need no code of the user's, which reading a folder never imports."""
    metrics = dict(STANDARD)
    for name, entry in study.metrics.items():
        if isinstance(entry.written, str) and not entry.of_model:
            with contextlib.suppress(InputError):  # the path of a function is no metric's name
                _, metric = interpret(entry.written)
                metrics[name] = replace(metric, positive=entry.positive.get(dataset))
    return metrics
