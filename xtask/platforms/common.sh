# What the checks of other platforms share. Each runs in an empty folder, with `resdag` on the PATH.
set -euo pipefail

SOURCES=$(realpath "$(dirname "$0")/../..")
# Where a check keeps a build of its own.
BUILDS=${CARGO_TARGET_DIR:-$SOURCES/target}/platforms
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

ranks_are() { grep -Eq "^Ranks +$1\b" "$2" || fail "$2 does not show $1 ranks: $(cat "$2")"; }

# Fails unless two CSV files have some rows, the same shape, and the same numbers to five decimals.
same_numbers() {
  [[ $(wc -l <"$1") == $(wc -l <"$2") ]] && paste -d, "$1" "$2" | awk -F, '
    NR > 1 { rows++; for (i = 1; i <= NF / 2; i++) if (!(($i - $(i + NF / 2)) ^ 2 < 1e-10)) wrong++ }
    END { exit wrong || !rows }' || fail "$1 differs from $2"
}

# Fails unless this model predicts as that of one process does.
agrees() {
  resdag predict probe.npy --model "$1" -o "$1.csv"
  same_numbers "$1.csv" alone.csv
}
