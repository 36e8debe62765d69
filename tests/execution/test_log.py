"""The log of events, and the lines of progress."""

import logging
from pathlib import Path

import pytest

from fansbench.execution.log import log_event, logging_to
from fansbench.execution.progress import Activity, ProgressMeter


def test_events_are_appended_to_the_file_only_meanwhile(tmp_path):
    for message in ("first, at 5%", "second"):
        with logging_to(tmp_path):
            log_event(message)
        log_event("outside")
    lines = (tmp_path / "run.log").read_text().splitlines()
    assert [line.split(maxsplit=2)[2] for line in lines] == [
        *("The session has started.", "first, at 5%", "The session has ended."),
        *("The session has started.", "second", "The session has ended."),
    ]


def test_a_session_that_is_interrupted_says_so(tmp_path):
    with pytest.raises(KeyboardInterrupt), logging_to(tmp_path):
        raise KeyboardInterrupt
    assert (tmp_path / "run.log").read_text().endswith("stopped, on KeyboardInterrupt.\n")


def test_the_users_handlers_get_events_only_on_request(tmp_path, caplog, capsys):
    with logging_to(tmp_path):
        log_event("unasked")
        with caplog.at_level(logging.INFO, "fansbench"):
            log_event("asked")
    assert caplog.record_tuples == [("fansbench", logging.INFO, "asked")]
    assert capsys.readouterr().err == ""


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_prints_nothing(tmp_path, capsys):
    (tmp_path / "run.log").symlink_to("/dev/full")
    with logging_to(tmp_path):
        log_event("lost")
    assert capsys.readouterr().err == ""


def test_progress_comes_after_a_pause_or_at_the_start_of_a_wait(capsys):
    now = 0
    meter = ProgressMeter(10, shown=True, what="cells", clock=lambda: now)
    queued = Activity("queued", is_waiting=True)
    working = Activity("2 worker(s)")
    with meter.showing():
        meter.update(Activity("queued (Priority)", is_waiting=True))
        meter.update(queued)
        now, meter.done = 10, 2
        meter.update(working)
        now, meter.done = 20, 4
        meter.update(working)
        meter.done = 10
    assert capsys.readouterr().err.splitlines() == [
        "0/10 cells, queued (Priority)",
        "4/10 cells, 0:00:30 left, 2 worker(s)",
        "10/10 cells, took 0:00:20",
    ]
