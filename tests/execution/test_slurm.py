"""On the one-node Slurm of .ci/slurm-local.sh. They cancel jobs, so they skip on any other."""

import os
import re
import shutil
import stat
import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
from toys import (
    OnTwoThreads,
    are_gone,
    assert_same_numbers,
    blobs,
    held_open,
    listening,
    recorded,
    wait_until,
    write_study,
)

import fansbench
from fansbench.execution.clusters import pool_state, stall_detector

CONFIGURATION = Path(os.environ.get("SLURM_CONF", "absent"))
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not (shutil.which("sbatch") and (CONFIGURATION.parent / "munge.sock").exists()),
        reason="no local Slurm: see .ci/slurm-local.sh",
    ),
]
OPTIONS = {"cores": 1, "memory": "2GB", "interface": "lo", "walltime": "00:10:00"}


def slurm(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()


def jobs(*filters):
    """The numbers of this test's jobs."""
    account = os.environ["SBATCH_ACCOUNT"]
    return slurm("squeue", "--noheader", "--format=%i", f"--account={account}", *filters)


@pytest.fixture(autouse=True)
def _queue_ends_empty(tmp_path, monkeypatch):
    monkeypatch.setenv("SBATCH_ACCOUNT", uuid.uuid4().hex)  # so that tests can run side by side
    yield
    if left := jobs():
        slurm("scancel", *left)  # or the later tests fail too
    assert left == []
    assert not list(tmp_path.rglob("*.pem"))


@pytest.fixture
def submit(start_on):
    return lambda study, size=2, **options: start_on("slurm", study, size, **OPTIONS | options)


def test_pairs_folds_searches_and_predictions_are_those_of_a_local_run(run, tmp_path):
    grid, methods = {"n": [40], "p": [12], "L": [1, 2]}, ["PLR", "AODE-FANS2", "knn-tuned"]
    study = fansbench.Study("multiclass", methods=methods, grid=grid, cv=2, metrics="selection")
    options = {"cluster": "slurm", "jobs": 2, "cluster_options": OPTIONS, "progress": False}
    there, here = tmp_path / "there", tmp_path / "here"
    with pytest.warns(UserWarning, match="undefined"):
        assert_same_numbers(fansbench.run(study, out=there, **options), run(study, out=here))
    assert fansbench.load_predictions(there).equals(fansbench.load_predictions(here))
    assert re.search(r'"job":"\d+"', (there / "cells/0000.jsonl").read_text())


def run_aside(study, out, size, **options):
    options = {"cluster": "slurm", "jobs": size, "cluster_options": OPTIONS | options}
    return ThreadPoolExecutor(1).submit(fansbench.run, study, out=out, **options)


@pytest.mark.parametrize(("cores", "size"), [(1, 2), (2, 1)])
def test_cancelled_jobs_are_replaced(run, tmp_path, monkeypatch, cores, size):
    monkeypatch.setattr(pool_state, "SHORTEST_PAUSE", 1)
    study = write_study(tmp_path, 30, **held_open(tmp_path))
    running = run_aside(study, tmp_path / "out", size, cores=cores)
    wait_until(lambda: recorded(tmp_path / "out") and len(jobs("--states=RUNNING")) == size)
    slurm("scancel", *(first := jobs()))
    (tmp_path / "gate").touch()
    running.result()
    assert len(first) == size
    assert size < len(list(tmp_path.glob("out/jobs/*.err"))) <= 2 * size
    assert_same_numbers(fansbench.load(tmp_path / "out"), run(study))


def test_a_suspended_job_loses_its_work(run, tmp_path, monkeypatch, capsys, events):
    monkeypatch.setattr(stall_detector, "ROUND_SECONDS", 0.5)
    monkeypatch.setattr(stall_detector, "TIMEOUT_SECONDS", 0.5)
    monkeypatch.setattr(pool_state, "SHORTEST_PAUSE", 1)
    study, out = write_study(tmp_path, 30, **held_open(tmp_path)), tmp_path / "out"
    running = run_aside(study, out, 1)
    wait_until(lambda: recorded(out))
    slurm("scontrol", "suspend", *(first := jobs()))
    wait_until(lambda: jobs("--states=SUSPENDED") != first)
    (tmp_path / "gate").touch()
    assert_same_numbers(running.result(), run(study))
    assert recorded(out) == 30
    assert f"Job {first[0]} was lost (SUSPENDED)" in capsys.readouterr().err
    for event in ("has stalled", f"Job {first[0]} was lost", f"It replaces job {first[0]}"):
        assert event in events()


@pytest.mark.filterwarnings("ignore:.*failed")
def test_a_cell_that_outlasts_two_jobs_is_given_up(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(pool_state, "SHORTEST_PAUSE", 1)
    study = write_study(tmp_path, 1, fault="gil", unless=str(tmp_path / "gate"))
    running, begun = run_aside(study, tmp_path / "out", 1), tmp_path / "gate.pids"
    for count in (1, 2):
        wait_until(lambda n=count: begun.exists() and begun.read_text().count("\n") == n)
        slurm("scontrol", "update", f"JobId={jobs('--states=RUNNING')[0]}", "EndTime=now+1")
    with pytest.raises(fansbench.RunError, match="2 whole jobs expired"):
        running.result()
    assert capsys.readouterr().err.count("expired at its walltime") == 2


def test_the_job_script_wins_over_the_environment(submit, tmp_path, monkeypatch):
    monkeypatch.setenv("SBATCH_PARTITION", "nowhere")
    monkeypatch.setenv("SBATCH_TIMELIMIT", "77")
    monkeypatch.setenv("SBATCH_MEM_PER_CPU", "77")
    monkeypatch.setenv("SBATCH_OUTPUT", os.devnull)
    submit(write_study(tmp_path), 1, queue="debug", job_extra_directives="--hold")
    (job,) = wait_until(jobs)
    shown = slurm("scontrol", "show", "job", job)
    assert {"Partition=debug", "TimeLimit=00:10:00", "MinMemoryNode=2G"} <= set(shown)
    assert any(word.startswith(f"StdOut={tmp_path}/out/jobs/") for word in shown)


def test_a_jobs_cores_are_divided_into_threads(tmp_path):
    study = fansbench.Study(blobs, methods=[OnTwoThreads()], repetitions=8)
    options = {"cluster": "slurm", "cluster_options": OPTIONS | {"cores": 4}, "threads": 2}
    assert (fansbench.run(study, out=tmp_path / "out", **options).status == "ok").all()
    (log,) = tmp_path.glob("out/jobs/*.err")
    assert log.read_text().count("Start Nanny at") == 2


def test_no_job_is_submitted_without_work_for_it(submit, tmp_path):
    assert submit(write_study(tmp_path, 1), 8).wait() == 0
    assert len(list(tmp_path.glob("out/jobs/*.err"))) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"queue": "nowhere"}, "nvalid partition"),
        ({"job-script-prologue": "echo no such module >&2; exit 1"}, "\nno such module"),
    ],
)
def test_jobs_that_cannot_start_end_the_run_with_the_cause(submit, tmp_path, options, message):
    driver = submit(write_study(tmp_path), **options)
    errors = driver.communicate(timeout=90)[1]
    assert (driver.returncode, message in errors, "Traceback" in errors) == (1, True, False)


