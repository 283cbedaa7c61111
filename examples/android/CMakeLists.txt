# The native part of an Android app, for Gradle's externalNativeBuild. See docs/mobile.md.
cmake_minimum_required(VERSION 3.25)
project(model_jni LANGUAGES C CXX)

add_subdirectory(../.. wick EXCLUDE_FROM_ALL)

add_library(model_jni SHARED model_jni.cc)
target_link_libraries(model_jni PRIVATE wick::wick android)
# Exports only the JNI functions, drops what they do not reach, and loads on a device with 16 KB pages.
target_link_options(model_jni PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map"
                                      LINKER:--gc-sections LINKER:-z,max-page-size=16384)
