"""Scores a cell on a worker: its prediction, its fitted model, and `majority` on its rows."""

from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any

import numpy as np

from ...catch_warnings import caught_warnings
from ...data.encoding import Sample
from ...labels import VARIABLES
from ...methods.preparation.groups import fit
from ...methods.searches import without_searches
from ...metrics.built_in import BY_ROW, STANDARD
from ...metrics.grid_values import by_dimensions, placed
from ...metrics.majority import MajorityScorer, counts_of_table, majority_in_place_of, score_quietly
from ...metrics.metric import (
    COEFFICIENTS,
    TRUE_PROBABILITIES,
    Metric,
    score_model,
    score_prediction,
)
from ...metrics.prediction import LabelledPrediction, Prediction
from ...randomness import seed_global_generators
from ...resampling.schemes import scheme_named
from ...store.record import Record
from ...study.design.design import Design
from ...study.design.metric_grid import points_of
from ...study.design.settings import DataPoint, Draw, Setting
from ...study.true_values import true_coefficients, true_probabilities


class CellScorer:
    """The scorer of a design's cells."""

    def __init__(self, design: Design) -> None:
        self._positive = design.positive
        self._metrics = STANDARD | design.metrics
        of_predictions = _of_predictions(self._metrics)
        self._majority = MajorityScorer(
            {name: metric for name, metric in of_predictions.items() if not metric.grid}
        )
        self._majority_by_row = MajorityScorer({})
        self._needs_probabilities = any(
            metric.needs == TRUE_PROBABILITIES for metric in design.metrics.values()
        )
        # The methods on one draw mostly follow each other.
        self._last_draw: Draw | None = None
        self._last_majority: dict[str, float] = {}

    def needs_decisions(self, has_probabilities: bool) -> bool:
        metrics = _of_predictions(self._metrics).values()
        return any(metric.needs_decisions(has_probabilities) for metric in metrics)

    def with_truth(
        self, prediction: Prediction, point: DataPoint, draw: Draw
    ) -> LabelledPrediction:
        """Restate a prediction for all classes and the rows as read, beside what is true."""
        table = draw.table
        rows = prediction.rows
        classes = draw.classes
        prediction = prediction.with_classes(classes, np.searchsorted(classes, prediction.classes))
        prediction = prediction._replace(rows=table.ids_of(rows))
        # Those of a built-in simulation would take time to compute.
        if self._needs_probabilities or table.probabilities is not None:
            true = true_probabilities(point, table, rows)
            prediction = prediction._replace(true_probabilities=true)
        groups = None if table.groups_of(rows) is None else draw.group_numbers[rows]
        return LabelledPrediction(prediction, table.y[rows], groups, draw.random_state)

    def records(
        self,
        at: dict[str, Any],
        setting: Setting,
        draw: Draw,
        tested: LabelledPrediction,
        model: Any,
    ) -> list[Record]:
        """Give the scores at the cell's place, and then at each grid value that its fit lacks."""
        fitted = cache(partial(_fitted, setting, draw, model))
        records = []
        for dimensions, metrics in by_dimensions(self._metrics, at).items():
            for point in points_of(setting, dimensions):
                record = Record(at | point, added=bool(point))
                records.append(self._score(record, metrics, setting, draw, tested, fitted))

        own, *added = records  # the standard metrics come first, and take no grid value
        values = {
            name: float(by_row(tested.y, tested.prediction).mean())
            for name, by_row in BY_ROW.items()
        }
        values |= own.values
        standard_first = {name: values[name] for name in VARIABLES if name in values}
        majority = self._score_majority(setting, draw, tested) | dict(own.majority)
        return [own._replace(values=standard_first | values, majority=majority), *added]

    def _score(
        self,
        record: Record,
        metrics: Mapping[str, Metric],
        setting: Setting,
        draw: Draw,
        tested: LabelledPrediction,
        fitted: Callable[[], tuple[Any, Sample]],
    ) -> Record:
        positive = self._positive.get(setting.data.dataset)
        metrics = placed(metrics, record.at)
        of_predictions = _of_predictions(metrics)
        if scheme_named(draw.splits.scheme).pools_folds:  # the driver scores them together
            of_predictions = {}
        with caught_warnings() as caught:
            values = score_prediction(of_predictions, tested, positive)
            for name, metric in metrics.items():
                if metric.of_model:
                    model, sample = fitted()
                    truth = draw.table.truth
                    if metric.needs == COEFFICIENTS:
                        truth = true_coefficients(setting.data, draw, positive, sample.X_test)
                    if not metric.is_users:  # ours read weights, which a search does not show
                        model = without_searches(model)
                    seed_global_generators(draw.random_state)
                    values |= score_model(name, metric, model, sample.X_test, sample.y_test, truth)

        majority = {}
        if of_grid := {name: metric for name, metric in of_predictions.items() if metric.point}:
            of_majority = majority_in_place_of([tested], [tuple(draw.training_counts.tolist())])
            majority = score_quietly(of_grid, of_majority, positive)
        return record._replace(values=values, majority=majority, warnings=tuple(sorted(caught)))

    def _score_majority(
        self, setting: Setting, draw: Draw, tested: LabelledPrediction
    ) -> dict[str, float]:
        """Score `majority` by the metrics that take no grid value, once for each draw."""
        if draw is not self._last_draw:
            scorer = self._majority
            counts = tuple(draw.training_counts.tolist())
            if scheme_named(draw.splits.scheme).pools_folds:
                scorer = self._majority_by_row
                counts = counts_of_table(counts, tested.y, draw.classes)
            self._last_majority = scorer.score(
                tested.y,
                draw.classes,
                counts,
                draw.random_state,
                self._positive.get(setting.data.dataset),
                tested.prediction.true_probabilities,
            )
            self._last_draw = draw
        return self._last_majority


def _of_predictions(metrics: Mapping[str, Metric]) -> dict[str, Metric]:
    return {name: metric for name, metric in metrics.items() if not metric.of_model}


def _fitted(setting: Setting, draw: Draw, model: Any) -> tuple[Any, Sample]:
    """Give a cell's whole model, and its rows."""
    estimator, sample = setting.prepare(draw)  # anew, as the fit may have written to its rows
    if model is None:  # its parts made no whole model
        seed_global_generators(draw.random_state)
        model = fit(estimator, sample.X_train, sample.y_train, sample.groups)
    return model, sample
