# A profile for HTCondor, in Dask's own format. Edit a copy, and look at its job script first:
#   fansbench run binary --cluster htcondor.yaml --jobs 10 --dry-run
jobqueue:
  htcondor:
    cores: 4                # for each job; one worker runs on each, or on every --threads of them
    memory: 8GB             # for each job; a worker that passes its share is restarted
    disk: 1GB               # required; HTCondor has no walltime
    # job-extra-directives: {"+MaxRuntime": 3600}
    # A job inherits HOME, PATH and a few more. To choose others, give your own list:
    # job-extra-directives: {getenv: "HOME, PATH, MY_VARIABLE"}

    # Lines of bash to run before the workers start. They use the driver's Python by default.
    job-script-prologue: []

    # A folder that the compute nodes can write to, for TLS keys and job logs. By default,
    # jobs/ in the run folder.
    # shared-temp-directory: /scratch/me/fansbench

    # The network, if the default route is the wrong one. The driver's node may differ.
    # interface: ib0
    # scheduler-options: {interface: ib0}
