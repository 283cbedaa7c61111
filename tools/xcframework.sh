#!/bin/bash
# Makes build/wick.xcframework: a static library and its headers, for devices and for the simulator.
set -euo pipefail
cd "$(dirname "$0")/.."

if ! command -v xcodebuild >/dev/null; then
  echo "error: there is no xcodebuild. An XCFramework needs a Mac with Xcode, CMake and Ninja." >&2
  exit 1
fi

slices=()
for preset in ios ios-simulator; do
  package=$PWD/build/$preset/package
  rm -rf "$package"
  cmake --preset $preset "$@"
  cmake --build --preset $preset
  cmake --install "build/$preset"
  slices+=(-library "$package/lib/libwick.a" -headers "$package/include")
done
rm -rf build/wick.xcframework
xcodebuild -create-xcframework "${slices[@]}" -output build/wick.xcframework
