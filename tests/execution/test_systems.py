"""Each batch system's commands and replies, with shell scripts in place of its programs."""

import os
import re
import subprocess
import time
from pathlib import Path

import pytest
from toys import Centroids, assert_same_numbers, blobs, wait_until

import fansbench
from fansbench.execution.clusters.commands import BatchCommands
from fansbench.execution.clusters.pool import batch_cluster
from fansbench.execution.clusters.pool_state import Refusal
from fansbench.execution.clusters.profiles import load_profile
from fansbench.execution.clusters.systems import SYSTEMS
from fansbench.execution.clusters.systems.base import JobId, Phase

OPTIONS = {"cores": 1, "memory": "2GB", "interface": "lo"}


@pytest.fixture
def program(tmp_path, monkeypatch):
    """Installs a stand-in, and gives the file in which it notes its arguments."""
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")

    def program(name, script=""):
        (tmp_path / name).write_text(f'#!/bin/bash\necho "$@" >>"$0.calls"\n{script}\n')
        (tmp_path / name).chmod(0o755)
        return Path(f"{tmp_path / name}.calls")

    return program


def submit(system, folder, **options):
    profile = load_profile(system, OPTIONS | options)
    commands = BatchCommands(profile.system)
    return commands, commands.submit(profile.job("tls://here:1", "fansbench-a-0", folder, folder))


@pytest.mark.parametrize(
    ("system", "line", "states"),
    [
        (
            "slurm",
            "{} {}",
            "PENDING Priority|RUNNING None|SUSPENDED None|NODE_FAIL None|TIMEOUT TimeLimit",
        ),
        (
            "slurm",
            "{} {}",
            "PENDING QOSMaxJobsPerUserLimit|RUNNING|STOPPED|PENDING PartitionTimeLimit",
        ),
        ("pbs", "{}.server   dask   me   00:00:05 {} workq  ", "Q|R|S|C"),
        ("sge", "  {} 0.55 dask-worke me   {}   01/01/2026 10:00:00 all.q@node  4", "hqw|Rr|S|Eqw"),
        ("lsf", "{} {}", "PSUSP|RUN|SSUSP|EXIT"),
        ("htcondor", "{}.0 {}", "1 undefined|2 undefined|7 undefined|5 Over its memory"),
    ],
)
def test_listings(system, line, states):
    lines = [line.format(11 + i, state) for i, state in enumerate(states.split("|"))]
    found = SYSTEMS[system].states("\n".join(["Job id  Name  S Queue", "------ - -", *lines]))
    assert [each.phase for each in found.values()] == list(Phase)[: len(lines)]
    assert next(iter(found)) in ("11", "11.0")


@pytest.mark.parametrize(
    ("phase", "reasons"),
    [
        (Phase.ENDED, "QOSMinCpuNotSatisfied|QOSMinGRES|QOSMaxMemoryPerNode|AssocMaxCpuPerNode"),
        (Phase.ENDED, "BadConstraints|AccountNotAllowed|QOSNotAllowed|QOSMaxCpuPerJobLimit"),
        (Phase.ENDED, "launch failed requeued held|user env retrieval failed requeued held"),
        (Phase.ENDED, "launch failure limit exceeded requeued held|JobHoldMaxRequeue"),
        (Phase.BLOCKED, "InvalidAccount|InvalidQOS|PartitionConfig"),
        (Phase.WAITING, "QOSMaxNodePerUserLimit|MaxNodePerAccount|AssocGrpCpuLimit|JobHeldUser"),
    ],
)
def test_slurms_reasons(phase, reasons):
    for reason in reasons.split("|"):
        assert SYSTEMS["slurm"].states(f"17 PENDING {reason}")["17"].phase is phase, reason


def test_holds_after_failed_starts():
    listed = SYSTEMS["slurm"].states("17 REQUEUE_HOLD launch failure limit exceeded requeued held")
    assert listed["17"].phase is Phase.ENDED
    assert SYSTEMS["pbs"].states("17.server  dask  me  0 H workq")["17"].phase is Phase.BLOCKED


@pytest.mark.parametrize(
    ("system", "reply", "job"),
    [
        ("slurm", "You have 300 hours left\nSubmitted batch job 17\n", JobId("17")),
        ("slurm", "17;west\n", JobId("17", "west")),
        ("pbs", "17.server.example\n", JobId("17", "server.example")),
        ("pbs", "17\n", JobId("17")),
        ("sge", 'Your job 17 ("dask-worker") has been submitted\n', JobId("17")),
        ("lsf", "Job <17> is submitted to default queue <normal>.\n", JobId("17")),
        ("htcondor", "Submitting job(s).\n1 job(s) submitted to cluster 17.\n", JobId("17.0")),
    ],
)
def test_a_new_jobs_number(system, reply, job):
    assert SYSTEMS[system].job_id(reply) == job


