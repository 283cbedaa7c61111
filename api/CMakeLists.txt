add_subdirectory(threads)

file(GLOB sources CONFIGURE_DEPENDS *.cc c/*.cc model/*.cc session/*.cc)
list(APPEND sources threads/cores.cc threads/worker_pool.cc)
wick_library(wick SOURCES ${sources}
  PUBLIC wick_core
  PRIVATE wick_optimizer wick_simd wick_xnnpack pthreadpool nlohmann_json::nlohmann_json)
set_source_files_properties(c/library.cc PROPERTIES COMPILE_DEFINITIONS "WICK_VERSION=\"${PROJECT_VERSION}\"")
# It reads a few short specs, with a library that is slow to compile and large at full optimization.
set_source_files_properties(model/names.cc PROPERTIES COMPILE_OPTIONS -Os)

include("${PROJECT_SOURCE_DIR}/cmake/shared.cmake")
if(WICK_SHARED)
  add_library(wick::wick ALIAS wick_shared)
else()
  add_library(wick::wick ALIAS wick)
endif()
