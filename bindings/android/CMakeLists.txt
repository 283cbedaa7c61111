# The native part of both AARs, for Gradle's externalNativeBuild.
cmake_minimum_required(VERSION 3.25)
project(wick_android LANGUAGES C CXX)

add_link_options(LINKER:-z,max-page-size=16384)  # For devices with 16 KB pages.
set(WICK_TEXT ON)
add_subdirectory(../.. wick EXCLUDE_FROM_ALL)

foreach(name wick wick_text)
  add_library(${name}_jni SHARED jni/${name}_jni.cc)
  wick_configure_target(${name}_jni)
  target_link_libraries(${name}_jni PRIVATE ${name}_shared wick_shared)
  target_link_options(${name}_jni PRIVATE LINKER:--gc-sections
                                          "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/jni/exports.map")
endforeach()
