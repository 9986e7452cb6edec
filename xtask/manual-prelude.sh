# What the manual's examples take for granted: the reader's own files, and a cluster.
set -eo pipefail

resdag generate lorenz --steps 600 -o data.csv
resdag generate lorenz --steps 600 -o data.npy
months() {
  for row in $(seq 0 71); do
    printf '%s%d-%02d,%d\n' "$1" $((2019 + row / 12)) $((row % 12 + 1)) $(($2 + 2 * row + row % 12 * (12 - row % 12) + row * row % 7))
  done
}
{ echo month,passengers && months "" 100; } >passengers.csv
{ echo shop,month,sold && months north, 40 && months south, 500; } >shops.csv
utterances() {
  echo utterance,speaker,x,y,z
  for seed in "$@"; do
    for rho in 28 60; do
      resdag generate lorenz --steps 80 --seed "$seed" --set rho=$rho | sed "1d; s/^/$rho-$seed,$rho,/"
    done
  done
}
utterances 1 2 3 4 5 6 >train.csv
utterances 7 8 >test.csv

module() { :; }
srun() {
  while [[ $1 == --* ]]; do shift; done
  mpirun --allow-run-as-root --oversubscribe --mca btl self,vader --mca oob_tcp_if_include lo -n 2 "$@"
}

cargo() {
  case "$*" in
    # The tests are a step of their own, and the peers take 6 GB.
    "test --workspace" | *--peers*) ;;
    # One case shows that a benchmark runs.
    "xtask bench --defaults") command cargo "$@" Mackey ;;
    *) command cargo "$@" ;;
  esac
}

set -x
