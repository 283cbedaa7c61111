#!/bin/bash
# Builds the Cortex-M images with build/wick, and runs them on qemu.
set -euo pipefail
cd "$(dirname "$0")/.."

build=build/cortex-m
machine=mps2-an386

fail() {
  echo "error: $1" >&2
  exit 1
}

# Shows what the image prints, and keeps it in a log. The status is the image's.
run() {
  echo "== $build/$1.elf"
  timeout 60 qemu-system-arm -machine "$machine" -display none -monitor none -serial none \
    -semihosting-config enable=on,target=native -kernel "$build/$1.elf" </dev/null 2>&1 | tee "$build/$1.log"
}

# check_flash IMAGE LIMIT, on its text, constants and initial data.
check_flash() {
  local bytes
  bytes=$(arm-none-eabi-size "$build/$1.elf" | awk 'NR == 2 { print $1 + $2 }')
  ((bytes <= $2)) || fail "$build/$1.elf takes $bytes bytes of flash, but the limit is $2"
}

arena_of() { sed -n 's/^bytes: .* arena \([0-9]*\),.*/\1/p' "$build/$1.log"; }

cmake --preset cortex-m --log-level=WARNING -DWICK_WERROR=ON -DWICK_EXECUTABLE="$PWD/build/wick"
cmake --build --preset cortex-m --target firmware firmware_int8 mismatch exact_sizes same_bits
tools/forbidden_symbols.sh "$build"/{firmware,firmware_int8,exact_sizes,same_bits}.elf

for image in exact_sizes same_bits firmware firmware_int8; do
  run $image || fail "$build/$image.elf failed, or did not end within a minute"
done
if run mismatch >/dev/null || ! grep -q '^error: output 0 differs' "$build/mismatch.log"; then
  fail "$build/mismatch.elf has wrong outputs, but did not fail for them"
fi

arm-none-eabi-size "$build"/firmware{,_int8}.elf
check_flash firmware 176000
check_flash firmware_int8 58000
float=$(arena_of firmware)
int8=$(arena_of firmware_int8)
echo "The int8 arena has $int8 bytes, and the float one $float: $((100 * int8 / float))%."
((int8 > 0 && 10 * int8 <= 4 * float)) || fail "the int8 arena must be at most 40% of the float one"

for core in m55:mps3-an547 m0plus:mps2-an385; do
  preset=cortex-${core%:*} machine=${core#*:}
  build=build/$preset
  cmake --preset "$preset" --log-level=WARNING -DWICK_WERROR=ON -DWICK_EXECUTABLE="$PWD/build/wick"
  cmake --build --preset "$preset" --target firmware_int8 same_bits
  run firmware_int8 || fail "$build/firmware_int8.elf failed"
  run same_bits >/dev/null || fail "$build/same_bits.elf failed: see its log"
  diff {build/cortex-m,"$build"}/same_bits.log || fail "$preset gives other bits than the Cortex-M4"
done
