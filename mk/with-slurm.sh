#!/bin/sh
# Usage: with-slurm.sh COMMAND...
# Runs COMMAND beside a one-node Slurm without accounting. The daemons get a network of their own that holds only
# loopback, and a temporary folder, so a Slurm that the machine already has is left alone.
set -eu
PATH=$PATH:/usr/sbin:/sbin

if [ "$(id -u)" != 0 ]; then exec sudo sh "$0" "$@"; fi
if [ -z "${OWN_NETWORK:-}" ]; then OWN_NETWORK=1 exec unshare --net --uts sh "$0" "$@"; fi

hostname localhost
ip link set lo up
ip addr add 127.0.0.2/8 dev lo  # name lookup wants an address besides 127.0.0.1

dir=$(mktemp -d)
chmod 755 "$dir"
mkdir "$dir/state" "$dir/spool"
# A requeued job waits for cred_expire seconds.
export SLURM_CONF="$dir/slurm.conf"
cat > "$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket=$dir/munge.sock,cred_expire=10
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
ProctrackType=proctrack/linuxproc
MpiDefault=none
SlurmdParameters=config_overrides
StateSaveLocation=$dir/state
SlurmdSpoolDir=$dir/spool
SlurmctldPidFile=$dir/slurmctld.pid
SlurmdPidFile=$dir/slurmd.pid
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
KillWait=5
MaxArraySize=3
NodeName=localhost NodeAddr=127.0.0.1 CPUs=4
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
PartitionName=debug Nodes=ALL Default=YES State=UP
PartitionName=short Nodes=ALL State=UP MaxTime=1
PartitionName=warned Nodes=ALL State=UP GraceTime=30
PartitionName=urgent Nodes=ALL State=UP PriorityTier=2
END

daemons=
start() { "$@" > "$dir/$1.log" 2>&1 & daemons="$! $daemons"; }
await() { for _ in $(seq 60); do if eval "$1"; then return 0; fi; sleep 0.5; done; return 1; }

stop() {
    # slurmd hangs if it is stopped while a job is still completing.
    timeout 20 scancel --user=root 2>/dev/null || true
    await '[ -z "$(timeout 20 squeue --noheader 2>/dev/null)" ]' || true
    for pid in $daemons; do
        kill "$pid" 2>/dev/null || true
        await "! ps -o stat= -p $pid | grep -qv Z" || kill -9 "$pid"
    done
    wait
    rm -rf "$dir"
    echo "Slurm is stopped."
}
trap stop EXIT
trap 'exit 130' INT TERM

(umask 077; head -c 128 /dev/urandom > "$dir/munge.key")
start munged --foreground --key-file="$dir/munge.key" --socket="$dir/munge.sock" --pid-file="$dir/munged.pid" \
    --seed-file="$dir/munged.seed"
await '[ -S "$dir/munge.sock" ]' || { cat "$dir/munged.log"; exit 1; }
start slurmctld -D -c
start slurmd -D
await '[ "$(sinfo --noheader --format=%t 2>/dev/null)" = idle ]' || { tail -n 20 "$dir"/*.log; exit 1; }
echo "Started $(sinfo --version) on loopback: $(sinfo --noheader --format='%D node, %c processors')."

"$@"