@pytest.mark.parametrize(
    ("edit", "message"),
    [("__version__ = '0.0.1'", "another version of fansbench: 0.0.1"), ("import absent", "absent")],
)
def test_workers_with_another_fansbench_end_the_run(submit, tmp_path, edit, message):
    copy = shutil.copytree(Path(fansbench.__file__).parent, tmp_path / "other/fansbench")
    with open(copy / "__init__.py", "a") as file:
        file.write(edit)
    driver = submit(write_study(tmp_path), 1, **{"job-script-prologue": f"cd {copy.parent}"})
    errors = driver.communicate(timeout=90)[1]
    assert (driver.returncode, message in errors) == (1, True), errors


def test_waiting_shows_as_waiting(submit, tmp_path):
    driver = submit(write_study(tmp_path), **{"job-extra-directives": "--begin=now+1hour"})
    assert any("2 job(s) waiting in the queue" in line for line in driver.stderr)


def test_a_run_is_private_and_sigterm_empties_the_queue(submit, tmp_path):
    driver = submit(write_study(tmp_path, **held_open(tmp_path)), 1)
    wait_until(lambda: recorded(tmp_path / "out"))
    (key,) = tmp_path.rglob("key.pem")
    assert [stat.S_IMODE(each.stat().st_mode) for each in (key, key.parent)] == [0o600, 0o700]
    (nanny,) = [
        p for p in psutil.process_iter(["cmdline"]) if str(key) in (p.info["cmdline"] or ())
    ]
    assert any(word.startswith("tls://") for word in nanny.cmdline())
    processes = [psutil.Process(driver.pid), nanny, *nanny.children()]
    assert {each.ip for each in listening(processes)} == {"127.0.0.1"}
    driver.terminate()
    assert driver.wait() == 143


def test_a_job_whose_cell_holds_the_gil_ends_with_a_killed_driver(submit, tmp_path):
    study = write_study(tmp_path, 1, fault="gil", unless=str(tmp_path / "gate"))
    driver = submit(study, 1, **{"death-timeout": 15})
    pids = tmp_path / "gate.pids"
    worker_and_child = wait_until(lambda: pids.exists() and pids.read_text().split())
    driver.kill()
    wait_until(lambda: not jobs() and are_gone(map(int, worker_and_child)))
    for keys in (tmp_path / "out").rglob("keys-*"):
        shutil.rmtree(keys)


def test_the_driver_script_requeues_itself(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    (tmp_path / "driver.sbatch").write_text(cli("template", "driver").stdout)
    given = [f"--cluster-option={key}={value}" for key, value in OPTIONS.items()]
    study = write_study(tmp_path, **held_open(tmp_path))
    (job,) = slurm(
        "sbatch",
        "--parsable",
        "driver.sbatch",
        "run",
        study,
        "--out=out",
        "--cluster=slurm",
        *given,
    )
    wait_until(lambda: recorded(tmp_path / "out"))
    slurm("scancel", "--batch", "--signal=USR1", job)  # as Slurm does before the walltime
    wait_until(lambda: jobs() == jobs("--states=PENDING") == [job])
    assert recorded(tmp_path / "out") < 40
    (tmp_path / "gate").touch()
    slurm("scontrol", "update", f"JobId={job}", "StartTime=now+3")  # not 2 minutes
    wait_until(lambda: not jobs(), 200)
    assert (fansbench.load(tmp_path / "out").status == "ok").all()
