file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
wick_library(wick_optimizer SOURCES ${sources}
  PUBLIC wick_kernels wick_schema wick_xnnpack
  PRIVATE wick_memory_planner wick_simd)
# The passes run once, at load, and spend their time in the kernels and the allocator.
target_compile_options(wick_optimizer PRIVATE $<$<CONFIG:Release>:-O1>)
