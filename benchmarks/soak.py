"""Whether runs and merges that are killed and stopped at random end with a clean run's numbers."""

import contextlib
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import psutil
import xarray as xr
from tools import Row

import fansbench

_SIGNALS = 100
_MERGE_KILLS = 10
_STUDY = """
data = "multiclass"
methods = ["FANS", "BoostedFANS", "knn-tuned"]
cv = 3
repetitions = 150
predictions = true
grid = { n = [120], p = [12], L = [1, 2] }
"""
_RUN = ("run", "study.toml", "--workers=2")


def _start(folder: Path, out: str, arguments: Sequence[str] = _RUN) -> psutil.Popen:
    command = [sys.executable, "-m", "fansbench", *arguments, "--out", out]
    with open(folder / f"{out}.log", "a") as log:
        return psutil.Popen(command, cwd=folder, stdout=log, stderr=subprocess.STDOUT)


def _count_records(out: Path) -> int:
    return sum(path.read_bytes().count(b"\n") for path in out.glob("cells/*.jsonl"))


def _wait_for_progress(out: Path, rng: random.Random) -> None:
    """Wait for a new record, but not always long enough, so that some signals hit start-up."""
    seen = _count_records(out)
    deadline = time.monotonic() + rng.uniform(0, 15)
    while _count_records(out) == seen and time.monotonic() < deadline:
        time.sleep(0.05)
    time.sleep(rng.uniform(0, 0.3))


def _send_signal(driver: psutil.Process, rng: random.Random) -> str:
    """Kill or stop a worker or the driver, and say what was done."""
    workers = [worker for fork_server in driver.children() for worker in fork_server.children()]
    victim = rng.choice(workers) if workers and rng.random() < 0.7 else driver
    choices = [signal.SIGKILL, signal.SIGSTOP]
    if victim is driver:
        choices += [signal.SIGTERM, signal.SIGINT]
    chosen = rng.choice(choices)
    victim.send_signal(chosen)
    if chosen == signal.SIGSTOP:
        time.sleep(rng.uniform(0, 3))
        victim.resume()
    elif victim is driver:
        driver.wait(60)
    return f"{chosen.name} to {'the driver' if victim is driver else 'a worker'}"


def _assert_same_results(clean: Path, struck: Path) -> None:
    times = ["seconds", "fit_seconds", "predict_seconds", "wall_seconds"]
    xr.testing.assert_equal(*(fansbench.load(out).drop_vars(times) for out in (clean, struck)))
    assert fansbench.load_predictions(clean).equals(fansbench.load_predictions(struck))


def _finish(folder: Path, out: str, arguments: Sequence[str] = _RUN) -> None:
    assert _start(folder, out, arguments).wait() == 0, (folder / f"{out}.log").read_text()


def _merge_under_kills(folder: Path, rng: random.Random) -> Iterator[Row]:
    """Merge a part of the study with the struck folder, and kill that while it writes."""
    _finish(folder, "part", [*_RUN, "--methods=FANS", "--repetitions=10"])
    merge = ("merge", "part", "struck")
    out = folder / "merged"
    draft = folder / ".merged.merging/driver.json"
    outcomes = Counter[str]()
    for _ in range(_MERGE_KILLS):
        draft.unlink(missing_ok=True)
        process = _start(folder, "merged", merge)
        while not draft.exists() and process.poll() is None:
            time.sleep(0.01)
        with contextlib.suppress(psutil.TimeoutExpired):
            assert process.wait(rng.uniform(0, 2)) == 0, (folder / "merged.log").read_text()
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()
        process.wait()
        outcomes["whole" if out.exists() else "absent"] += 1
        if out.exists():
            _assert_same_results(folder / "clean", out)
            shutil.rmtree(out)
    _finish(folder, "merged", merge)
    _assert_same_results(folder / "clean", out)
    for outcome, count in sorted(outcomes.items()):
        yield {"what": f"SIGKILL to a merge, its output {outcome}", "count": count}


def soak(runs: int) -> Iterator[Row]:
    """100 kills and stops of a study with folds, tuning and class pairs, and 10 of its merge."""
    # A shell's background jobs ignore SIGINT, and the driver would inherit that for its start-up.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    rng = random.Random(0)
    sent = Counter[str]()
    children = set()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "study.toml").write_text(_STUDY)
        _finish(folder, "clean")
        driver = _start(folder, "struck")
        while sent.total() < _SIGNALS:
            _wait_for_progress(folder / "struck", rng)
            assert driver.poll() is None, (folder / "struck.log").read_text()
            with contextlib.suppress(psutil.NoSuchProcess):
                children.update(driver.children(recursive=True))
                sent[_send_signal(driver, rng)] += 1
            if driver.poll() is not None:
                driver = _start(folder, "struck")
        assert driver.wait() == 0, (folder / "struck.log").read_text()
        _assert_same_results(folder / "clean", folder / "struck")
        _, alive = psutil.wait_procs(children, timeout=10)
        assert all(process.status() == psutil.STATUS_ZOMBIE for process in alive)
        for what, count in sorted(sent.items()):
            yield {"what": what, "count": count}
        yield from _merge_under_kills(folder, rng)
        for out in ("clean", "struck", "merged"):
            yield {"what": f"records, {out}", "count": _count_records(folder / out)}
