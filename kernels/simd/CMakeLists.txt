file(GLOB sources CONFIGURE_DEPENDS *.cc)
wick_library(wick_simd SOURCES ${sources} PUBLIC wick_kernels PRIVATE hwy)
target_compile_options(wick_simd PRIVATE -fno-exceptions -fno-rtti $<$<CONFIG:Release>:-O2>)
# Each target compiles every loop once more, so only those that pay are on: AVX2 and AVX-512 on x86,
# and plain NEON on Arm. A CPU with none of them gets the portable loops.
set(targets "HWY_AVX2|HWY_AVX3|HWY_NEON_WITHOUT_AES|HWY_EMU128|HWY_SCALAR")
if(WICK_SANITIZE AND NOT WICK_BUILD_FUZZERS)
  string(REPLACE "HWY_AVX3|" "" targets "${targets}")  # Instrumented, its unrolled loops take minutes to compile.
endif()
set_property(SOURCE ${sources} PROPERTY COMPILE_DEFINITIONS "HWY_DISABLED_TARGETS=~(${targets})")
set_property(TARGET wick_simd PROPERTY INSTRUCTION_SETS "${targets}")
# The only files that have a use for AVX-512's dot products of bytes.
string(REPLACE "HWY_AVX3|" "HWY_AVX3|HWY_AVX3_DL|" targets "${targets}")
set_property(SOURCE nibbles.cc nibble_tiles.cc
  PROPERTY COMPILE_DEFINITIONS "HWY_DISABLED_TARGETS=~(${targets})" HWY_WANT_AVX3_DL)
