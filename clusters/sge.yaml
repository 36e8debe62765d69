# A profile for Grid Engine, in Dask's own format. Edit a copy, and look at its job script first:
#   fansbench run binary --cluster sge.yaml --jobs 10 --dry-run
jobqueue:
  sge:
    cores: 4                # for each job; one worker runs on each, or on every --threads of them
    memory: 8GB             # for each job; a worker that passes its share is restarted
    walltime: "01:00:00"    # a job that expires is replaced, so this need only outlast one cell
    # A job asks for `-pe smp` and `mem_free`. Where your site has other names, give them:
    # job-extra-directives: ["-pe sharedmem 4"]
    # resource-spec: m_mem_free=2G
    # queue: all.q
    # project: my-project

    # Shell lines to run before the workers start. They use the driver's Python by default.
    job-script-prologue: []

    # A folder that the compute nodes can write to, for TLS keys and job logs. By default,
    # jobs/ in the run folder.
    # shared-temp-directory: /scratch/me/fansbench

    # The network, if the default route is the wrong one. The driver's node may differ.
    # interface: ib0
    # scheduler-options: {interface: ib0}
