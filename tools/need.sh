#!/bin/bash
# need.sh TOOL... [--optional TOOL...]
# Installs the missing tools with apt where it can, and otherwise says what to install.
# A clang++, with or without a version in its name, counts only if it has its sanitizers.
set -euo pipefail

is_present() {
  case $1 in
    g++) command -v "${CXX:-c++}" ;;
    clang++*) "$1" -x c++ -fsanitize=address -o /dev/null - <<<'int main() {}' ;;
    python3-venv) python3 -c 'import ensurepip' ;;
    arm-none-eabi-g++) [[ $("$1" -print-file-name=libc.a) == /* ]] && "$1" -E -x c++ - <<<'#include <cstdint>' ;;
    riscv64-unknown-elf-g++) "$1" --specs=picolibc.specs -E -x c - <<<'#include <string.h>' && ls /usr/include/newlib/c++ ;;
    armhf-sysroot) ls /usr/arm-linux-gnueabihf/lib/libc.so /usr/lib/gcc-cross/arm-linux-gnueabihf/*/libgcc.a ;;
    *) command -v "$1" ;;
  esac >/dev/null 2>&1
}

packages_of() {
  case $1 in
    clang++*) echo "clang${1#clang++} libclang-rt${1#clang++}-dev llvm${1#clang++}" ;;
    llvm-*-*) echo "llvm-${1##*-}" ;;
    ninja) echo ninja-build ;;
    cmake) echo cmake make ca-certificates ;;
    arm-none-eabi-g++) echo gcc-arm-none-eabi libnewlib-arm-none-eabi libstdc++-arm-none-eabi-dev ;;
    riscv64-unknown-elf-g++) echo gcc-riscv64-unknown-elf picolibc-riscv64-unknown-elf libstdc++-arm-none-eabi-dev ;;
    qemu-system-riscv32) echo qemu-system-misc ;;
    aarch64-linux-gnu-g++) echo g++-aarch64-linux-gnu ;;
    armhf-sysroot) echo libc6-dev-armhf-cross libgcc-12-dev-armhf-cross ;;
    qemu-aarch64 | qemu-arm | qemu-x86_64) echo qemu-user ;;
    *) echo "$1" ;;
  esac
}

install() {
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
  command -v apt-get >/dev/null || return 1
  if ((EUID != 0)); then
    # Without a terminal, or for a mere convenience, sudo must not ask for a password.
    if [[ -t 0 && $required == true ]]; then apt=(sudo "${apt[@]}"); else apt=(sudo -n "${apt[@]}"); fi
  fi
  "${apt[@]}" update 2>/dev/null || ((EUID == 0)) || return 1
  echo "Installing $*"
  "${apt[@]}" install -y --no-install-recommends "$@" >/dev/null
}

packages=()
required=false
optional=false
for tool in "$@"; do
  if [[ $tool == --optional ]]; then
    optional=true
  elif ! is_present "$tool"; then
    read -ra more <<<"$(packages_of "$tool")"
    packages+=("${more[@]}")
    [[ $optional == true ]] || required=true
  fi
done

if ((${#packages[@]} > 0)) && ! install "${packages[@]}" && [[ $required == true ]]; then
  echo "error: some tools are missing, and could not be installed." >&2
  echo "       Install these Debian packages, or their like on your system: ${packages[*]}" >&2
  exit 1
fi
