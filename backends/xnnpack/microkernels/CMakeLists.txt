# Kernels that stand in for XNNPACK's. They know how the pinned version packs weights, so they are left out
# with another, and if a parent project supplies XNNPACK or Highway.
get_property(fetched GLOBAL PROPERTY WICK_FETCHED)
if(NOT XNNPACK IN_LIST fetched OR NOT HIGHWAY IN_LIST fetched)
  return()
endif()
get_target_property(xnnpack XNNPACK SOURCE_DIR)
get_directory_property(processor DIRECTORY "${xnnpack}" DEFINITION XNNPACK_TARGET_PROCESSOR)
if(NOT processor STREQUAL "x86_64" OR NOT CMAKE_SIZEOF_VOID_P EQUAL 8)
  return()
endif()

file(SHA256 "${xnnpack}/src/configs/dwconv-config.c" table)
if(NOT table MATCHES "^639053035ba20949")
  message(STATUS "This is not the pinned XNNPACK, so it keeps its own depthwise kernels")
  return()
endif()

wick_library(wick_microkernels SOURCES int8_depthwise.cc PRIVATE hwy pthreadpool)
target_include_directories(wick_microkernels SYSTEM PRIVATE "${xnnpack}/include" "${xnnpack}/src")
target_compile_options(wick_microkernels PRIVATE -fno-exceptions -fno-rtti)
if(WICK_SANITIZE MATCHES thread)
  target_compile_options(wick_microkernels PRIVATE -fno-sanitize=thread)  # They read past their inputs, as XNNPACK's do.
endif()
target_compile_definitions(wick_microkernels PRIVATE
  HWY_COMPILE_ALL_ATTAINABLE "HWY_DISABLED_TARGETS=~(HWY_AVX2|HWY_AVX3|HWY_EMU128|HWY_SCALAR)")
target_link_libraries(XNNPACK PRIVATE wick_microkernels)

# The table of kernels is compiled with their names replaced.
set(theirs xnn_qs8_qc8w_dwconv_minmax_fp32_ukernel)
foreach(taps 9 25)
  set_property(SOURCE "${xnnpack}/src/configs/dwconv-config.c" TARGET_DIRECTORY XNNPACK
    APPEND PROPERTY COMPILE_DEFINITIONS
      ${theirs}_${taps}p16c__avx2_mul32=wick_depthwise_${taps}p16c
      ${theirs}_${taps}p32c__avx512skx_mul32=wick_depthwise_${taps}p32c)
endforeach()
