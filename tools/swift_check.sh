#!/bin/bash
# swift_check.sh [ARGUMENT...]
# Tests bindings/swift on Linux with the shared libraries in build/lib, and lints it. The arguments go to
# `swift test`.
set -euo pipefail
cd "$(dirname "$0")/.."

if ! command -v swift >/dev/null; then
  echo "error: there is no swift, and Debian 12 has none that is new enough." >&2
  echo "       Install Swift 6.1 or later from swift.org." >&2
  exit 1
fi

# The package finds wick with pkg-config, so this describes the build folder as if it were installed.
build=$PWD/build/swift
mkdir -p "$build"
cat >"$build/wick.pc" <<PC
Name: wick
Description: wick's build folder
Version: 0
Cflags: -I"$PWD/api/include" -I"$PWD/runtime/include" -I"$PWD/text/include"
Libs: -L"$PWD/build/lib" -lwick
PC

PKG_CONFIG_PATH=$build swift test --package-path bindings/swift --scratch-path "$build" --disable-xctest \
  -Xswiftc -warnings-as-errors -Xlinker -rpath -Xlinker "$PWD/build/lib" "$@"
swift format lint --strict --recursive bindings/swift/{Package.swift,Sources,Tests}
