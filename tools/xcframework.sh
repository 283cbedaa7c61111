#!/bin/bash
# xcframework.sh [CMAKE_ARGUMENT...]
# Makes build/wick.xcframework and build/wick_text.xcframework: static libraries and their headers, for iOS, its
# simulator and macOS, all on arm64. The Swift package gets a copy of each.
set -euo pipefail
cd "$(dirname "$0")/.."
swift=bindings/swift

if ! command -v xcodebuild >/dev/null; then
  echo "error: there is no xcodebuild. An XCFramework needs a Mac with Xcode, CMake and Ninja." >&2
  exit 1
fi

wick_slices=()
text_slices=()
# add_slice NAME CMAKE_ARGUMENT...
add_slice() {
  local build=$PWD/build/$1
  local package=$build/package
  rm -rf "$package"
  cmake -B "$build" "${@:2}"
  cmake --build "$build"
  cmake --install "$build" --prefix "$package"

  # Xcode copies the headers of all XCFrameworks into one folder. So no two may have the same file, and each
  # module map needs a folder of its own.
  mkdir -p "$package/text/wick"
  mv "$package"/include/wick/{text,text.h,wick_text.h} "$package/text/wick"
  cp -R $swift/Sources/CWick "$package/include"
  cp -R $swift/Sources/CWickText "$package/text"
  wick_slices+=(-library "$package/lib/libwick.a" -headers "$package/include")
  text_slices+=(-library "$package/lib/libwick_text.a" -headers "$package/text")
}

add_slice ios --preset ios "$@"
add_slice ios-simulator --preset ios-simulator "$@"
add_slice macos -G Ninja -DCMAKE_BUILD_TYPE=Release -DWICK_BUILD_TOOLS=OFF -DCMAKE_OSX_ARCHITECTURES=arm64 \
  -DCMAKE_OSX_DEPLOYMENT_TARGET=12.0 "$@"

rm -rf build/wick.xcframework build/wick_text.xcframework $swift/Frameworks
xcodebuild -create-xcframework "${wick_slices[@]}" -output build/wick.xcframework
xcodebuild -create-xcframework "${text_slices[@]}" -output build/wick_text.xcframework
mkdir $swift/Frameworks
cp -R build/wick.xcframework $swift/Frameworks/CWick.xcframework
cp -R build/wick_text.xcframework $swift/Frameworks/CWickText.xcframework
