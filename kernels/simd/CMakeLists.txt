# The vector loops, and the rows of the kernel table that are not portable.
set(rows "${PROJECT_SOURCE_DIR}/kernels/dot")
file(GLOB sources CONFIGURE_DEPENDS *.cc "${rows}/vector/*.cc" "${rows}/x86/*.cc" "${rows}/arm/*.cc")
wick_library(wick_simd SOURCES ${sources} PUBLIC wick_kernels PRIVATE hwy cpuinfo)
target_compile_options(wick_simd PRIVATE -fno-exceptions -fno-rtti $<$<CONFIG:Release>:-O2>)
# Each target compiles every loop once more, so only those that pay are on: AVX2 and AVX-512 on x86,
# and plain NEON on Arm. A CPU with none of them gets the portable loops.
set(targets "HWY_AVX2|HWY_AVX3|HWY_NEON_WITHOUT_AES|HWY_EMU128|HWY_SCALAR")
if(WICK_SANITIZE AND NOT WICK_BUILD_FUZZERS)
  string(REPLACE "HWY_AVX3|" "" targets "${targets}")  # Instrumented, its unrolled loops take minutes to compile.
endif()
set_property(SOURCE ${sources} PROPERTY COMPILE_DEFINITIONS "HWY_DISABLED_TARGETS=~(${targets})")
set_property(TARGET wick_simd PROPERTY INSTRUCTION_SETS "${targets}")
# Only so that the assembler takes their instructions. The table runs these rows where the CPU has them.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)" AND NOT CMAKE_OSX_ARCHITECTURES MATCHES x86_64
   OR CMAKE_OSX_ARCHITECTURES STREQUAL arm64)
  set_property(SOURCE "${rows}/arm/dot_product.cc" "${rows}/arm/i8mm.cc"
    PROPERTY COMPILE_OPTIONS -march=armv8.2-a+dotprod+i8mm)
endif()
