#!/bin/bash
# ios_check.sh CACHE [CMAKE_ARGUMENT...]
# Compiles the static libraries for iOS with no Xcode: Clang, and the headers of Apple's that come with Zig.
set -euo pipefail
cd "$(dirname "$0")/.."
venv=$1/apple-venv
build=$PWD/build/ios-check
compiler=$PWD/test/mobile/apple_clang.sh

tools/need.sh cmake ninja g++ clang-22 llvm-ar-22
tools/venv.sh "$venv" test/mobile/apple-requirements.txt
WICK_APPLE_HEADERS=$("$venv/bin/python" -c 'import ziglang; print(ziglang.__path__[0])')/lib
export WICK_APPLE_HEADERS

# CMake wants an SDK, and reads its version from the name.
sdk=$build/iPhoneOS15.0.sdk
mkdir -p "$sdk"
cmake --preset ios -B "$build" --log-level=WARNING -DWICK_WERROR=ON -DCMAKE_OSX_SYSROOT="$sdk" \
  -DCMAKE_{C,CXX,ASM}_COMPILER="$compiler" -DCMAKE_TRY_COMPILE_TARGET_TYPE=STATIC_LIBRARY \
  -DCMAKE_AR="$(command -v llvm-ar-22)" -DCMAKE_RANLIB="$(command -v llvm-ranlib-22)" \
  -DCMAKE_INSTALL_NAME_TOOL="$(command -v llvm-install-name-tool-22)" "${@:2}"
cmake --build "$build" --target wick_archive wick_text_archive
