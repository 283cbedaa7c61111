file(GLOB sources CONFIGURE_DEPENDS *.cc)
wick_library(wick SOURCES ${sources}
  PUBLIC wick_core
  PRIVATE wick_optimizer wick_simd wick_xnnpack cpuinfo pthreadpool)
add_library(wick::wick ALIAS wick)
