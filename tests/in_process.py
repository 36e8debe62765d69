"""`fansbench.run` without other processes, for tests whose subject is the run folder."""

import contextlib
import traceback
from unittest.mock import patch

import numpy as np

import fansbench
from fansbench.execution.running import collector, session
from fansbench.execution.running.steps import importer_for
from fansbench.execution.worker.computer import CellComputer
from fansbench.store.record import Record
from fansbench.store.writing import recorder


def run_here(study, results_file=False, **options):
    """Writing results.nc would be a third of such a run, and `load` does not need it."""
    write_results = recorder.write_results if results_file else lambda path: None
    with (
        patch.object(recorder, "write_results", write_results),
        patch.object(session, "isolating_users_code", lambda *_: contextlib.nullcontext()),
        patch.object(session.Session, "_start_cluster"),
        patch.object(session.Session, "_dispatch", _compute_plan),
        patch.object(collector, "_REST_AFTER_REVIEW", 0),  # or the clock decides what is computed
    ):
        return fansbench.run(study, progress=False, **options)


def _compute_plan(self, plan, study, title, take):
    computer = CellComputer(plan.design)
    with importer_for(plan.design).searching():
        while plan.units_left.any():
            unit = plan.take(min(np.flatnonzero(plan.units_left).tolist(), key=plan.next_split))
            for _ in range(unit.times):
                take(_compute_unit(computer, plan.design, unit))


def _compute_unit(computer, design, unit):
    try:
        return computer.records(unit)
    except Exception:
        settings = [design.settings[index] for index in unit.settings]
        places = [design.place(setting, unit.repetition, unit.fold) for setting in settings]
        return [Record(at, error=traceback.format_exc()) for at in places]