@pytest.mark.parametrize(
    ("system", "words", "passes"),
    [
        ("slurm", "QOSMaxSubmitJobPerUserLimit\nJob violates accounting/QOS policy", True),
        ("slurm", "Socket timed out on send/recv operation", True),
        ("slurm", "QOSMaxWallDurationPerJobLimit\nJob violates accounting/QOS policy", False),
        ("pbs", "qsub: would exceed queue generic's per-user limit", True),
        ("pbs", "qsub: Job violates queue and/or server resource limits", False),
        ("sge", "job rejected: only 2 jobs are allowed per user (current job count: 2)", True),
        ("lsf", "User <me>: Pending job threshold reached.", True),
        ("htcondor", "Number of submitted jobs would exceed MAX_JOBS_PER_OWNER", True),
    ],
)
def test_which_refusals_pass(system, words, passes):
    assert SYSTEMS[system].is_temporary(words) == passes


@pytest.mark.parametrize(
    ("system", "written", "seconds"),
    [
        *(("slurm", k, v) for k, v in {90: 5400, "2:05": 125, "1:00:05": 3605}.items()),
        *(("slurm", k, v) for k, v in {"1-2": 93600, "1-0:05": 86700, "INFINITE": None}.items()),
        ("pbs", 90, 90),
        ("sge", "1::", 3600),
        ("lsf", "01:30", 5400),
        ("htcondor", None, None),
    ],
)
def test_walltimes(system, written, seconds):
    assert SYSTEMS[system].walltime(written) == seconds


def test_slurm_follows_a_job_to_its_cluster_whatever_the_environment(
    program, tmp_path, monkeypatch
):
    monkeypatch.setenv("SQUEUE_PARTITION", "other")
    program("sbatch", "echo Submitted batch job 17 on cluster west")
    asked = program(
        "squeue", '[[ $SQUEUE_PARTITION ]] || echo -e "CLUSTER: west\\n17 RUNNING None"'
    )
    cancelled = program("scancel")
    commands, job = submit("slurm", tmp_path)
    assert commands.states([job], lambda: False)[job].phase is Phase.RUNNING
    commands.cancel([job])
    assert (asked.read_text()[:8], cancelled.read_text()) == ("-M west ", "-M west 17\n")


@pytest.mark.parametrize(("complaint", "found"), [("Unknown Job Id 2", 1), ("no server", None)])
def test_pbs_is_asked_by_number(program, complaint, found):
    asked = program("qstat", f"echo 1.peer dask me 0 Q q; echo qstat: {complaint} >&2; exit 153")
    states = BatchCommands(SYSTEMS["pbs"]).states([JobId("1"), JobId("2")], lambda: False)
    assert (asked.read_text(), states and len(states)) == ("1 2\n", found)


def test_pbs_follows_a_job_to_its_server(program, tmp_path):
    program("qsub", "echo 17.second.example")
    asked = program("qstat", "echo '17.second.e*  dask  me  0 Q q'")
    cancelled = program("qdel")
    commands, job = submit("pbs", tmp_path, queue="q@second.example")
    assert commands.states([job], lambda: False)[job].phase is Phase.WAITING
    commands.cancel([job])
    assert asked.read_text() == cancelled.read_text() == "17.second.example\n"


@pytest.mark.parametrize(
    ("options", "reserved"),
    [
        ({}, ["mem=8192MB/host"]),
        ({"mem": 2**30}, ["mem=1024MB/host"]),
        ({"job-extra-directives": "-R rusage[tmp=5]"}, ["mem=8192MB/host", "tmp=5"]),
        ({"job-extra-directives": "-R rusage[tmp=5:mem=9]"}, ["tmp=5:mem=9"]),
        ({"job-directives-skip": ["rusage"]}, []),
    ],
)
def test_lsf_reserves_the_memory(tmp_path, options, reserved):
    profile = load_profile("lsf", {"cores": 4, "memory": "8GiB"} | options)
    script = profile.job("tls://here:1", "fansbench-a-0", tmp_path, tmp_path).job_script()
    assert re.findall(r"#BSUB -R .?rusage\[(.*)\]", script) == reserved


def test_htcondors_prologue_stays_a_script(tmp_path):
    text = r'$(Cluster) $$(Arch) "a  b" \n; #'
    prologue = ["# it's a comment", "source <(echo A=1)", f"echo $(echo $A) '{text}'"]
    options = {"disk": "1GB", "python": "echo worker; :", "job-script-prologue": prologue}
    profile = load_profile("htcondor", OPTIONS | options)
    script = profile.job("tls://here:1", "fansbench-a-0", tmp_path, tmp_path).job_script()
    quoted, shell = re.search(r"Arguments = \"-c '(.*)'\"\nExecutable = (.*)", script).groups()
    assert not re.search(r"\$\w*\(", quoted), "HTCondor would expand this"
    command = quoted.replace("''", "'").replace('""', '"')
    assert subprocess.check_output([shell, "-c", command], text=True) == f"1 {text}\nworker\n"


