#!/usr/bin/env bash
# Builds a sparse model of 200 units for a Cortex-M4, with all that it needs of libm.
source "$(dirname "$0")/common.sh"

resdag generate lorenz --steps 3000 -o data.npy
resdag fit data.npy --cell esn --units 200 --topology diagonals --precision f32 -o model.safetensors
for precision in f32 f64; do
  resdag export model.safetensors --precision $precision -o model.c
  arm-none-eabi-gcc -std=c99 -Wall -Wextra -Werror -Os -mcpu=cortex-m4 -mfloat-abi=hard -mfpu=fpv4-sp-d16 \
    -nostartfiles --specs=nano.specs -Wl,--gc-sections,--entry=model_step,--undefined=model_reset model.c -lm -o model.elf
  bytes=$(arm-none-eabi-size model.elf | awk 'NR == 2 { print $4 }')
  echo "$precision: $bytes bytes"
  ((bytes < 32000)) || fail "the model takes $bytes bytes"
done
