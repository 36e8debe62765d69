#!/usr/bin/env bash
# Runs a command beside a real one-node HTCondor, all state in a temporary folder. Run as root.
#   htcondor-local.sh pytest -m slow tests/execution/test_htcondor.py
# It gets a network of its own, with loopback alone, so it can report to nobody.
# Optional: HTCONDOR_LOCAL_PROGRAMS, a folder that keeps the programs for the next time.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin
die() { echo "htcondor-local: $*" >&2; exit 1; }
# wait_for SECONDS COMMAND...
wait_for() { local end=$((SECONDS + $1)); shift; until "$@"; do ((SECONDS < end)) || return 1; sleep 0.5; done; }
pool_works() { [[ $(condor_status -af Name) ]] && condor_q >/dev/null; } 2>/dev/null

# Debian 12 has no HTCondor, and conda-forge's has no daemons. So Debian 13's is unpacked into a
# folder, with the libraries that it needs.
unpack_programs() {
    local apt=$DIR/apt libraries mirror options file
    if ! hash patchelf ip 2>/dev/null; then
        DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600 install -y \
            --no-install-recommends patchelf iproute2
    fi
    mkdir -p "$apt"/{lists,archives}/partial "$PROGRAMS"
    touch "$apt/status"
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror trixie main" >"$apt/sources.list"
    options=(-qq -o "Dir::Etc::SourceList=$apt/sources.list" -o Dir::Etc::SourceParts=-
        -o "Dir::State::Lists=$apt/lists" -o "Dir::State::Status=$apt/status" -o "Dir::Cache=$apt")
    apt-get "${options[@]}" update
    apt-get "${options[@]}" install -y --download-only --no-install-recommends condor
    for file in "$apt"/archives/*.deb; do dpkg -x "$file" "$PROGRAMS"; done
    libraries=$PROGRAMS/usr/lib/$(uname -m)-linux-gnu
    for file in "$PROGRAMS"/usr/{bin,sbin,libexec/condor}/condor_*; do
        patchelf --print-interpreter "$file" &>/dev/null || continue  # a script
        patchelf --set-interpreter "$libraries"/ld-linux* "$file"
        patchelf --force-rpath --set-rpath "$libraries:$PROGRAMS/usr/lib" "$file"
    done
    mkdir "$PROGRAMS/commands"  # without the rest of Debian 13, for the PATH
    ln -s "$PROGRAMS"/usr/bin/condor_* "$PROGRAMS/commands"
}

(($#)) || die "usage: $0 COMMAND..."
case ${HTCONDOR_LOCAL:-} in
"")
    ((EUID == 0)) || die "run as root"
    DIR=$(mktemp -d)
    trap 'rm -rf "$DIR"' EXIT
    chmod 755 "$DIR"  # for apt's own user
    PROGRAMS=$(realpath -m -- "${HTCONDOR_LOCAL_PROGRAMS:-$DIR/programs}")
    if [[ ! -d $PROGRAMS/commands ]]; then
        apt-get -qq -o DPkg::Lock::Timeout=600 update
        unpack_programs
    fi
    # With process numbers of its own too, no daemon or job outlives this script.
    DIR=$DIR PROGRAMS=$PROGRAMS HTCONDOR_LOCAL=network setpriv --pdeathsig KILL \
        unshare --net --uts --pid --mount-proc --fork --kill-child "$0" "$@"
    exit
    ;;
network)
    ip link set lo up
    hostname localhost
    # HTCondor runs no job of root's, so from here on we are a plain user who owns root's files.
    USER=daemon LOGNAME=daemon HTCONDOR_LOCAL=pool \
        exec unshare --map-user=daemon --map-group=daemon "$0" "$@"
    ;;
esac

export CONDOR_CONFIG=$DIR/condor_config PATH=$PROGRAMS/commands:$PATH
mkdir "$DIR"/{log,spool,execute}
cat >"$CONDOR_CONFIG" <<CONF
RELEASE_DIR = $PROGRAMS/usr
LIBEXEC = $PROGRAMS/usr/libexec/condor
LOCAL_DIR = $DIR
DAEMON_LIST = MASTER COLLECTOR NEGOTIATOR SCHEDD STARTD
CONDOR_HOST = 127.0.0.1
NETWORK_INTERFACE = 127.0.0.1
BIND_ALL_INTERFACES = False
ENABLE_IPV6 = False
USE_SHARED_PORT = False
CONDOR_DEVELOPERS = NONE
CONDOR_DEVELOPERS_COLLECTOR = NONE
MAIL = /bin/true
SEC_DEFAULT_AUTHENTICATION = REQUIRED
SEC_DEFAULT_AUTHENTICATION_METHODS = FS
ALLOW_READ = *
ALLOW_WRITE = daemon@* condor@*
ALLOW_DAEMON = \$(ALLOW_WRITE)
ALLOW_NEGOTIATOR = \$(ALLOW_WRITE)
ALLOW_ADMINISTRATOR = \$(ALLOW_WRITE)
BASE_CGROUP =
NUM_CPUS = 16
MEMORY = 64000
RUNBENCHMARKS = False
STARTD_DETECT_GPUS =
ENABLE_URL_TRANSFERS = False
JAVA =
DOCKER =
SINGULARITY =
NEGOTIATOR_INTERVAL = 2
NEGOTIATOR_CYCLE_DELAY = 1
SCHEDD_MIN_INTERVAL = 1
UPDATE_INTERVAL = 5
CONF
"$PROGRAMS/usr/sbin/condor_master" -f </dev/null &>"$DIR/log/start" &
wait_for 90 pool_works || { tail -n 15 "$DIR"/log/* >&2; die "the pool did not come up"; }
"$@"
