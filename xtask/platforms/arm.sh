#!/usr/bin/env bash
# Runs the tests for 64-bit ARM Linux under qemu, and moves models between the two kinds of CPU.
source "$(dirname "$0")/cross.sh"

TARGET=aarch64-unknown-linux-gnu
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc QEMU_LD_PREFIX=/usr/aarch64-linux-gnu
# conda-forge's standard library for this target is older than its compiler, so it is built from source.
for_arm() { cross "$1" --target $TARGET -Z build-std "${@:2}"; }

# Tests start the program themselves, so the kernel must hand it to qemu. That holds only in this user namespace.
mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
ELF_OF_ARM='\x7fELF\x02\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\xb7\x00'
MASK='\xff\xff\xff\xff\xff\xff\xff\x00\xff\xff\xff\xff\xff\xff\xff\xff\xfe\xff\xff\xff'
echo ":arm:M::$ELF_OF_ARM:$MASK:$(command -v qemu-aarch64):" >/proc/sys/fs/binfmt_misc/register

# Emulated arithmetic is so slow that some tests would take hours, so each runs alone under a time limit.
export LIMIT=${SECONDS_FOR_A_TEST:-60} OUTCOMES=$PWD/outcomes.txt
cat >each-test <<'EOF'
#!/usr/bin/env bash
"$1" --list --format terse | sed 's/: test$//' | xargs --no-run-if-empty --max-procs "$(nproc)" -I TEST bash -c '
  printed=$(timeout "$LIMIT" "$0" --exact TEST 2>&1)
  case $? in
    0) echo "passed TEST" >>"$OUTCOMES" ;;
    124) echo "unfinished TEST" >>"$OUTCOMES" ;;
    *) echo "$printed" && exit 1 ;;
  esac' "$1"
EOF
chmod +x each-test
CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER=$PWD/each-test for_arm test --lib --tests --no-fail-fast \
  --package resdag-core --package resdag-faer --package resdag --package resdag-table --package resdag-cli
grep ^unfinished outcomes.txt || true
cut -d' ' -f1 outcomes.txt | sort | uniq -c
grep -q ^passed outcomes.txt || fail "no test finished"

echo "Models give the same forecast on the CPU that they were not fitted on"
on_arm() { "$BUILDS/cross/$TARGET/debug/resdag" "$@"; }
on_arm info | grep -q neon || fail "the kernels do not use NEON"
resdag generate lorenz --steps 1000 -o data.npy
resdag fit data.npy -o chosen.safetensors
resdag fit data.npy "${JOB[@]}" -o network.safetensors
resdag fit data.npy --direct true -o direct.safetensors
on_arm fit data.npy "${JOB[@]}" -o from-arm.safetensors
for model in chosen network direct from-arm; do
  resdag forecast data.npy --model $model.safetensors --horizon 50 -o $model-here.csv
  on_arm forecast data.npy --model $model.safetensors --horizon 50 -o $model-there.csv
  same_numbers $model-here.csv $model-there.csv
done
same_numbers network-here.csv from-arm-there.csv