def test_htcondors_directives_may_be_text(tmp_path):
    def script(directives):
        options = {"disk": "1GB", "job-extra-directives": directives}
        profile = load_profile("htcondor", OPTIONS | options)
        return profile.job("tls://here:1", "fansbench-a-0", tmp_path, tmp_path).job_script()

    assert '\nrequirements = Arch == "X"\n' in script('requirements=Arch == "X"')
    assert script("getenv = A") == script(["getenv = A"]) == script({"getenv": "A"})
    assert re.findall("getenv.*", script("getenv = A")) == ["getenv = A"]
    with pytest.raises(fansbench.InputError, match="must read `name = value`, not 'getenv'"):
        script("getenv")


def test_slurms_directives_are_also_options_and_stay_text(program, tmp_path):
    program("sbatch", 'printf "%s\\n" "$@" >"$0.arguments"')
    directive = "--comment='$(date); a b'  # a note"
    submit("slurm", tmp_path, queue="short", job_extra_directives=directive)
    arguments = (tmp_path / "sbatch.arguments").read_text().splitlines()
    assert arguments[arguments.index("-p") + 1] == "short"
    assert arguments[-2] == "--comment=$(date); a b"


def test_lsf_gives_its_reason(program, tmp_path):
    program("bsub", "grep -q BSUB && echo No such queue. >&2; exit 255")
    assert submit("lsf", tmp_path, use_stdin=True)[1] == Refusal("No such queue.", False)


@pytest.mark.slow
def test_a_refusal_and_a_listing_that_hangs_do_not_hold_up_the_work(
    program, run, tmp_path, capsys, events
):
    refuse = "echo QOSMaxSubmitJobPerUserLimit >&2; exit 1"
    start = 'cp "${!#}" "$0.job"; setsid bash "$0.job" &>"$0.log" & echo Submitted batch job $!'
    program("sbatch", f"[[ -e $0.job ]] && {{ {refuse}; }}\n{start}")
    asked = program("squeue", "[[ -e ${0%/*}/scancel.calls ]] || sleep 600")
    program("scancel", 'kill -- "-$1"')
    study, began = fansbench.Study(blobs, methods=[Centroids()], repetitions=50), time.monotonic()
    there = fansbench.run(
        study, out=tmp_path / "out", cluster="slurm", jobs=3, cluster_options=OPTIONS
    )
    assert_same_numbers(there, run(study))
    assert "will be tried again: QOSMaxSubmitJobPerUserLimit" in capsys.readouterr().err
    for event in ("Submitted job", "has started", "refused a job", "failed (1)", "Cancelling job"):
        assert event in events()
    assert len(asked.read_text().splitlines()) <= 2 + (time.monotonic() - began) / 120


def test_a_run_waits_for_the_job_whose_failure_ends_it(program, tmp_path):
    order = tmp_path / "order"
    program("sbatch", 'bash "${!#}" &>/dev/null; echo Submitted batch job $$')
    program("scancel", f"echo cancelled >>{order}")
    program("squeue", f"echo listed >>{order}")
    study = fansbench.Study("binary", methods=["knn"], repetitions=1)
    options = OPTIONS | {"job-script-prologue": "exit 1"}
    with pytest.raises(fansbench.RunError, match="3 jobs in a row ended"):
        fansbench.run(study, out=tmp_path / "out", cluster="slurm", cluster_options=options)
    assert order.read_text().split()[-2:] == ["cancelled", "listed"]


@pytest.mark.slow
def test_a_log_that_is_copied_back_late_is_quoted_even_of_an_earlier_job(program, tmp_path):
    script = f"""
        number=$(wc -l <"$0.calls")
        output=$(bash "$1" 2>&1)
        ((number == 2)) && (sleep 1.5; echo "$output" >{tmp_path}/$number.server.ER) &
        echo $number.server
    """
    program("qsub", script)
    program("qstat")
    program("qdel")
    prologue = "echo no such module; exit 1"
    options = {"job-script-prologue": prologue, "log-directory": tmp_path}
    profile = load_profile("pbs", OPTIONS | options)
    with (
        batch_cluster(profile, 1, tmp_path, False, print) as cluster,
        pytest.raises(fansbench.RunError, match=r"server\.ER:\nno such module"),
    ):
        wait_until(lambda: not cluster.poll(0, 1))
