"""Takes a unit from its draw to its records. It knows nothing of Dask, so `replay` runs it too."""

import time
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ...evaluation.choice import evaluation_for
from ...evaluation.protocol import Evaluated, Evaluation, Problem, seed_global_generators
from ...scoring.built_in import standard_values
from ...store.record import Record
from ...study.cells import DataPoint, Draw, Setting
from ...study.design import Design
from ...study.sources import FixedSource
from ...warning_net import caught_warnings
from ..provenance import origin
from ..scheduling.plan import Unit


class Part(NamedTuple):
    result: Any
    warnings: set[str]


class _Work(NamedTuple):
    settings: list[Setting]
    draw: Draw
    evaluation: Evaluation
    problem: Problem
    warnings: set[str]  # from drawing the data, and so of every cell that uses it


def metric_note(name: str) -> str:
    return f"(In the metric {name}.)"


class CellComputer:
    def __init__(self, design: Design, clock: Callable[[], float] = time.process_time) -> None:
        self._design, self._clock = design, clock
        self._draw = lru_cache(2)(self._fresh_draw)

    def _fresh_draw(self, point: DataPoint, repetition: int) -> tuple[Draw, set[str]]:
        with caught_warnings() as caught:
            return point.draw(self._design.seed, repetition), caught

    def _needs_decisions(self, has_probabilities: bool) -> bool:
        return any(
            each.needs_decisions(has_probabilities) for each in self._design.metrics.values()
        )

    def _prepare(self, unit: Unit) -> _Work:
        settings = [self._design.settings[index] for index in unit.settings]
        first, *others = settings
        draw, warned = self._draw(first.data, unit.repetition)
        estimator, sample = first.prepare(draw, self._design.input_of(first))
        estimators = [estimator, *(each.estimator(draw.random_state) for each in others)]
        problem = Problem(estimators, sample, draw.random_state, self._needs_decisions, self._clock)
        return _Work(settings, draw, evaluation_for(estimator), problem, warned)

    def run_parts(self, unit: Unit, which: slice) -> dict[int, Part]:
        return self._run(self._prepare(unit), which)

    def _run(self, work: _Work, which: slice) -> dict[int, Part]:
        classes, parts = len(np.unique(work.problem.sample.y_train)), {}
        for index in range(work.evaluation.count_parts(classes))[which]:
            with caught_warnings() as caught:
                parts[index] = Part(work.evaluation.run(work.problem, index), caught)
        return parts

    def records(self, unit: Unit, parts: Mapping[int, Part] | None = None) -> list[Record]:
        """One for each setting. Without `parts` from elsewhere, it runs them all."""
        work = self._prepare(unit)
        ordered = [part for _, part in sorted((parts or self._run(work, slice(None))).items())]
        with caught_warnings() as caught:
            results = work.evaluation.combine(work.problem, [each.result for each in ordered])
        warned = caught.union(work.warnings, *(each.warnings for each in ordered))
        table, split = work.draw.table, work.draw.split
        common = Record(
            {},
            checksum=0
            if isinstance(work.settings[0].data.source, FixedSource)
            else table.checksum(),
            test_share=len(split.test) / len(table.y),
            origin=origin(),
        )
        records = []
        for setting, result in zip(work.settings, results, strict=True):
            with caught_warnings() as caught:
                values = self._score(setting, work.draw, result)
            own = tuple(sorted(caught | warned | result.warnings))
            at, predicted = setting.place(unit.repetition), result.prediction.checksum()
            records.append(common._replace(at=at, values=values, predicted=predicted, warnings=own))
        return records

    def _score(self, setting: Setting, draw: Draw, result: Evaluated) -> dict[str, float]:
        prediction, positive = result.prediction, self._design.positive.get(setting.data.dataset)
        if setting.adapter.numbers_classes:
            prediction = prediction._replace(classes=np.unique(draw.table.y[draw.split.train]))
        y = draw.table.y[prediction.rows]
        values = standard_values(y, prediction)
        for name, metric in self._design.metrics.items():
            seed_global_generators(draw.random_state)  # for each, so that none depends on another
            try:
                values[name] = metric(y, prediction, positive)
            except Exception as error:
                error.add_note(metric_note(name))
                raise
        return values | {"seconds": result.seconds, "n_selected": result.n_selected}
