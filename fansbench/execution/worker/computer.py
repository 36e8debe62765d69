"""Computes cells: draws the rows, fits the method, and scores its prediction.

Start at `CellComputer.records`. Nothing here knows of Dask, so `replay` and tests run it too.
"""

import contextlib
import time
import zlib
from collections.abc import Callable, Iterator, Mapping
from functools import cache, lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...catch_warnings import caught_warnings
from ...data.recurring_rows import TALLIED_REPETITIONS, RowTally, tally_rows
from ...methods.evaluation.choice import evaluation_for
from ...methods.evaluation.protocol import Evaluation, FitResult, Problem
from ...methods.evaluation.timing import Clock, ProcessClock
from ...methods.structure import has_own_code
from ...methods.threads import allowed_threads, map_in_threads
from ...notices import CellNotice
from ...resampling.schemes import scheme_named
from ...store.predictions import pack_prediction
from ...store.record import Cost, Origin, Record
from ...study.data.sources import FixedSource
from ...study.design.design import Design
from ...study.design.settings import DataPoint, Draw, Setting
from ..provenance import origin, peak_megabytes
from ..scheduling.plan import Unit
from .cell_scorer import CellScorer
from .searched import with_searches


class Part(NamedTuple):
    """The result of one part of an evaluation."""

    result: Any
    warnings: set[str]
    seconds: float = 0.0  # spent in another task


class _Work(NamedTuple):
    """A unit that is ready to be fitted."""

    settings: list[Setting]
    draw: Draw
    evaluation: Evaluation
    problem: Problem
    warnings: set[str]  # from drawing the data, and so of every cell that uses it


class CellComputer:
    """The computer of a design's cells.

    `between_steps` is called after each of a unit's parts, if it has several.
    """

    def __init__(
        self,
        design: Design,
        clock: Clock | None = None,
        between_steps: Callable[[], None] = lambda: None,
    ) -> None:
        self._design = design
        self._clock = clock or ProcessClock()
        self._between_steps = between_steps
        self._scorer = CellScorer(design)
        # Units that follow each other mostly share their rows.
        self._cached_repetition = lru_cache(2)(self._draw_repetition)
        self._cached_fold = lru_cache(2)(self._draw_fold)
        self._cached_tally = lru_cache(2)(self._tally)
        self._repeats_itself = cache(DataPoint.repeats_itself)

    def records(self, unit: Unit, parts: Mapping[int, Part] | None = None) -> list[Record]:
        """Fit, predict and score a unit, and give a record for each of its cells.

        `parts` are the results of `run_parts`, if other tasks have done the fitting.
        `added` records follow a cell's, if a metric takes a grid value that the fit does not.
        """
        start = time.perf_counter()
        work = self._prepare(unit)

        # Fit and predict. For most methods, that is one part: `plain.fit_and_predict`.
        if not parts:
            parts = self._run_parts(work, slice(None))
        outputs = [parts[index].result for index in sorted(parts)]
        with caught_warnings() as caught, _noting_input(work):
            results = work.evaluation.combine(work.problem, outputs)

        warnings = caught.union(work.warnings, *(part.warnings for part in parts.values()))
        tally = None if unit.fold else self._cached_tally(work.settings[0].data, unit.repetition)
        shared = _shared_record(work, warnings, tally)
        seconds = time.perf_counter() - start + sum(part.seconds for part in parts.values())

        # Score each prediction.
        records = []
        for setting, result in zip(work.settings, results, strict=True):
            record = shared._replace(at=self._design.place(setting, unit.repetition, unit.fold))
            records += self._add_scores(record, work, setting, result, seconds / len(results))
        return records

    def run_parts(self, unit: Unit, which: slice) -> dict[int, Part]:
        """Run some of a unit's parts, for `records` to combine in another task."""
        start = time.perf_counter()
        parts = self._run_parts(self._prepare(unit), which)
        seconds_per_part = (time.perf_counter() - start) / max(1, len(parts))
        return {index: part._replace(seconds=seconds_per_part) for index, part in parts.items()}

    def _prepare(self, unit: Unit) -> _Work:
        """Draw the rows, and make the seeded estimators and their input."""
        settings = [self._design.settings[index] for index in unit.settings]
        draw, warnings = self._cached_fold(settings[0].data, unit.repetition, unit.fold)
        estimator, sample = settings[0].prepare(draw)
        other_estimators = [setting.estimator(draw) for setting in settings[1:]]

        scheme = scheme_named(draw.splits.scheme)
        problem = Problem(
            estimators=[estimator, *other_estimators],
            sample=sample,
            classes=draw.classes[draw.training_counts > 0],
            all_classes=draw.classes,
            random_state=draw.random_state,
            needs_decisions=self._scorer.needs_decisions,
            clock=self._clock,
            keeps_prediction=unit.keep or scheme.pools_folds,
        )
        return _Work(settings, draw, evaluation_for(estimator), problem, warnings)

    def _draw_repetition(self, point: DataPoint, repetition: int) -> tuple[Draw, set[str]]:
        with caught_warnings() as caught:
            draw = point.draw(self._design.seed, repetition)
        expected = self._design.count_folds(point)
        if len(draw.splits) != expected:
            raise ValueError(f"cv gives {len(draw.splits)} folds, but {expected} in repetition 0.")
        return draw, caught

    def _tally(self, point: DataPoint, repetition: int) -> RowTally | None:
        """Tally the rows that a user's data function drew in one of its first repetitions."""
        is_users_function = not (isinstance(point.source, FixedSource) or point.source.built_in)
        if not is_users_function or repetition >= TALLIED_REPETITIONS:
            return None
        draw, _ = self._cached_repetition(point, repetition)
        repeats_itself = partial(self._repeats_itself, point, self._design.seed)
        with caught_warnings():  # the cell has those of its own draw
            return tally_rows(draw.table, draw.random_state, repeats_itself)

    def _draw_fold(self, point: DataPoint, repetition: int, fold: int) -> tuple[Draw, set[str]]:
        draw, warnings = self._cached_repetition(point, repetition)
        if fold:
            draw = draw.in_fold(fold)
        return draw, warnings

    def _run_parts(self, work: _Work, which: slice) -> dict[int, Part]:
        problem = work.problem
        count = work.evaluation.count_parts(problem.estimator, len(problem.classes))

        def run_part(index: int) -> Part:
            with caught_warnings() as caught, _noting_input(work):
                part = Part(work.evaluation.run(problem, index), caught)
            if count > 1:
                self._between_steps()
            return part

        indices = range(count)[which]
        is_threaded = work.evaluation.runs_parts_in_threads and count > 1
        map_parts = map_in_threads if is_threaded else map
        return dict(zip(indices, map_parts(run_part, indices), strict=True))

    def _add_scores(
        self, record: Record, work: _Work, setting: Setting, result: FitResult, seconds: float
    ) -> list[Record]:
        """Complete the record of one cell. `seconds` is its share of the unit's time so far."""
        start = time.perf_counter()
        tested = self._scorer.with_truth(result.prediction, setting.data, work.draw)
        scores, *added = self._scorer.records(record.at, setting, work.draw, tested, result.model)
        values = dict(scores.values)
        method_time = result.fitting + result.predicting
        values["seconds"] = method_time.cpu
        values["n_selected"] = result.n_selected

        if work.problem.keeps_prediction:
            content, place = pack_prediction(tested)
            record = record._replace(prediction_bytes=content, prediction_place=place)
        seconds += time.perf_counter() - start
        cost = Cost(
            fit_seconds=result.fitting.cpu,
            predict_seconds=result.predicting.cpu,
            worker_seconds=round(seconds * allowed_threads.get(), 6),  # of all its cores
            megabytes=peak_megabytes(),
            wall_seconds=method_time.wall,
            threads=allowed_threads.get(),
        )
        record = with_searches(record, result.model)._replace(
            values=values,
            majority=scores.majority,
            labels_checksum=result.prediction.checksum(),
            warnings=tuple(sorted({*scores.warnings, *record.warnings, *result.warnings})),
            cost=cost,
        )
        return [record, *added]


