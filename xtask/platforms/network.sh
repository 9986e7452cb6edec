#!/usr/bin/env bash
# Runs eight ranks as hosts of their own, joined by a bridge in the present network namespace.
source "$(dirname "$0")/common.sh"

# The names of the hosts' namespaces then end with the present mount namespace.
mkdir -p /run/netns
mount -t tmpfs none /run/netns
ip link set lo up
ip link add bridge0 type bridge
ip address add 10.77.0.254/24 dev bridge0
ip link set bridge0 up
hosts=
for number in $(seq 8); do
  host=10.77.0.$number
  ip netns add "$host"
  ip link add "port$number" type veth peer name eth0 netns "$host"
  ip link set "port$number" master bridge0 up
  ip -n "$host" address add "$host/24" dev eth0
  ip -n "$host" link set eth0 up
  ip -n "$host" link set lo up
  hosts+=${hosts:+,}$host
done

# mpirun starts its daemons through this, in place of ssh.
cat >enter <<'EOF'
#!/bin/sh
host=$1
shift
exec ip netns exec "$host" unshare --uts sh -c "hostname host${host##*.}; $*"
EOF
chmod +x enter
on_hosts() {
  timeout 120 mpirun --allow-run-as-root --host "$hosts" --bind-to none --mca plm_rsh_agent "$PWD/enter" \
    --mca plm_rsh_no_tree_spawn 1 --mca btl self,tcp --mca mpi_yield_when_idle 1 "$(command -v resdag)" "$@" --threads 1
}
prepare

echo "Eight hosts agree with one process"
on_hosts fit data.npy "${JOB[@]}" -o hosts.safetensors
agrees hosts.safetensors

echo "A lost rank ends the job"
on_hosts tune data.npy --cell esn --time 100s -o lost 2>lost.txt &
await test -s lost.trials.jsonl
for process in $(ip netns pids 10.77.0.5); do
  if [[ $(cat "/proc/$process/comm") == resdag ]]; then kill -KILL "$process"; fi
done
status=0
wait $! || status=$?
[[ $status != 0 && $status != 124 ]] || fail "the job ended with status $status"
grep -q "rank 4" lost.txt || fail "no message names the rank: $(cat lost.txt)"
