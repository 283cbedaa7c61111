# conda-forge's GCC 14 for 64-bit Arm Linux. `make gcc14-check` installs it in WICK_GCC14_ROOT.
include("${CMAKE_CURRENT_LIST_DIR}/aarch64-linux.cmake")
set(triple aarch64-conda-linux-gnu)
set(CMAKE_C_COMPILER "$ENV{WICK_GCC14_ROOT}/bin/${triple}-gcc")
set(CMAKE_CXX_COMPILER "$ENV{WICK_GCC14_ROOT}/bin/${triple}-g++")
# The tests run on Debian's C library, as qemu cannot start the compiler's own with large pages. Debian's C++ library
# is too old for them.
set(CMAKE_EXE_LINKER_FLAGS_INIT "-static-libstdc++ -static-libgcc")
