"""On the one-node Grid Engine of .ci/sge-local.sh. They cancel jobs, so they skip on any other.

They share its queue, so run them without `-n`.
"""

import os
import subprocess

import pytest
from toys import assert_same_numbers, held_open, recorded, wait_until, write_study

import fansbench

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif("SGE_LOCAL" not in os.environ, reason="see .ci/sge-local.sh"),
]
OPTIONS = {"cores": 1, "memory": "2GB", "interface": "lo", "walltime": "00:10:00"}


def jobs(*filters):
    """Each one's slots, by its number."""
    listing = subprocess.check_output(["qstat", *filters], text=True).splitlines()[2:]
    return {line.split()[0]: int(line.split()[-1]) for line in listing}


@pytest.fixture(autouse=True)
def _queue_ends_empty():
    yield
    assert not jobs()


@pytest.mark.parametrize(
    ("cores", "command"), [(2, ["qdel"]), (1, ["qdel"]), (1, ["qmod", "-sj"])], ids=str
)
def test_cancelled_and_suspended_jobs_are_replaced(run, start_on, tmp_path, cores, command):
    study = write_study(tmp_path, 30, **held_open(tmp_path))
    driver = start_on("sge", study, 1, **OPTIONS | {"cores": cores})
    assert any(f"{cores} worker(s)" in line for line in driver.stderr)
    wait_until(lambda: recorded(tmp_path / "out"))
    ((number, slots),) = jobs("-s", "r").items()
    subprocess.run([*command, number], check=True)
    assert any(f"Job {number} was lost" in line for line in driver.stderr)
    (tmp_path / "gate").touch()
    errors = driver.communicate()[1]
    assert (driver.returncode, slots, recorded(tmp_path / "out")) == (0, cores, 30), errors
    assert_same_numbers(fansbench.load(tmp_path / "out"), run(study))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"queue": "nowhere"}, 'unknown queue "nowhere"'),
        ({"job-script-prologue": "echo no such module >&2; exit 1"}, "\nno such module"),
    ],
)
def test_jobs_that_cannot_start_end_the_run_with_the_cause(start_on, tmp_path, options, message):
    driver = start_on("sge", write_study(tmp_path), 1, **OPTIONS | options)
    errors = driver.communicate(timeout=90)[1]
    assert (driver.returncode, message in errors, "Traceback" in errors) == (1, True, False), errors
