import re
import subprocess
import sys

import pytest

from fansbench.execution.clusters.systems import QUEUES

DIRECTIVES = {
    "slurm": ["#SBATCH --cpus-per-task=4", "#SBATCH -t 01:00:00", "#SBATCH --mem=8G"],
    "pbs": ["#PBS -l select=1:ncpus=4:mem=7630MB", "#PBS -l walltime=01:00:00"],
    "sge": ["#$ -pe smp 4", "#$ -l h_rt=01:00:00"],
    "lsf": ["#BSUB -n 4", "#BSUB -W 01:00"],
    "htcondor": ["MY.DaskWorkerCores = 4", "MY.DaskWorkerDisk = 1000000000"],
}


@pytest.mark.parametrize("system", DIRECTIVES)
def test_each_template_gives_a_job_script(cli, tmp_path, system):
    (tmp_path / "p.yaml").write_text(cli("template", system).stdout)
    text = cli("run", "multiclass", "--cluster", "p.yaml", "--jobs", 3, "--dry-run").stdout
    for expected in (
        *DIRECTIVES[system],
        "--nthreads 1",
        "--nworkers 4",
        "--dashboard-address 127.0.0.1:0",
        "--tls-key",
        "4,500 cells",
        "3,900 distinct cells, in 1,800 units",
        "rho = [0.0, 0.5, 0.9] goes to the data",
        "L = [3, 5, 7] goes to OFANS, OFANS2, OAODE-FANS, OAODE-FANS2",
    ):
        assert expected in text
    assert [path.name for path in tmp_path.iterdir()] == ["p.yaml"]


def test_a_name_takes_the_sites_configuration(cli):
    import dask

    assert "--cluster-option cores=4" in cli("run", "binary", "--cluster", "slurm").stderr
    with dask.config.set({"jobqueue.slurm.cores": 2, "jobqueue.slurm.queue": "site"}):
        options = ["--cluster-option", "memory=3GB", "--cluster-option", "job-script-prologue=ml x"]
        text = cli("run", "binary", "--cluster", "slurm", *options, "--dry-run").stdout
    assert "#SBATCH -p site\n" in text
    assert "\nml x\n" in text


def test_users_text_never_reaches_a_job_script_as_code(cli, tmp_path):
    (tmp_path / "p.yaml").write_text(
        "jobqueue: {slurm: {cores: 1, memory: 1GB, walltime: 1:30:00}}"
    )
    command = ["run", "binary", "--cluster", "p.yaml", "--dry-run"]
    script = cli(*command, "--out", "my $(results)").stdout.partition("#!")[2]
    assert "-t 1:30:00" in script
    assert "$(" not in script
    assert "would misread" in cli(*command, "--cluster-option", "log-directory=a b").stderr
    assert "Did you mean 'walltime'?" in cli(*command, "--cluster-option", "waltime=1").stderr


@pytest.mark.parametrize(
    ("system", "listing", "waiting"),
    [
        ("slurm", "11 RUNNING None\n12 PENDING Priority\n", "PENDING Priority"),
        (
            "pbs",
            "Job ID Username Queue Jobname SessID NDS TSK Memory Time S Time\n------ ---\n"
            + "".join(
                f"{n}.srv me workq dask 7 1 4 8gb 01:00 {s} 00:05\n"
                for n, s in ((11, "R"), (12, "Q"), (13, "C"))
            ),
            "Q",
        ),
        (
            "sge",
            "job-ID prior name user state\n 11 0.5 dask me r 01/01/2026\n 12 0.0 dask me qw 01",
            "qw",
        ),
        ("lsf", "11 RUN\n12 PEND\n13 DONE\n", "PEND"),
        ("htcondor", "11.0 2\n12.0 5\n13.0 4\n", "5"),
    ],
)
def test_queue_listings(system, listing, waiting):
    states = QUEUES[system].parse(listing)
    assert {re.sub(r"\.0", "", job): state for job, state in states.items()} == {
        "11": "running",
        "12": waiting,
    }


def test_loading_a_profile_leaves_ctrl_c_alone():
    script = (
        "import signal; from fansbench.execution.clusters.profiles import load_profile\n"
        "before = signal.getsignal(2); load_profile('slurm', {'cores': 1, 'memory': '1GB'})\n"
        "assert signal.getsignal(2) is before"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
