# A profile for LSF, in Dask's own format. Edit a copy, and look at its job script first:
#   fansbench run binary --cluster lsf.yaml --jobs 10 --dry-run
jobqueue:
  lsf:
    cores: 4                # for each job; one worker runs on each, or on every --threads of them
    memory: 8GB             # for each job; a worker that passes its share is restarted
    walltime: "01:00"       # hours and minutes; a job that expires is replaced
    use-stdin: true         # most sites read #BSUB lines only from standard input
    # lsf-units: mb         # if the memory in the job script looks wrong
    # A job reserves its memory by rusage[mem=...MB/host]. Where your site wants another form:
    # job-extra-directives: ['-R "rusage[mem=2000]"']
    # queue: normal
    # project: my-project

    # Shell lines to run before the workers start. They use the driver's Python by default.
    job-script-prologue: []

    # A folder that the compute nodes can write to, for TLS keys and job logs. By default,
    # jobs/ in the run folder.
    # shared-temp-directory: /scratch/me/fansbench

    # The network, if the default route is the wrong one. The driver's node may differ.
    # interface: ib0
    # scheduler-options: {interface: ib0}
