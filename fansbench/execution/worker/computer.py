"""Takes a unit from its draw to its records. It knows nothing of Dask, so `replay` runs it too."""

import contextlib
import time
import zlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ...catch_warnings import caught_warnings
from ...labels import VARIABLES, to_label
from ...methods.evaluation.choice import evaluation_for
from ...methods.evaluation.protocol import Evaluated, Evaluation, Problem
from ...methods.evaluation.timing import Clock, ProcessClock
from ...methods.groups import fit
from ...methods.structure import chosen_parameters, has_own_code
from ...metrics.built_in import BY_ROW
from ...metrics.lookup import STANDARD
from ...metrics.metric import score_model, score_prediction
from ...metrics.prediction import Tested
from ...notices import CellNotice
from ...randomness import seed_global_generators
from ...resampling.schemes import scheme_named
from ...store.predictions import pack_prediction
from ...store.record import Cost, Record
from ...study.design import Design
from ...study.settings import DataPoint, Draw, Setting
from ...study.sources import FixedSource
from ..provenance import origin, peak_megabytes
from ..scheduling.plan import Unit


class Part(NamedTuple):
    result: Any
    warnings: set[str]
    seconds: float = 0.0  # spent in another task


class _Work(NamedTuple):
    settings: list[Setting]
    draw: Draw
    evaluation: Evaluation
    problem: Problem
    warnings: set[str]  # from drawing the data, and so of every cell that uses it


class CellComputer:
    """`between_steps` is called after each of a unit's parts, if it has several."""

    def __init__(
        self,
        design: Design,
        clock: Clock | None = None,
        between_steps: Callable[[], None] = lambda: None,
    ) -> None:
        self._design = design
        self._clock = clock or ProcessClock()
        self._between_steps = between_steps
        self._of_model = {name: each for name, each in design.metrics.items() if each.of_model}
        self._of_prediction = STANDARD | {k: v for k, v in design.metrics.items() if not v.of_model}
        self._repetition, self._draw = lru_cache(2)(self._first_fold), lru_cache(2)(self._fold)

    def _first_fold(self, point: DataPoint, repetition: int) -> tuple[Draw, set[str]]:
        with caught_warnings() as caught:
            draw = point.draw(self._design.seed, repetition)
        if len(draw.splits) != (expected := self._design.count_folds(point)):
            raise ValueError(f"cv gives {len(draw.splits)} folds, but {expected} in repetition 0.")
        return draw, caught

    def _fold(self, point: DataPoint, repetition: int, fold: int) -> tuple[Draw, set[str]]:
        draw, caught = self._repetition(point, repetition)
        return replace(draw, fold=fold) if fold else draw, caught

    def _needs_decisions(self, has_probabilities: bool) -> bool:
        return any(each.needs_decisions(has_probabilities) for each in self._of_prediction.values())

    def _prepare(self, unit: Unit) -> _Work:
        settings = [self._design.settings[index] for index in unit.settings]
        first, *others = settings
        draw, warned = self._draw(first.data, unit.repetition, unit.fold)
        estimator, sample = first.prepare(draw)
        estimators = [estimator, *(setting.estimator(draw) for setting in others)]
        all_classes, counts = draw.classes
        scheme = scheme_named(draw.splits.scheme)
        is_wanted = unit.keep == "all" or (unit.keep == "test sets" and scheme.has_one_test_set)
        keeps = is_wanted or scheme.pools_folds
        problem = Problem(
            estimators,
            sample,
            all_classes[counts > 0],
            all_classes,
            draw.random_state,
            self._needs_decisions,
            self._clock,
            keeps,
        )
        return _Work(settings, draw, evaluation_for(estimator), problem, warned)

    def run_parts(self, unit: Unit, which: slice) -> dict[int, Part]:
        start = time.perf_counter()
        parts = self._run(self._prepare(unit), which)
        share = (time.perf_counter() - start) / max(1, len(parts))
        return {index: part._replace(seconds=share) for index, part in parts.items()}

    def _run(self, work: _Work, which: slice) -> dict[int, Part]:
        problem, parts = work.problem, {}
        count = work.evaluation.count_parts(problem.estimators[0], len(problem.classes))
        for index in range(count)[which]:
            with caught_warnings() as caught, _naming_the_way_out(work):
                parts[index] = Part(work.evaluation.run(problem, index), caught)
            if count > 1:
                self._between_steps()
        return parts

    def records(self, unit: Unit, parts: Mapping[int, Part] | None = None) -> list[Record]:
        """One for each setting. Without `parts` from elsewhere, it runs them all."""
        start, work = time.perf_counter(), self._prepare(unit)
        ordered = [part for _, part in sorted((parts or self._run(work, slice(None))).items())]
        with caught_warnings() as caught, _naming_the_way_out(work):
            results = work.evaluation.combine(work.problem, [each.result for each in ordered])
        warned = caught.union(work.warnings, *(each.warnings for each in ordered))
        draw, records = work.draw, []
        checksum, test_rows = _checksums(
            draw, isinstance(work.settings[0].data.source, FixedSource)
        )
        shared_seconds = time.perf_counter() - start + sum(each.seconds for each in ordered)
        for setting, result in zip(work.settings, results, strict=True):
            start, tested = time.perf_counter(), _tested(draw, result)
            with caught_warnings() as caught:
                values = self._score(setting, draw, result, tested)
            content, kept = pack_prediction(tested) if work.problem.keeps else (None, None)
            spent = round(shared_seconds / len(results) + time.perf_counter() - start, 6)
            record = Record(
                self._design.place(setting, unit.repetition, unit.fold),
                values,
                checksum=checksum,
                test_share=_test_share(draw),
                predicted=result.prediction.checksum(),
                origin=origin(),
                warnings=tuple(sorted(caught | warned | result.warnings)),
                notices=_notices(draw),
                scheme=draw.splits.scheme,
                test_rows=test_rows,
                cost=Cost(
                    result.fitting.cpu,
                    result.predicting.cpu,
                    spent,
                    peak_megabytes(),
                    (result.fitting + result.predicting).wall,
                ),
                chosen={k: _plain(v) for k, v in chosen_parameters(result.model).items()},
                kept=kept,
                prediction=content,
            )
            records.append(record)
        return records

    def _score(
        self, setting: Setting, draw: Draw, result: Evaluated, tested: Tested
    ) -> dict[str, float]:
        values = {
            name: float(of(tested.y, tested.prediction).mean()) for name, of in BY_ROW.items()
        }
        if not scheme_named(draw.splits.scheme).pools_folds:  # or the driver scores them
            positive = self._design.positive.get(setting.data.dataset)
            values |= score_prediction(self._of_prediction, tested, positive)
        values = {name: values[name] for name in VARIABLES if name in values} | values
        if self._of_model:
            values |= self._score_model(setting, draw, result.model)
        seconds = (result.fitting + result.predicting).cpu
        return values | {"seconds": seconds, "n_selected": result.n_selected}

    def _score_model(self, setting: Setting, draw: Draw, model: Any) -> dict[str, float]:
        estimator, sample = setting.prepare(draw)
        if model is None:  # its parts made no whole model
            seed_global_generators(draw.random_state)
            model = fit(estimator, sample.X_train, sample.y_train, sample.groups)
        values: dict[str, float] = {}
        for name, metric in self._of_model.items():
            seed_global_generators(draw.random_state)
            values |= score_model(
                name, metric, model, sample.X_test, sample.y_test, draw.table.truth
            )
        return values


