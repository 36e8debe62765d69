# A profile for Slurm, in Dask's own format. Edit a copy, and look at its job script first:
#   fansbench run binary --cluster slurm.yaml --jobs 10 --dry-run
jobqueue:
  slurm:
    cores: 4                # for each job; one worker runs on each, or on every --threads of them
    memory: 8GB             # for each job; a worker that passes its share is restarted
    walltime: "01:00:00"    # a job that expires is replaced, so this need only outlast one cell
    # queue: normal         # the partition
    # account: my-project
    # job-extra-directives: ["--constraint=zen3"]   # one CPU type gives identical numbers

    # Shell lines to run before the workers start. They use the driver's Python by default.
    job-script-prologue: []

    # A folder that the compute nodes can write to, for TLS keys and job logs. By default,
    # jobs/ in the run folder.
    # shared-temp-directory: /scratch/me/fansbench

    # The network, if the default route is the wrong one. The driver's node may differ.
    # interface: ib0
    # scheduler-options: {interface: ib0}
