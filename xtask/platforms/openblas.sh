#!/usr/bin/env bash
# Runs on other builds of OpenBLAS. Each gives the right model on no more threads than it is allowed, or is refused.
source "$(dirname "$0")/common.sh"

prepare --backend faer
use_library() {
  mkdir -p "$1"
  ln -sf "$2" "$1/libopenblas.so.0"
  export LD_LIBRARY_PATH=$PWD/$1
}
check_results_and_threads() {
  resdag info | grep -q "$1" || fail "the library is not the one with $1: $(resdag info)"
  resdag fit data.npy "${JOB[@]}" --backend blas --threads 2 -o blas.safetensors
  agrees blas.safetensors
  resdag fit data.npy --cell esn --units 1000 --ridge 1 --backend blas --threads 1 -o large.safetensors &
  while threads=$(awk '$1 == "Threads:" { print $2 }' "/proc/$!/status" 2>/dev/null); do
    # The only other thread shows the progress.
    ((${threads:-0} <= 2)) || fail "--threads 1 runs $threads threads with $1"
    sleep 0.05
  done
  wait $!
}

echo "An OpenMP build of 0.3.28, which no longer sets OpenMP's thread count"
micromamba create --yes --quiet --prefix "$PWD/conda" --channel conda-forge 'libopenblas=0.3.28=*openmp*'
use_library openmp "$PWD/conda/lib/libopenblas.so.0"
OMP_NUM_THREADS=4 check_results_and_threads USE_OPENMP

# Installing these would change the system's choice of a library.
apt-get download -qq libopenblas0-serial libopenblas64-0-pthread
for package in ./*.deb; do dpkg --extract "$package" debian; done

echo "A serial build"
use_library serial "$PWD"/debian/usr/lib/*/openblas-serial/libopenblas.so.0
check_results_and_threads serial

echo "A build with 64-bit integers"
use_library wide "$PWD"/debian/usr/lib/*/openblas64-pthread/libopenblas64.so.0
if resdag fit data.npy "${JOB[@]}" --backend blas -o wide.safetensors 2>wide.txt; then fail "it was not refused"; fi
grep -q "32-bit integers" wide.txt || fail "the refusal is unclear: $(cat wide.txt)"
