#!/bin/bash
# Builds the core for a Cortex-M4, and fails if it needs anything that firmware may lack.
set -euo pipefail
cd "$(dirname "$0")/.."

build=build/cortex-m
# Unlike g++, gcc does not link the C++ library, of which the core may use only the headers.
compile=(arm-none-eabi-gcc -mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16 -std=c++17 -Os)
libraries=("$build/devtools/libwick_devtools.a" "$build/kernels/libwick_kernels.a" "$build/runtime/libwick_runtime.a")

cmake --preset cortex-m --log-level=WARNING -DWICK_WERROR=ON
cmake --build --preset cortex-m
"${compile[@]}" -fno-exceptions -fno-rtti -Iruntime/include -Ikernels/include -Idevtools/include \
  test/firmware/main.cc "${libraries[@]}" -lm --specs=nano.specs --specs=nosys.specs \
  -Wl,--gc-sections,-Map="$build/image.map" -o "$build/image.elf"

cmake --preset cortex-m --log-level=WARNING -DWICK_WERROR=ON -DWICK_MESSAGES=OFF -DWICK_TRACING=ON \
  -B "$build/silent"
cmake --build "$build/silent" --target wick_runtime

arm-none-eabi-size "$build/image.elf"
tools/forbidden_symbols.sh "${libraries[@]}" "$build/silent/runtime/libwick_runtime.a" "$build/image.elf"