@contextlib.contextmanager
def _noting_input(work: _Work) -> Iterator[None]:
    """Note on an error that the user's own code got more than plain numbers."""
    try:
        yield
    except Exception as error:
        setting = work.settings[0]
        if has_own_code(setting.template) and not work.draw.is_all_numbers:
            form = setting.input_rule.choose(work.draw.table).input.form
            if form != "encoded":
                error.add_note(f'(Its input was {form}. For plain numbers, give input="encoded".)')
        raise


def _shared_record(work: _Work, warnings: set[str], tally: RowTally | None) -> Record:
    """Make a record of what all cells of a unit have in common."""
    draw = work.draw
    if isinstance(work.settings[0].data.source, FixedSource):
        row_keys = np.arange(len(draw.table.y))
        checksum = 0
    else:
        row_keys = draw.table.row_checksums()
        checksum = int(row_keys.sum()) % 2**32
    return Record(
        at={},
        checksum=checksum,
        test_share=_test_share(draw),
        origin=_origin_with_threads(),
        warnings=tuple(warnings),
        notices=_notices(draw),
        scheme=draw.splits.scheme,
        test_rows=_test_row_checksums(draw, row_keys),
        tally=tally,
        training_counts=tuple(draw.training_counts.tolist()),
    )


def _origin_with_threads() -> Origin:
    """Name several threads as part of the CPU type, since they too change digits and times."""
    threads = allowed_threads.get()
    if threads == 1:
        return origin()
    return origin()._replace(cpu=f"{origin().cpu} with {threads} threads")


def _test_share(draw: Draw) -> float:
    """Compute the tested share of the groups in use, or of the rows if there are no groups."""
    train, test = draw.split
    if draw.table.groups_of(test) is not None:
        train = np.unique(draw.group_numbers[train])
        test = np.unique(draw.group_numbers[test])
    return len(test) / (len(train) + len(test))


def _notices(draw: Draw) -> tuple[CellNotice, ...]:
    unseen = draw.classes[draw.training_counts == 0]
    if len(unseen) and np.isin(unseen, draw.table.y[draw.split.test]).any():
        return (CellNotice.UNSEEN_CLASS,)
    return ()


def _test_row_checksums(draw: Draw, row_keys: NDArray[Any]) -> tuple[int, ...]:
    """Compute checksums of test rows that may recur: one as a set, and one in their order."""
    if scheme_named(draw.splits.scheme).if_reshuffled is None:
        return ()
    keys = row_keys[np.sort(draw.split.test)].astype("<i8")
    return zlib.crc32(np.sort(keys).tobytes()), zlib.crc32(keys.tobytes())
