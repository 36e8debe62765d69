#!/usr/bin/env bash
# Runs the fansbench driver itself as a Slurm job, which requeues itself before its walltime:
#   sbatch driver.sbatch run binary --cluster slurm.yaml --jobs 20
# Activate the environment first.
#SBATCH --job-name=fansbench-driver
#SBATCH --time=12:00:00
#SBATCH --cpus-per-task=2
#SBATCH --mem=4G
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1@180

# The driver's own allocation must not leak into the jobs that it submits.
unset SLURM_MEM_PER_NODE SLURM_MEM_PER_CPU SLURM_CPUS_PER_TASK

# In the background, since bash runs a trap only between commands.
fansbench "$@" &
driver=$!
trap 'requeue=yes; kill -TERM $driver' USR1
trap 'kill -TERM $driver' TERM

wait $driver
status=$?
while kill -0 $driver 2>/dev/null; do   # a signal ended the wait; the driver is cancelling its jobs
    wait $driver
    status=$?
done
if [[ -n ${requeue:-} && $status -eq 143 ]]; then
    scontrol requeue "$SLURM_JOB_ID"
fi
exit $status
