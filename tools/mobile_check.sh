#!/bin/bash
# mobile_check.sh CACHE
# Builds bindings/android much as the NDK would for 32-bit Arm, and runs the fixtures under qemu. Then compiles
# wick for iOS.
set -euo pipefail
cd "$(dirname "$0")/.."
export WICK_MOBILE_ROOT=$1/mobile-root
build=build/mobile

# libc++ for Arm cannot be installed beside the machine's own, so its packages are only unpacked.
unpack_packages() (
  work=$(mktemp -d "$WICK_MOBILE_ROOT.XXXXXX")
  trap 'rm -rf "$work"' EXIT
  cd "$work"
  mkdir -p lists/partial
  apt=(apt-get -qq -o APT::Architecture=armhf -o APT::Architectures=armhf -o "APT::Sandbox::User=$(id -un)"
    -o "Dir::State::Lists=$work/lists" -o Dir::State::status=/dev/null -o "Dir::Cache=$work")
  "${apt[@]}" update
  "${apt[@]}" download libc++-14-dev libc++abi-14-dev android-libnativehelper-dev
  for package in *.deb; do dpkg -x "$package" root; done
  mv -T root "$WICK_MOBILE_ROOT"
)

fail() {
  echo "error: $1" >&2
  exit 1
}

mkdir -p "$1"
[[ -d $WICK_MOBILE_ROOT ]] || unpack_packages
if command -v ccache >/dev/null; then
  export CMAKE_C_COMPILER_LAUNCHER=ccache CMAKE_CXX_COMPILER_LAUNCHER=ccache CCACHE_BASEDIR=$PWD CCACHE_NOHASHDIR=1
fi
# With no build type, wick's own code is not optimized and has its assertions.
cmake -S test/mobile -B $build -G Ninja --toolchain "$PWD/test/mobile/toolchain.cmake" --log-level=WARNING \
  -DWICK_WERROR=ON
cmake --build $build --target runner wick_jni wick_text_jni

for library in "$build"/android/{,wick/lib/}libwick*.so; do
  alignments=$(readelf -lW "$library" | awk '$1 == "LOAD" { print $NF }' | sort -u)
  [[ $alignments == 0x4000 ]] || fail "$library is aligned to $alignments, and not to 16 KB"
done
for library in "$build"/android/libwick*_jni.so; do
  exports=$(readelf --dyn-syms -W "$library" | awk '$1 ~ /^[0-9]+:/ && $7 != "UND" { print $8 }')
  [[ $exports == JNI_OnLoad ]] || fail "$library should export only JNI_OnLoad, but has: $exports"
done
qemu-arm -cpu cortex-a15 -L /usr/arm-linux-gnueabihf $build/runner

# XNNPACK has kernels of its own for a Cortex-A7. It learns the core from /proc/cpuinfo, which qemu looks for under -L.
a7=$build/cortex-a7
mkdir -p $a7/proc
ln -sfn /usr/arm-linux-gnueabihf/lib $a7/lib
for ((core = 0; core < $(nproc --all); ++core)); do
  printf '%s\t: %s\n' processor $core Features 'half thumb fastmult vfp edsp neon vfpv3 vfpv4 idiva idivt' \
    'CPU implementer' 0x41 'CPU architecture' 7 'CPU variant' 0x0 'CPU part' 0xc07 'CPU revision' 5
done >$a7/proc/cpuinfo
qemu-arm -cpu cortex-a7 -L $a7 -d in_asm -D $a7/code.log $build/runner
kernel=xnn_qs8_qc8w_igemm_minmax_fp32_ukernel_1x8__asm_aarch32_neon_mlal_lane_cortex_a7
grep -q "^IN: $kernel" $a7/code.log || fail "no fixture ran $kernel"
rm $a7/code.log

tools/ios_check.sh "$1"