@contextlib.contextmanager
def _naming_the_way_out(work: _Work) -> Iterator[None]:
    """Note on an error that the user's own code got more than plain numbers."""
    try:
        yield
    except Exception as error:
        setting, draw = work.settings[0], work.draw
        if has_own_code(setting.template) and not draw.is_all_numbers:
            form = setting.input_rule.choose(draw.table).input.form
            if form != "encoded":
                error.add_note(f'(Its input was {form}. For plain numbers, give input="encoded".)')
        raise


def _tested(draw: Draw, result: Evaluated) -> Tested:
    """In the user's terms again: the rows as they were read, and the classes by their labels."""
    table, rows, labels = draw.table, result.prediction.rows, draw.classes[0]
    prediction = result.prediction.among(labels, np.searchsorted(labels, result.prediction.classes))
    prediction = prediction._replace(rows=table.ids_of(rows))
    groups = None if table.groups_of(rows) is None else draw.group_numbers[rows]
    return Tested(prediction, table.y[rows], groups, draw.random_state)


def _notices(draw: Draw) -> tuple[CellNotice, ...]:
    labels, training_counts = draw.classes
    unseen = labels[training_counts == 0]
    if len(unseen) and np.isin(unseen, draw.table.y[draw.split.test]).any():
        return (CellNotice.UNSEEN_CLASS,)
    return ()


def _checksums(draw: Draw, is_fixed: bool) -> tuple[int, tuple[int, ...]]:
    """Of the table, and of test rows that may recur: as a set, and in their order."""
    rows = np.arange(len(draw.table.y)) if is_fixed else draw.table.row_checksums()
    checksum = 0 if is_fixed else int(rows.sum()) % 2**32
    if scheme_named(draw.splits.scheme).if_reshuffled is None:
        return checksum, ()
    tested = rows[np.sort(draw.split.test)].astype("<i8")
    return checksum, (zlib.crc32(np.sort(tested).tobytes()), zlib.crc32(tested.tobytes()))


def _test_share(draw: Draw) -> float:
    """Of the independent units in use: the groups, or else the rows."""
    train, test = draw.split
    if draw.table.groups_of(test) is not None:
        train, test = (np.unique(draw.group_numbers[rows]) for rows in (train, test))
    return len(test) / (len(train) + len(test))


def _plain(value: Any) -> Any:
    return None if value is None else to_label(value)
