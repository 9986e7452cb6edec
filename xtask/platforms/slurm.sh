#!/usr/bin/env bash
# Starts Slurm on the loopback of the present network namespace, and uses it as people do.
source "$(dirname "$0")/common.sh"

ip link set lo up
# The resolver gives no IPv4 address to a host that has only 127.0.0.1.
ip address add 127.0.0.2/8 dev lo
export SLURM_CONF=$PWD/slurm.conf OMPI_MCA_btl=self,vader
mkdir state spool tmp
chmod 755 .
cat >slurm.conf <<EOF
ClusterName=check
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$PWD/munge.socket
StateSaveLocation=$PWD/state
SlurmdSpoolDir=$PWD/spool
TmpFS=$PWD/tmp
SlurmctldPidFile=$PWD/slurmctld.pid
SlurmdPidFile=$PWD/slurmd.pid
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
MpiDefault=pmix
NodeName=$(hostname -s) NodeAddr=127.0.0.1 CPUs=8
PartitionName=all Nodes=ALL Default=YES
EOF
(umask 077 && head -c 1024 /dev/urandom >munge.key)
trap 'scancel --me; kill $(jobs -p); wait' EXIT
munged --foreground --force --key-file munge.key --socket "$PWD/munge.socket" --pid-file munged.pid \
  --seed-file munged.seed 2>munged.log &
await test -S munge.socket
slurmctld -D 2>slurmctld.log &
slurmd -D -L "$PWD/slurmd.log" 2>/dev/null &
is_idle() { [[ $(sinfo --noheader --format %t) == idle ]]; }
await is_idle
prepare

echo "The manual's script, on the one node"
awk '/^#!\/bin\/bash/ { on = 1 } /^```/ { on = 0 } on' "$SOURCES/docs/cluster.md" |
  sed "/^module /d; s/--nodes=4 --ntasks-per-node=1/--ntasks=2/; s/=64/=2/; s/--cell esn --units 2000/${JOB[*]}/" >manual.sh
sbatch --wait --quiet manual.sh
agrees model.safetensors

echo "Several tasks"
srun -n 3 resdag info >tasks.txt
ranks_are 3 tasks.txt

echo "Plain commands in a batch script, and in a step of one task"
sbatch --wait --quiet -n 4 -o batch.txt --wrap 'resdag info && srun -n 1 sh -c "resdag info && resdag info"'
ranks_are 1 batch.txt

echo "An interactive shell, a job that is submitted from it, and a step that is started in one"
cat >typed.sh <<'EOF'
# Only the first task has the terminal, so the shells of the others end at once.
[[ $SLURM_PROCID == 0 ]] || exit 0
resdag info </dev/null >shell.txt
sbatch --wait --quiet -n 1 -o submitted.txt --wrap 'resdag info'
srun --overlap -n 2 resdag info >nested.txt
EOF
script --quiet --return --command "srun -n 4 --pty bash typed.sh" /dev/null
ranks_are 1 shell.txt
ranks_are 1 submitted.txt
ranks_are 2 nested.txt

echo "A job array"
sbatch --wait --quiet --array 0-1 --wrap "resdag fit data.npy ${JOB[*]} --seed \$SLURM_ARRAY_TASK_ID -o array\$SLURM_ARRAY_TASK_ID"
agrees array0
test -s array1

echo "A search that is cancelled, and submitted again"
echo 'units = { low = 20, high = 80 }' >space.toml
search="resdag tune data.npy --space space.toml --seeds 4 --trials 32 --threads 1"
job=$(sbatch --parsable -n 2 --wrap "srun $search -o resumed")
has_trials() { [[ -f resumed.trials.jsonl && $(wc -l <resumed.trials.jsonl) -gt 10 ]]; }
await has_trials
scancel "$job"
await is_idle
sbatch --wait --quiet -n 2 -o resumed.txt --wrap "srun $search -o resumed"
grep -q "Going on after" resumed.txt || fail "the search began again: $(cat resumed.txt)"
$search -o unbroken
resdag predict probe.npy --model unbroken -o alone.csv
agrees resumed
