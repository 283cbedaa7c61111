#!/bin/bash
# forbidden_symbols.sh FILE...
# Fails if one of these Cortex-M libraries or images has anything that firmware may lack.
set -euo pipefail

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

sample=$(mktemp)
trap 'rm -f "$sample"' EXIT
arm-none-eabi-gcc -std=c++17 -Os -c "$(dirname "$0")/../test/firmware/forbidden.cc" -o "$sample"
names=$(names_in "$sample")
for rule in "${!forbidden[@]}"; do
  grep -Eq "${forbidden[$rule]}" <<<"$names" && continue
  echo "error: the check for $rule misses test/firmware/forbidden.cc" >&2
  exit 1
done

status=0
for file in "$@"; do
  names=$(names_in "$file")
  for rule in "${!forbidden[@]}"; do
    found=$(grep -E "${forbidden[$rule]}" <<<"$names" | sort -u | xargs) || continue
    echo "error: $file uses $rule: $found" >&2
    status=1
  done
done
((status == 0)) || echo "The .map file beside an image shows what brought in each library member." >&2
exit $status
