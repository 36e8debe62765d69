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

_BLOWS = 100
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


def _lines(out: Path) -> int:
    return sum(path.read_bytes().count(b"\n") for path in out.glob("cells/*.jsonl"))


def _strike(driver: psutil.Process, rng: random.Random) -> str:
    workers = [each for template in driver.children() for each in template.children()]
    victim = rng.choice(workers) if workers and rng.random() < 0.7 else driver
    endings = [signal.SIGTERM, signal.SIGINT] if victim is driver else []
    victim.send_signal(blow := rng.choice([signal.SIGKILL, signal.SIGSTOP, *endings]))
    if blow == signal.SIGSTOP:
        time.sleep(rng.uniform(0, 3))
        victim.resume()
    elif victim is driver:
        driver.wait(60)
    return f"{blow.name} to {'the driver' if victim is driver else 'a worker'}"


def soak(runs: int) -> Iterator[Row]:
    """100 kills and stops, in a study with folds, tuning, class pairs and kept predictions."""
    # A shell's background jobs ignore SIGINT, and the driver would inherit that for its start-up.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    rng, blows, started = random.Random(0), Counter[str](), set()
    with tempfile.TemporaryDirectory() as name:
        clean, struck = (folder := Path(name)) / "clean", folder / "struck"
        (folder / "study.toml").write_text(_STUDY)
        assert _start(folder, "clean").wait() == 0, (folder / "clean.log").read_text()
        driver = _start(folder, "struck")
        while blows.total() < _BLOWS:
            seen, patience = _lines(struck), time.monotonic() + rng.uniform(0, 15)
            while _lines(struck) == seen and time.monotonic() < patience:  # so some hit start-up
                time.sleep(0.05)
            time.sleep(rng.uniform(0, 0.3))
            assert driver.poll() is None, (folder / "struck.log").read_text()
            with contextlib.suppress(psutil.NoSuchProcess):
                started |= set(driver.children(recursive=True))
                blows[_strike(driver, rng)] += 1
            if driver.poll() is not None:
                driver = _start(folder, "struck")
        assert driver.wait() == 0, (folder / "struck.log").read_text()
        times = ["seconds", "fit_seconds", "predict_seconds"]
        xr.testing.assert_equal(*(fansbench.load(out).drop_vars(times) for out in (clean, struck)))
        assert fansbench.load_predictions(clean).equals(fansbench.load_predictions(struck))
        alive = psutil.wait_procs(started, timeout=10)[1]
        assert not [each for each in alive if each.status() != psutil.STATUS_ZOMBIE]
        counts = {"records, clean": _lines(clean), "records, struck": _lines(struck)}
    yield from ({"what": what, "count": n} for what, n in [*sorted(blows.items()), *counts.items()])
