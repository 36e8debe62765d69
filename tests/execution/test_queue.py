import numpy as np
import pytest
from toys import Centroids, blobs

from fansbench import Study
from fansbench.execution.scheduling.plan import Plan
from fansbench.execution.scheduling.queue import UnitQueue
from fansbench.study.input_choices import with_inputs
from fansbench.study.study import design_of


@pytest.mark.parametrize(("seconds", "slots", "size"), [(1, 2, 1), (2**-6, 2, 16), (1, 250, 5)])
def test_units_travel_in_batches_when_dask_would_set_the_pace(seconds, slots, size):
    design = with_inputs(design_of(Study(blobs, methods=[Centroids()], repetitions=5000)))[0]
    queue = UnitQueue(Plan(design, np.ones((1, 5000, 1), bool)))
    (first,), _ = queue.take(slots)
    queue.note_duration(first, seconds)
    assert [unit.repetition for unit in queue.take(slots)[0]] == list(range(1, size + 1))
