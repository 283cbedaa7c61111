#!/bin/bash
# Builds the core for a Cortex-M4, and fails if it needs anything that firmware may lack.
set -euo pipefail
cd "$(dirname "$0")/.."

build=build/cortex-m
# Unlike g++, gcc does not link the C++ library, of which the core may use only the headers.
compile=(arm-none-eabi-gcc -mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16 -std=c++17 -Os)
libraries=("$build/devtools/libwick_devtools.a" "$build/kernels/libwick_kernels.a" "$build/runtime/libwick_runtime.a")

# Patterns for the names of symbols and sections.
declare -A forbidden=(
  [heap]='^_?(malloc|calloc|realloc|free|memalign|aligned_alloc|sbrk)(_r)?$|^_Z(nw|na|dl|da)'
  [exceptions]='^__cxa_(throw|allocate_exception|begin_catch)|^__gxx_personality|^_Unwind_|^_ZSt[0-9]+__throw_'
  [RTTI]='^_ZT[IS]|^__dynamic_cast'
  [guards]='^__cxa_guard_|^_ZGV'
  [static initialisers]='^_GLOBAL__sub_I_|^\.(init_array|ctors)|^__(cxa|aeabi)_atexit'
)

# The C library's start-up code has an .init_array of its own, so only objects are held to that rule.
names_in() {
  arm-none-eabi-nm --portability "$1" | cut -d' ' -f1
  [[ $1 == *.elf ]] || arm-none-eabi-objdump --section-headers "$1" | awk '{print $2}'
}

cmake --preset cortex-m --log-level=WARNING -DWICK_WERROR=ON
cmake --build --preset cortex-m
"${compile[@]}" -fno-exceptions -fno-rtti -Iruntime/include -Ikernels/include -Idevtools/include \
  test/firmware/main.cc "${libraries[@]}" -lm --specs=nano.specs --specs=nosys.specs \
  -Wl,--gc-sections,-Map="$build/image.map" -o "$build/image.elf"

cmake --preset cortex-m --log-level=WARNING -DWICK_WERROR=ON -DWICK_MESSAGES=OFF -DWICK_TRACING=ON \
  -B "$build/silent"
cmake --build "$build/silent" --target wick_runtime

"${compile[@]}" -c test/firmware/forbidden.cc -o "$build/forbidden.o"
names=$(names_in "$build/forbidden.o")
for rule in "${!forbidden[@]}"; do
  grep -Eq "${forbidden[$rule]}" <<<"$names" && continue
  echo "error: the check for $rule misses test/firmware/forbidden.cc" >&2
  exit 1
done

status=0
for file in "${libraries[@]}" "$build/silent/runtime/libwick_runtime.a" "$build/image.elf"; do
  names=$(names_in "$file")
  for rule in "${!forbidden[@]}"; do
    found=$(grep -E "${forbidden[$rule]}" <<<"$names" | sort -u | xargs) || continue
    echo "error: $file uses $rule: $found" >&2
    status=1
  done
done
((status == 0)) || echo "$build/image.map shows what brought in each library member." >&2
arm-none-eabi-size "$build/image.elf"
exit $status
