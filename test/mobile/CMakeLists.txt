# A project of its own, as an app is. Only tools/mobile_check.sh builds it.
if(NOT CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  return()
endif()
cmake_minimum_required(VERSION 3.25)
project(mobile_check LANGUAGES C CXX)
get_filename_component(root ../.. ABSOLUTE)

# Android's own jni.h, which the NDK has on its path.
add_subdirectory("${root}/bindings/android" android)
foreach(library wick_jni wick_text_jni)
  target_include_directories(${library} SYSTEM PRIVATE "$ENV{WICK_MOBILE_ROOT}/usr/include/android/nativehelper")
endforeach()

file(GLOB support "${root}/cli/io/npy*.cc")
foreach(name cli/io/console cli/io/files cli/io/numbers test/support/files test/support/fixtures)
  list(APPEND support "${root}/${name}.cc")
endforeach()
add_executable(runner runner.cc ${support})
target_include_directories(runner PRIVATE "${root}")
target_compile_options(runner PRIVATE -fexceptions -frtti -ffunction-sections)
target_link_options(runner PRIVATE LINKER:--gc-sections)
target_link_libraries(runner PRIVATE wick::wick)
