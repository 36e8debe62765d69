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
_MERGE = ("merge", "part", "struck")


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


def _start_merging(folder: Path) -> psutil.Popen:
    """Start a merge, and wait until it begins to write."""
    heartbeat = folder / ".merged.merging/driver.json"
    heartbeat.unlink(missing_ok=True)  # that of a killed merge
    process = _start(folder, "merged", _MERGE)
    while not heartbeat.exists() and process.poll() is None:
        time.sleep(0.002)
    return process


def _merge_under_kills(folder: Path, rng: random.Random) -> Iterator[Row]:
    """Merge a part of the study with the struck folder, and kill that at random as it writes."""
    _finish(folder, "part", [*_RUN, "--methods=FANS", "--repetitions=10"])
    out = folder / "merged"
    process = _start_merging(folder)
    start = time.monotonic()
    while not out.exists() and process.poll() is None:
        time.sleep(0.002)
    seconds_to_write = time.monotonic() - start
    assert process.wait() == 0, (folder / "merged.log").read_text()
    shutil.rmtree(out)

    outcomes = Counter[str]()
    for _ in range(_MERGE_KILLS):
        process = _start_merging(folder)
        time.sleep(rng.uniform(0, 1.3 * seconds_to_write))
        process.kill()
        assert process.wait() in (0, -signal.SIGKILL), (folder / "merged.log").read_text()
        outcomes["whole" if out.exists() else "absent"] += 1
        if out.exists():
            _assert_same_results(folder / "clean", out)
            shutil.rmtree(out)
    _finish(folder, "merged", _MERGE)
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
