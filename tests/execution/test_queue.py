"""The order and the grain of work, without Dask."""

import heapq
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from toys import Centroids, blobs

from fansbench import Study
from fansbench.execution.scheduling.plan import Plan
from fansbench.execution.scheduling.queue import UnitQueue
from fansbench.study.study import design_of


def plan_of(repetitions, methods=None, wanted=None, **grid):
    study = Study(blobs, methods=methods or [Centroids()], grid=grid, repetitions=repetitions)
    design = design_of(study)
    whole = np.ones((len(design.settings), repetitions, 1), bool)
    return Plan(design, whole if wanted is None else wanted)


def timed(plan, seconds):
    """A queue whose first unit took so long."""
    queue = UnitQueue(plan)
    queue.note_duration(queue.take(1, 0).units[0], seconds)
    return queue


def finish(plan, seconds, slots):
    """Plays a run, with `seconds` by group. Gives its end, and the units in their order."""
    queue, running, now, order = UnitQueue(plan), [], 0.0, []
    while queue or running:
        while queue and len(running) < slots:
            batch = queue.take(slots, sum(each[2].seconds for each in running))
            end = now + sum(seconds[unit.group] for unit in batch.units)
            heapq.heappush(running, (end, len(order), batch))
            order += batch.units
        now, _, batch = heapq.heappop(running)
        for unit in batch.units:
            queue.note_duration(unit, seconds[unit.group])
    return now, order


@pytest.mark.parametrize(("seconds", "slots", "size"), [(1, 2, 1), (2**-6, 2, 16), (1, 250, 10)])
def test_units_travel_in_batches_when_dask_would_set_the_pace(seconds, slots, size):
    batch = timed(plan_of(10_000), seconds).take(slots, 0)
    assert [unit.repetition for unit in batch.units] == list(range(1, size + 1))


@pytest.mark.parametrize(
    ("repetitions", "classes", "slots", "units", "futures"),
    [(50_000, 4, 1000, 13, 1), (1000, 4, 2, 1, 1), (2, 4, 64, 1, 6), (2, 50, 2, 1, 9)],
    ids=["batched", "whole", "a future for each pair", "pairs in batches"],
)
def test_parts_spread_only_when_workers_would_idle(repetitions, classes, slots, units, futures):
    plan = plan_of(repetitions, ["PLR"], classes=[classes], n=[500])
    batch = timed(plan, 3).take(slots, 0)
    assert (len(batch.units), batch.futures) == (units, futures)


def test_a_unit_under_suspicion_travels_alone_with_a_future_for_each_part():
    queue = timed(plan_of(50_000, ["PLR"], classes=[4]), 0.001)
    first, second, *_ = queue.take(2, 0).units
    queue.put_back([first._replace(deaths=1), second._replace(deaths=2, isolate_parts=True)])
    batches = [queue.take(2, 0) for _ in range(2)]
    assert [(len(each.units), each.futures) for each in batches] == [(1, 1), (1, 6)]


@pytest.mark.parametrize("repetitions", [10, 20, 30, 100])
def test_long_work_starts_early(repetitions):
    methods = {name: Centroids() for name in "abcd"}
    seconds = np.outer(np.geomspace(0.1, 3.3, 24), [1, 3, 10, 30]).ravel()
    end, _ = finish(plan_of(repetitions, methods, shift=list(range(24))), seconds, 256)
    assert end <= 1.15 * max(seconds.max(), repetitions * seconds.sum() / 256)


def test_a_partial_run_is_balanced():
    _, order = finish(plan_of(100, shift=[1, 2, 3]), [0.5, 1, 20], 2)
    assert np.ptp(np.bincount([unit.group for unit in order[:150]])) <= 1


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.integers(0, 2**32), st.integers(1, 50))
def test_each_wanted_cell_goes_out_once(seed, slots):
    rng = np.random.default_rng(seed)
    wanted = rng.random((9, 20, 1)) < rng.random()
    plan = plan_of(20, ["PLR", "FANS", "knn"], wanted, shift=[1, 2, 3])
    plan.narrow(kept := rng.random(wanted.shape) < 0.9)
    _, order = finish(plan, 10 ** rng.uniform(-3, 2, 9), slots)
    cells = [cell for unit in order for cell in product(unit.settings, [unit.repetition], [0])]
    assert sorted(cells) == list(map(tuple, np.argwhere(wanted & kept)))
    assert plan.cells == len(cells)
