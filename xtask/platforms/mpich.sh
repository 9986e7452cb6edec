#!/usr/bin/env bash
# Runs each kind of work that ranks share, with a command line that was built on MPICH.
source "$(dirname "$0")/common.sh"

PATH=$BUILDS/mpich/debug:$PATH
ldd "$(command -v resdag)" | grep -q libmpich || fail "the program is not linked to MPICH"
ip link set lo up
on_ranks() { timeout 120 mpiexec.mpich -launcher fork -localhost 127.0.0.1 -n 3 resdag "$@" --threads 1; }
prepare

echo "A fit"
on_ranks info >info.txt
ranks_are 3 info.txt
on_ranks fit data.npy "${JOB[@]}" -o ranks.safetensors
agrees ranks.safetensors

echo "A search"
echo 'units = { low = 20, high = 40 }' >space.toml
resdag generate lorenz --steps 1000 -o short.npy
search=(tune short.npy --space space.toml --trials 6)
resdag "${search[@]}" --threads 1 -o searched
resdag predict probe.npy --model searched -o alone.csv
on_ranks "${search[@]}" -o shared
agrees shared

echo "A field"
resdag generate kuramoto-sivashinsky --set points=24 --steps 300 -o field.npy
field=(forecast field.npy --patch 4 --halo 2 --cell esn --units 40 --ridge 1e-2 --horizon 5)
resdag "${field[@]}" -o field-alone.csv
on_ranks "${field[@]}" -o field-ranks.csv
same_numbers field-alone.csv field-ranks.csv

echo "An error on the ranks ends the job"
status=0
on_ranks fit absent.npy -o none 2>error.txt || status=$?
[[ $status != 0 && $status != 124 ]] && grep -q absent.npy error.txt || fail "status $status: $(cat error.txt)"
