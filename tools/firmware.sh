#!/bin/bash
# Builds the firmware images with build/wick, and runs them on qemu.
set -euo pipefail
cd "$(dirname "$0")/.."

tools/need.sh python3 arm-none-eabi-g++ qemu-system-arm riscv64-unknown-elf-g++ qemu-system-riscv32

declare -A emulators=(
  [cortex-m]="qemu-system-arm -machine mps2-an386"
  [cortex-m55]="qemu-system-arm -machine mps3-an547"
  [cortex-m0plus]="qemu-system-arm -machine mps2-an385"
  [riscv32]="qemu-system-riscv32 -machine virt -bios none"
)
preset=cortex-m
build=build/$preset

fail() {
  echo "error: $1" >&2
  exit 1
}

# Shows what the image prints, and keeps it in a log. The status is the image's.
run() {
  echo "== $build/$1.elf"
  read -ra emulator <<<"${emulators[$preset]}"
  timeout 60 "${emulator[@]}" -display none -monitor none -serial none \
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
# About a tenth above what they take.
check_flash firmware 180000
check_flash firmware_int8 61000
float=$(arena_of firmware)
int8=$(arena_of firmware_int8)
echo "The int8 arena has $int8 bytes, and the float one $float: $((100 * int8 / float))%."
((int8 > 0 && 10 * int8 <= 4 * float)) || fail "the int8 arena must be at most 40% of the float one"

# The Zephyr module, in a stand-in for Zephyr's build.
build=build/cortex-m/zephyr
cmake -S test/firmware/zephyr -B $build -GNinja --log-level=WARNING -DWICK_WERROR=ON -DWICK_EXECUTABLE="$PWD/build/wick"
cmake --build $build
run zephyr >/dev/null || fail "$build/zephyr.elf failed: see its log"

# An Arduino library, compiled as Arduino does it: all of src/, which is the only folder of headers.
build=build/cortex-m/arduino
rm -rf $build
mkdir $build
tools/arduino.py examples/digits/digits_int8.pte -o $build/wick.zip
python3 -m zipfile -e $build/wick.zip $build
compile=(arm-none-eabi-g++ -mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16 -std=gnu++17 -Os -Wall -Werror
  -Wno-psabi -fno-exceptions -fno-rtti -fno-threadsafe-statics -ffunction-sections -fdata-sections)
board=examples/firmware
for part in board cortex-m; do "${compile[@]}" -I. -c $board/$part.cc -o $build/$part.o; done
mapfile -t sources < <(find $build/wick/src -name '*.cpp')
"${compile[@]}" -I$build/wick/src -iquote $board -include test/firmware/arduino/Arduino.h \
  -x c++ -c $board/Digits/Digits.ino -o $build/sketch.o
"${compile[@]}" -I$build/wick/src "${sources[@]}" $build/*.o -nostdlib -T$board/cortex-m.ld -T$board/board.ld \
  -Wl,--gc-sections -lm -lc_nano -lgcc -o $build/digits.elf
if ! run digits || ! grep -qx 'This is a 2' $build/digits.log; then fail "$build/digits.elf failed"; fi

for preset in cortex-m55 cortex-m0plus riscv32; do
  build=build/$preset
  cmake --preset "$preset" --log-level=WARNING -DWICK_WERROR=ON -DWICK_EXECUTABLE="$PWD/build/wick"
  cmake --build --preset "$preset" --target firmware_int8 same_bits
  run firmware_int8 || fail "$build/firmware_int8.elf failed"
  run same_bits >/dev/null || fail "$build/same_bits.elf failed: see its log"
  diff {build/cortex-m,"$build"}/same_bits.log || fail "$preset gives other bits than the Cortex-M4"
done
