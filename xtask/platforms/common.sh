# What the checks of other platforms share. Each runs in an empty folder, with `resdag` on the PATH.
set -euo pipefail

JOB=(--cell esn --units 60 --ridge 1e-4)

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

# Runs a command until it succeeds, for at most a minute.
await() {
  for _ in $(seq 300); do
    "$@" && return
    sleep 0.2
  done
  fail "waited in vain for: $*"
}

# Makes the data, and the predictions of one process.
prepare() {
  resdag generate lorenz --steps 20000 -o data.npy
  resdag generate lorenz --steps 50 -o probe.npy
  resdag fit data.npy "${JOB[@]}" "$@" -o alone.safetensors
  resdag predict probe.npy --model alone.safetensors -o alone.csv
}

# Fails unless this model predicts as that of one process does.
agrees() {
  resdag predict probe.npy --model "$1" | paste -d, - alone.csv |
    awk -F, 'NR > 1 { rows++; if (($1 - $(1 + NF / 2)) ^ 2 > 1e-10) wrong++ } END { exit wrong || rows != 50 }' ||
    fail "$1 differs from the model of one process"
}
