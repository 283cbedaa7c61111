wick_executable(optimizer_scaling SOURCES optimizer_scaling.cc LIBRARIES wick wick_optimizer)

# It watches glibc's heap. The C++ library is linked statically so that `new` is seen too.
if(WICK_BUILD_TESTS AND CMAKE_SYSTEM_NAME STREQUAL "Linux" AND NOT WICK_SANITIZE)
  wick_executable(load_scaling SOURCES load_scaling.cc LIBRARIES wick_test_support wick_xnnpack)
  target_link_options(load_scaling PRIVATE -static-libstdc++
    LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=aligned_alloc,--wrap=posix_memalign,--wrap=free)
endif()

if(WICK_BUILD_TESTS)
  wick_executable(executor_cost SOURCES executor_cost.cc LIBRARIES wick_test_support wick_runtime)
  wick_executable(soak SOURCES soak.cc LIBRARIES wick_test_support)
endif()

if(WICK_BUILD_TESTS AND CMAKE_SYSTEM_NAME STREQUAL "Linux")
  wick_executable(busy_cores SOURCES busy_cores.cc LIBRARIES wick_test_support)
endif()

if(WICK_TEXT)
  wick_executable(chat_cost SOURCES chat_cost.cc LIBRARIES wick_text)
endif()

# What `make bench` runs.
wick_executable(bench_runner SOURCES runner.cc LIBRARIES wick_commands)
wick_executable(multiply_add_peak SOURCES multiply_add_peak.cc LIBRARIES wick hwy)
# The instruction sets of wick's own loops.
target_compile_definitions(multiply_add_peak PRIVATE
  "HWY_DISABLED_TARGETS=~($<TARGET_PROPERTY:wick_simd,INSTRUCTION_SETS>)")

if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  wick_executable(sessions SOURCES sessions.cc LIBRARIES wick)
endif()

# What `make bench-arm` runs: one program on the Arm side, and a plugin for the qemu of this machine.
wick_executable(three_runs SOURCES arm/three_runs.cc LIBRARIES wick::executorch)
add_library(qemu_sampler MODULE EXCLUDE_FROM_ALL arm/qemu_sampler.cc)
target_compile_features(qemu_sampler PRIVATE cxx_std_17)
