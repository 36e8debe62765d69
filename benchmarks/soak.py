"""Whether a run that is killed and stopped at random ends with the numbers of a clean one."""

import contextlib
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import psutil
import xarray as xr
from tools import Row

import fansbench

_SIGNALS = 100
_STUDY = """
data = "multiclass"
methods = ["FANS", "BoostedFANS", "knn-tuned"]
cv = 3
repetitions = 150
predictions = true
grid = { n = [120], p = [12], L = [1, 2] }
"""


def _start(folder: Path, out: str) -> psutil.Popen:
    command = [sys.executable, "-m", "fansbench", "run", "study.toml", "--out", out, "--workers=2"]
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


def soak(runs: int) -> Iterator[Row]:
    """100 kills and stops, in a study with folds, tuning, class pairs and kept predictions."""
    # A shell's background jobs ignore SIGINT, and the driver would inherit that for its start-up.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    rng = random.Random(0)
    sent = Counter[str]()
    children = set()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "study.toml").write_text(_STUDY)
        assert _start(folder, "clean").wait() == 0, (folder / "clean.log").read_text()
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
        for out in ("clean", "struck"):
            yield {"what": f"records, {out}", "count": _count_records(folder / out)}
