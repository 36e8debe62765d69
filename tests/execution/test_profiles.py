import re
import subprocess
import sys

import pytest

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
        "3,900 distinct cells, in 1,800 independent pieces",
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


def test_grid_engine_is_asked_for_what_the_profile_leaves_unsaid(cli):
    def directives(*options):
        given = [f"--cluster-option={each}" for each in ("memory=8GiB", *options)]
        script = cli("run", "binary", "--cluster=sge", *given, "--dry-run").stdout
        return re.findall(r"#\$ (-pe .*|-S .*|-l \w*mem.*)", script)

    assert directives("cores=4") == ["-S /bin/bash", "-l mem_free=2048M", "-pe smp 4"]
    assert directives("cores=1") == ["-S /bin/bash", "-l mem_free=8192M"]
    own = directives("cores=4", "job-extra-directives=-pe omp 4", "resource-spec=mem=9G")
    assert own == ["-l mem=9G", "-S /bin/bash", "-pe omp 4"]


PROFILE_SCRIPT = """
import signal, sys
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch
from fansbench.execution.clusters.profiles import load_profile

def load():
    for name in [name for name in sys.modules if name.startswith("dask_jobqueue")]:
        del sys.modules[name]
    load_profile("slurm", {"cores": 1, "memory": "1GB"})

before = signal.getsignal(signal.SIGINT)
load()
assert signal.getsignal(signal.SIGINT) is before
ThreadPoolExecutor(1).submit(load).result()
assert signal.getsignal(signal.SIGINT) is before
with patch("signal.signal") as set_handler:  # not even for a moment
    load()
set_handler.assert_not_called()
"""


def test_loading_a_profile_leaves_ctrl_c_alone_in_any_thread():
    assert subprocess.run([sys.executable, "-c", PROFILE_SCRIPT], check=False).returncode == 0
