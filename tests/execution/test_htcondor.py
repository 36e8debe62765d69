"""On the one-node HTCondor of .ci/htcondor-local.sh. They remove jobs, so they skip on any other.

They share its queue, so run them without `-n`.
"""

import os
import socket
import subprocess

import pytest
from toys import (
    OnTwoThreads,
    assert_same_numbers,
    blobs,
    held_open,
    recorded,
    wait_until,
    write_study,
)

import fansbench

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif("HTCONDOR_LOCAL" not in os.environ, reason="see .ci/htcondor-local.sh"),
]
OPTIONS = {"cores": 1, "memory": "2GB", "disk": "1MB", "interface": "lo"}


def jobs():
    """Each one's cores, by its number."""
    listing = subprocess.check_output(["condor_q", "-autoformat:j", "RequestCpus"], text=True)
    return dict(line.split() for line in listing.splitlines())


@pytest.fixture(autouse=True)
def _queue_ends_empty(tmp_path):
    yield
    wait_until(lambda: not jobs())  # a removed job is listed until its processes are gone
    assert not list(tmp_path.rglob("*.pem"))


def run_there(study, out, size=1, **options):
    return fansbench.run(
        study, out=out, cluster="htcondor", jobs=size, cluster_options=OPTIONS | options
    )


def test_a_whole_run_equals_a_local_one(run, tmp_path):
    methods = ["PLR", "AODE-FANS2", "knn-tuned"]
    study = fansbench.Study("multiclass", methods=methods, grid={"n": [40], "p": [12]}, cv=2)
    there, here = tmp_path / "there", tmp_path / "here"
    assert_same_numbers(run_there(study, there, 2), run(study, out=here))
    assert fansbench.load_predictions(there).equals(fansbench.load_predictions(here))


@pytest.mark.parametrize(
    ("cores", "command", "cause"), [(2, "condor_rm", ""), (1, "condor_hold", " (held via")]
)
def test_removed_and_held_jobs_are_replaced(run, start_on, tmp_path, cores, command, cause):
    study = write_study(tmp_path, 30, **held_open(tmp_path))
    driver = start_on("htcondor", study, 1, **OPTIONS | {"cores": cores})
    assert any(f"{cores} worker(s)" in line for line in driver.stderr)
    wait_until(lambda: recorded(tmp_path / "out"))
    ((number, requested),) = jobs().items()
    subprocess.run([command, number], check=True)
    assert any(f"Job {number} was lost{cause}" in line for line in driver.stderr)
    (tmp_path / "gate").touch()
    errors = driver.communicate()[1]
    assert (driver.returncode, int(requested), recorded(tmp_path / "out")) == (0, cores, 30), errors
    assert_same_numbers(fansbench.load(tmp_path / "out"), run(study))


@pytest.mark.parametrize("transfer", ["NO", "YES"])
def test_the_prologue_is_a_bash_script(tmp_path, monkeypatch, transfer):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "numba"))
    (tmp_path / "setup.sh").write_text("GREETING=hello")
    text = r'$(Cluster) $$(Arch) $ENV(HOME) "a  b" \n; é #'
    prologue = [
        "# it's a comment",
        f"source {tmp_path}/setup.sh  # and another",
        "if [[ $GREETING ]]; then",
        f"  printf '%s\\n' $GREETING $(hostname) $HOME $NUMBA_CACHE_DIR '{text}' >{tmp_path}/seen",
        "fi",
    ]
    study = fansbench.Study("binary", methods=["knn"], repetitions=1)
    directive = f"should_transfer_files = {transfer}"
    ds = run_there(
        study, tmp_path / "out", job_script_prologue=prologue, job_extra_directives=directive
    )
    assert (ds.status == "ok").all()
    expected = ["hello", socket.gethostname(), os.environ["HOME"], str(tmp_path / "numba"), text]
    assert (tmp_path / "seen").read_text().splitlines() == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"job-extra-directives": "universe = nowhere"}, "did not take the job.*nowhere"),
        ({"job-extra-directives": "hold = true"}, r"3 jobs in a row .*\(held submitted on hold"),
        ({"job-script-prologue": "echo no such module >&2; exit 1"}, "\nno such module"),
        ({"job-script-prologue": "if true"}, "syntax error"),
    ],
)
def test_jobs_that_cannot_start_end_the_run_with_the_cause(tmp_path, options, message):
    study = fansbench.Study("binary", methods=["knn"], repetitions=1)
    with pytest.raises(fansbench.RunError, match=message):
        run_there(study, tmp_path / "out", **options)


def test_a_jobs_cores_are_divided_into_threads(tmp_path):
    study = fansbench.Study(blobs, methods=[OnTwoThreads()], repetitions=8)
    options = {"cluster": "htcondor", "cluster_options": OPTIONS | {"cores": 4}, "threads": 2}
    assert (fansbench.run(study, out=tmp_path / "out", **options).status == "ok").all()
    (log,) = tmp_path.glob("out/jobs/*.err")
    assert log.read_text().count("Start Nanny at") == 2


def test_sigterm_empties_the_queue(start_on, tmp_path):
    driver = start_on("htcondor", write_study(tmp_path, **held_open(tmp_path)), 1, **OPTIONS)
    wait_until(lambda: recorded(tmp_path / "out"))
    driver.terminate()
    assert driver.wait() == 143
