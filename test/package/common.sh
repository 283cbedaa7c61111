#!/bin/bash
# Shared by the scripts beside it. Each works in a new folder outside the checkout, with a space in its name.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
work="$scratch/a user"
mkdir "$work"
cd "$work"
cp -R "$root/examples/app" .

fail() {
  echo "error: $*" >&2
  exit 1
}

# Shows a command's output only if it fails.
quietly() {
  "$@" >"$scratch/log" 2>&1 && return
  cat "$scratch/log" >&2
  fail "this failed: $*"
}

# check_app NAME COMMAND...: the command, given the mlp fixture, must print PyTorch's result for ones.
check_app() {
  local name=$1 row='0.01012060 -0.31262594 0.34198543 -0.31646132' output
  shift
  for model in mlp_portable mlp_xnnpack; do
    output=$("$@" "$root/test/fixtures/$model.pte") || fail "$name: the app failed on $model"
    awk -v want="$row $row" '
      { if (split(want, wanted) != split($0, got)) exit 1 }
      { for (i in wanted) if (got[i] !~ /^-?[0-9]/ || (got[i] - wanted[i]) ^ 2 > 1e-10) exit 1 }
    ' <<<"${output#'output 0: float32 [2, 4] '}" || fail "$name: $model gave '$output', but PyTorch gives $row twice"
  done
  echo "ok: $name"
}

# check_linkage static|shared PROGRAM
check_linkage() {
  local actual=static
  [[ $(readelf --dynamic "$2") != *'[libwick.so.'[0-9]* ]] || actual=shared
  [[ $actual == "$1" ]] || fail "$2 should use the $1 library, but uses the $actual one"
}

# check_find_package PREFIX: builds the app against each library there, and runs it.
check_find_package() {
  quietly cmake -S app -B found -G Ninja -DCMAKE_PREFIX_PATH="$1" -DCMAKE_BUILD_TYPE=None
  for choice in static:OFF shared:ON; do
    quietly cmake found -DWICK_SHARED="${choice#*:}"
    quietly cmake --build found
    check_linkage "${choice%:*}" found/app
    check_app "find_package, ${choice%:*}" found/app
  done
}
