#!/usr/bin/env bash
# Runs a command beside a real one-node Grid Engine, all state in a temporary folder. Run as root.
#   sge-local.sh pytest tests/execution/test_grid_engine.py
# Its daemons listen on all addresses, so they get a network of their own, with loopback alone.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin
exec 3>&2
die() { echo "sge-local: $*" >&3; exit 1; }
# wait_for SECONDS COMMAND...
wait_for() { local end=$((SECONDS + $1)); shift; until "$@"; do ((SECONDS < end)) || return 1; sleep 0.5; done; }
queue_works() { qstat -f -qs u 2>/dev/null | { ! grep -q all.q; }; }
# edit ADD-OPTION KEY=VALUE...: adds an object that has the defaults but for those.
edit() {
    local option=$1 pair
    shift
    for pair; do echo "s/^${pair%%=*} .*/${pair%%=*} ${pair#*=}/"; done >"$DIR/edits"
    EDITOR=$DIR/editor qconf $option >/dev/null
}

(($#)) || die "usage: $0 COMMAND..."
((EUID == 0)) || die "run as root"
if [[ -z ${SGE_LOCAL:-} ]]; then
    if ! hash qconf sge_qmaster sge_execd ip 2>/dev/null; then
        apt-get -qq -o DPkg::Lock::Timeout=600 update
        DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600 install -y \
            --no-install-recommends gridengine-master gridengine-exec gridengine-client iproute2
    fi
    # With process numbers of its own too, no daemon or job outlives this script.
    SGE_LOCAL=1 exec unshare --net --uts --pid --mount-proc --fork --kill-child "$0" "$@"
fi

ip link set lo up
hostname "$(getent hosts 127.0.0.1 | awk '{print $2; exit}')"  # both ways, the name must agree
DIR=$(mktemp -d)
trap 'rm -rf "$DIR"' EXIT
export SGE_ROOT=$DIR SGE_CELL=default
share=/usr/share/gridengine
mkdir -p "$DIR"/{default/common,spooldb,qmaster/job_scripts,execd}
ln -s /var/lib/gridengine/{bin,lib,util,utilbin} "$DIR"
hostname >"$DIR/default/common/act_qmaster"
sed "s|/var/spool/gridengine|$DIR|; s/sgeadmin/none/" $share/default-bootstrap >"$DIR/default/common/bootstrap"
sed -E "s|/var/spool/gridengine|$DIR|; s/^(min_[ug]id) .*/\1 0/; s|/usr/bin/mail|/bin/true|
    s/^load_report_time .*/load_report_time 00:00:05/" $share/default-configuration >"$DIR/configuration"
printf '#!/bin/sh\nsleep 1; sed -i -f %s/edits "$1"\n' "$DIR" >"$DIR/editor"  # qconf wants a newer file
chmod +x "$DIR/editor"
{
    /usr/lib/gridengine/spoolinit berkeleydb libspoolb "$DIR/spooldb" init
    /usr/lib/gridengine/spooldefaults configuration "$DIR/configuration"
    /usr/lib/gridengine/spooldefaults complexes $share/util/resources/centry
    /usr/lib/gridengine/spooldefaults usersets $share/util/resources/usersets
    /usr/lib/gridengine/spooldefaults managers root
    sge_qmaster
    wait_for 30 qconf -as "$(hostname)" || die "the master did not come up"
    sge_execd
    edit -msconf schedule_interval=0:0:1
    edit "-ap smp" slots=16
    edit "-aq all.q" "hostlist=$(hostname)" slots=16 pe_list=smp load_thresholds=NONE
    wait_for 60 queue_works || die "the node did not come up"
} </dev/null >"$DIR/start.log" 2>&1
"$@"
